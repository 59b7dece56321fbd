"""The monitor keeps to what Textual makes public."""

import ast
import importlib
import inspect
import re
from pathlib import Path

from textual.dom import DOMNode

from tests.support import ROOT

FILES = sorted((ROOT / "tsks_tui/ui").rglob("*.py"))


def private_names(kind):
    """That the class itself defines or assigns."""
    source = inspect.getsource(kind)
    tree = ast.parse(source)
    targets = (n for n in ast.walk(tree) if isinstance(n, ast.Attribute))
    assigned = {node.attr for node in targets if isinstance(node.ctx, ast.Store)}
    defined = {node.name for node in tree.body[0].body if hasattr(node, "name")}
    return {name for name in assigned | defined if re.match("_[a-z]", name)}


def test_the_crash_handler_is_the_only_private_name_that_is_overridden():
    clashes = set()
    for file in FILES:
        module = importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
        for kind in vars(module).values():
            is_node = inspect.isclass(kind) and issubclass(kind, DOMNode)
            if is_node and Path(inspect.getfile(kind)) == file:
                for base in kind.__mro__:
                    if base.__module__.startswith("textual"):
                        theirs = private_names(base) | set(vars(base))
                        clashes |= {(kind.__name__, name) for name in private_names(kind) & theirs}
    assert clashes == {("MonitorApp", "_fatal_error")}


def test_nothing_private_is_imported_or_reached_for():
    for file in FILES:
        text = re.sub(r"self\._|\._replace|\._fields|os\._exit", "", file.read_text())
        assert not re.findall(r".*\._[a-z].*", text), file
