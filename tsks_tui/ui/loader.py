"""Reads for a view in the background, one request at a time."""

from collections.abc import Callable
from typing import TypeVar

from tsks_tui.ui.context import Context

T = TypeVar("T")


class Loader:
    def __init__(self, context: Context, failed: Callable[[str], None] = lambda _: None) -> None:
        self._context, self._failed = context, failed
        self.busy = False
        self._error: str | None = None
        self._next: Callable[[], None] | None = None

    @property
    def note(self) -> str:
        return f"unknown: {self._error}" if self._error else ""

    def load(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """A newer request replaces any that waits, and the answer in flight is dropped."""
        if self.busy:
            self._next = lambda: self.load(work, then)
            return

        def finish(use: Callable[[], None], error: str | None) -> None:
            self.busy, self._error = False, error
            waiting, self._next = self._next, None
            waiting() if waiting else use()

        self.busy = True
        self._context.call(
            work,
            lambda result: finish(lambda: then(result), None),
            lambda error: finish(lambda: self._failed(error), error),
        )
