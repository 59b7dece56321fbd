"""What the monitor has to say to the person."""

from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

_PASSING_SECONDS = 30
_KEPT = 200


class Notice(NamedTuple):
    at: datetime
    text: str
    style: str
    is_labelled: bool = False


class Notices:
    """A failure stays until it is dismissed. Anything else goes with the next key."""

    def __init__(self, clock: Callable[[], float], server_time: Callable[[], datetime]) -> None:
        self._clock, self._server_time = clock, server_time
        self.history: deque[Notice] = deque(maxlen=_KEPT)
        self.failures: deque[Notice] = deque(maxlen=_KEPT)
        self._passing: Notice | None = None
        self._until = 0.0

    @property
    def passing(self) -> Notice | None:
        return self._passing if self._clock() < self._until else None

    def clear(self) -> None:
        self._until = 0.0

    def progress(self, text: str, style: str = "bold") -> Notice:
        self._passing = Notice(self._server_time(), text, style)
        self._until = self._clock() + _PASSING_SECONDS
        return self._passing

    def tell(self, text: str) -> None:
        self.history.append(self.progress(text))

    def refuse(self, text: str) -> None:
        """A key did nothing, for this reason."""
        self.progress(text, "bold yellow")

    def fail(self, text: str) -> None:
        self.clear()
        self.history.append(notice := Notice(self._server_time(), text, "bold red"))
        self.failures.append(notice)

    def label_all(self, place: str) -> None:
        """Before the monitor moves to another database."""
        for notices in (self.history, self.failures):
            for index, notice in enumerate(list(notices)):
                if not notice.is_labelled:
                    notices[index] = notice._replace(
                        text=f"{place}: {notice.text}", is_labelled=True
                    )
