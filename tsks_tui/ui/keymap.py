"""The keys in force: the table's own, or those that the person has chosen."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

from textual.keys import Keys, format_key

from tsks_tui.ui.commands import COMMANDS, WRITES, Scope

_SPOKEN = {
    "up": "↑", "down": "↓", "left": "←", "right": "→",
    "escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn",
}  # fmt: skip
_SPELLINGS = {spoken.lower(): key for key, spoken in _SPOKEN.items()} | {",": "comma"}
_NAMED = {*(key.value for key in Keys), "comma"}
# Holding one of these down would both open a dialog and answer it.
_ANSWERS = ("y", "enter", "space")


class Keymap:
    def __init__(self, chosen: Mapping[str, Sequence[str]] = {}) -> None:
        """Raises ValueError, with the cause."""
        self._keys = {command.key_name: command.keys.split(",") for command in COMMANDS.values()}
        for name, keys in chosen.items():
            if name not in self._keys:
                raise ValueError(f"{name} is no command. They are {', '.join(sorted(self._keys))}.")
            self._keys[name] = [_key(name, key) for key in keys]
        self.changes = {name: ",".join(self._keys[name]) for name in chosen}
        self.fitting = lru_cache(maxsize=16)(self._fitting)
        if chosen:
            self._check()

    def _check(self) -> None:
        owners: dict[tuple[Scope, str], str] = {}
        for command in COMMANDS.values():
            name = command.key_name
            for key in self._keys[name]:
                if key == "ctrl+c" or (command in WRITES and key in _ANSWERS):
                    raise ValueError(f"{name} cannot have {key}, which quits or answers a dialog.")
                if command.scope is not Scope.MAIN and (len(key) == 1 or key in ("space", "comma")):
                    raise ValueError(f"{name} cannot have {key}, which is text in the form.")
                for scope in Scope if command.scope is Scope.APP else (command.scope,):
                    if (other := owners.setdefault((scope, key), name)) != name:
                        raise ValueError(f"{other} and {name} both have {key}. Move one of them.")

    def all(self, name: str) -> list[str]:
        """A command's keys, as people call them."""
        return [
            key if len(key) == 1 else _SPOKEN.get(key) or key.title().replace("+", "-")
            for key in self._keys[COMMANDS[name].key_name]
        ]

    def _fitting(self, names: tuple[str, ...], width: int) -> list[str]:
        """The first so many commands, for a footer. Textual writes Ctrl-P as ^p."""
        commands = [COMMANDS[name] for name in names]
        keys = (format_key(self._keys[c.key_name][0].replace("ctrl+", "^")) for c in commands)
        ends = accumulate(
            len(key) + len(c.label) + 2 for key, c in zip(keys, commands, strict=True)
        )
        return [name for name, end in zip(names, ends, strict=True) if end <= width]

    def __getitem__(self, name: str) -> str:
        return self.all(name)[0]


def _key(name: str, typed: str) -> str:
    key = typed if len(typed) == 1 else re.sub(r"\s*[-+]\s*", "+", typed.strip().lower())
    key = "space" if key == " " else _SPELLINGS.get(key, key)
    if not (key in _NAMED or (len(key) == 1 and key.isprintable())):
        raise ValueError(f'{name} has {typed!r}, which is no key. Write one like "x" or "ctrl+k".')
    return key
