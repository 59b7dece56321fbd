"""Polls on its own thread, so that the screen never waits for the server."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from tsks_tui.diagnosis import diagnose
from tsks_tui.diagnosis.verdicts import Diagnosis
from tsks_tui.domain.errors import LoginRejectedError, TsksError
from tsks_tui.sources.protocol import Source

_LONGEST_BACK_OFF = 15.0


class Reading(NamedTuple):
    diagnosis: Diagnosis
    # When the poll was sent, on the monotonic clock: a slow answer is old when it arrives.
    asked_at: float
    # Why there is nothing newer.
    trouble: str | None = None
    gave_up: bool = False


class Feed:
    """Only the latest reading is kept, so a busy or suspended screen builds up no backlog."""

    def __init__(
        self, source: Source, reading: Reading, interval: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:  # fmt: skip
        self.source, self.reading, self.interval, self.clock = source, reading, interval, clock
        self.paused = False
        self._announce: Callable[[], None] = lambda: None
        self._wake = threading.Event()
        self._stopped = False
        self._failures = 0

    def start(self, announce: Callable[[], None]) -> None:
        self._announce = announce
        threading.Thread(target=self._run, name="tsks-feed", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        self.source.release()

    def refresh(self) -> None:
        self._wake.set()

    def retry(self) -> None:
        """At the person's request, even a rejected login is tried once more."""
        if self.reading.gave_up:
            self.source.release()
        self.refresh()

    def set_paused(self, paused: bool) -> None:
        self.paused = paused
        if paused and not self.reading.gave_up:
            self.source.release()
        elif not paused:
            self.refresh()

    def poll(self) -> None:
        asked_at = self.clock()
        try:
            self.reading, self._failures = Reading(diagnose(self.source.poll()), asked_at), 0
        except Exception as error:
            self._failures += 1
            trouble = str(error) if isinstance(error, TsksError) else f"Polling failed: {error!r}"
            gave_up = isinstance(error, LoginRejectedError)
            self.reading = self.reading._replace(trouble=trouble, gave_up=gave_up)
        if (self.paused or self._stopped) and not self.reading.gave_up:
            self.source.release()
        self._announce()

    def _delay(self) -> float | None:
        if self.paused or self.reading.gave_up:
            return None
        if self._failures:
            return min(_LONGEST_BACK_OFF, 0.25 * 2.0 ** min(self._failures, 10))
        spent = self.clock() - self.reading.asked_at
        # A struggling server gets a breather between polls.
        return max(self.interval - spent, self.interval / 10)

    def _run(self) -> None:
        while True:
            asked = self._wake.wait(self._delay())
            self._wake.clear()
            if self._stopped:
                return
            if asked or not self.paused:
                self.poll()
