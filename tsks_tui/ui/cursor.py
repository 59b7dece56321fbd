"""A selection that follows its row."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)


class Cursor(Generic[Key]):
    """Selects by key, so that rows can come, go and change places under it."""

    def __init__(self) -> None:
        self.keys: Sequence[Key] = ()
        self.key: Key | None = None
        self.index = 0

    def set_keys(self, keys: Sequence[Key]) -> None:
        self.keys = keys
        found = self.key is not None and self.key in keys
        self.go_to(keys.index(self.key) if found else self.index)

    def go_to(self, index: int) -> None:
        self.index = max(0, min(index, len(self.keys) - 1))
        self.key = self.keys[self.index] if self.keys else None
