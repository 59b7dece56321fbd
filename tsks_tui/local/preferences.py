"""How the person wants the monitor: its keys and the mouse, and the theme last chosen."""

from pathlib import Path
from typing import Any, NamedTuple

from tsks_tui.domain.errors import TsksError
from tsks_tui.local.private_files import state_folder, write_private
from tsks_tui.local.profiles import profiles_path


class Preferences(NamedTuple):
    mouse: bool = True
    # By the name of a command.
    keys: dict[str, list[str]] = {}  # noqa: RUF012


def preferences_path() -> Path:
    return profiles_path().with_name("monitor.toml")


def load_preferences() -> Preferences:
    if not (path := preferences_path()).exists():
        return Preferences()
    from tsks_tui.local.toml_files import read_toml

    with path.open("rb") as file:
        document = read_toml(file, str(path)).document
    try:
        return _preferences(_by_plain_name(document))
    except ValueError as error:
        raise TsksError(f"{path}: {error}") from None


def _by_plain_name(table: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.lower().replace("-", "_")) in plain:
            raise ValueError(f"{key} is given twice. Remove one.")
        plain[name] = value
    return plain


def _preferences(document: dict[str, Any]) -> Preferences:
    from tsks_tui.local.toml_files import unknown_key

    for key in document.keys() - Preferences._fields:
        raise ValueError(unknown_key(key, Preferences._fields))
    if not isinstance(mouse := document.get("mouse", True), bool):
        raise ValueError("mouse must be true or false, without quotes.")
    if not isinstance(table := document.get("keys", {}), dict):
        raise ValueError("keys go under a line [keys].")
    keys = {k: v if isinstance(v, list) else [v] for k, v in _by_plain_name(table).items()}
    for name, chosen in keys.items():
        if not chosen or not all(isinstance(key, str) for key in chosen):
            raise ValueError(f"[keys] {name} must be a key in quotes, or a list of them.")
    return Preferences(mouse, keys)


def remembered_theme() -> str:
    try:
        return (state_folder() / "theme").read_text("ascii", "replace").strip()
    except OSError:
        return ""


def remember_theme(name: str) -> None:
    write_private(state_folder() / "theme", f"{name}\n")
