"""The terminal itself: what it can show, and lending it to another program."""

import codecs
import io
import os
import signal
import sys
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from rich.cells import cell_len
from textual.app import App

T = TypeVar("T")
_STAND_INS = dict(
    zip(
        "─━▔│▊▎▏╭╮╰╯›…·●▲▼▁▂▃▄▅▆▇█■░┊×↑↓←→▶▐▌⏎🔎",
        "---||||++++>~.*^v__..::###-|x^v<>>[]<>",
        strict=True,
    )
)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """ASCII of the same width, so that columns stay in line."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    base = _STAND_INS.get(character) or unicodedata.normalize("NFD", character)[0]
    width = cell_len(character)
    return (base if base.isascii() else "?" * width).ljust(width)[:width], error.start + 1


def fit_output_to_locale() -> None:
    """Textual draws on standard error, and with whatever characters it likes."""
    codecs.register_error("tsks", _stand_in)
    # Python itself takes the C locale for UTF-8.
    is_ascii = (os.environ.get("LC_ALL") or os.environ.get("LANG")) in ("C", "POSIX")
    if isinstance(sys.__stderr__, io.TextIOWrapper):
        sys.__stderr__.reconfigure(encoding="ascii" if is_ascii else None, errors="tsks")


def with_terminal(app: App[None], work: Callable[[], T], *, interruptible: bool) -> T:
    """Ctrl-C meanwhile is for `work`, or for the program that it runs, and not for the monitor."""
    handler = signal.default_int_handler if interruptible else lambda *_: None
    before = signal.signal(signal.SIGINT, handler)
    failure: BaseException | None = None
    # Textual does not take the terminal back after an exception.
    with app.suspend():
        try:
            result = work()
        except (Exception, KeyboardInterrupt) as error:
            failure = error
        finally:
            signal.signal(signal.SIGINT, before)
    if failure:
        raise failure
    return result
