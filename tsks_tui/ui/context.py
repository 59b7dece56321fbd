"""What views and dialogs may use of the running monitor."""

from collections.abc import Callable
from typing import TypeVar

from tsks_tui.diagnosis.verdicts import Diagnosis
from tsks_tui.domain.errors import TsksError
from tsks_tui.local.profiles import Profile
from tsks_tui.ui.feed import Feed
from tsks_tui.ui.input_order import InputOrder
from tsks_tui.ui.keymap import Keymap
from tsks_tui.ui.notices import Notices

T = TypeVar("T")
# Runs on another thread, and returns what is then to be done on the screen's.
Job = Callable[[], Callable[[], None]]
_STALE_SECONDS = 5


class Context:
    def __init__(
        self, feed: Feed, profile: Profile, keys: Keymap, notices: Notices, inputs: InputOrder,
        in_background: Callable[[Job], None],
    ) -> None:  # fmt: skip
        self.feed, self.source, self.profile = feed, feed.source, profile
        self.keys, self.notices, self.inputs = keys, notices, inputs
        self._in_background = in_background
        # What is on the screen. Keys act on this, not on a newer reading that nobody has seen.
        self.reading = feed.reading
        self.awaits_answer = False

    @property
    def diagnosis(self) -> Diagnosis:
        return self.reading.diagnosis

    @property
    def age(self) -> float:
        return self.feed.clock() - self.reading.asked_at

    @property
    def is_stale(self) -> bool:
        return bool(self.reading.trouble) or self.age > self.feed.interval + _STALE_SECONDS

    @property
    def is_live(self) -> bool:
        return not (self.feed.paused or self.is_stale)

    @property
    def why_no_writes(self) -> str | None:
        if self.source.read_only:
            return "This session is read-only."
        if self.feed.paused:
            return (
                f"Writes are off while the monitor is paused. Press {self.keys['pause']} to go on."
            )
        if self.is_stale:
            return "Writes are off while the data is stale."
        return "The last write has not been answered yet." if self.awaits_answer else None

    def require_writes(self) -> None:
        if reason := self.why_no_writes:
            raise TsksError(reason)

    def call(
        self,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Does what may wait for the server in the background."""

        def job() -> Callable[[], None]:
            try:
                result = work()
            except Exception as error:
                text = str(error) if isinstance(error, TsksError | OSError) else repr(error)
                return lambda: finish(failed or self.notices.fail, text)
            finally:
                if self.feed.paused and not self.reading.gave_up:
                    self.source.release()
            return lambda: finish(then, result)

        def finish(use: Callable[..., object], answer: object) -> None:
            try:
                use(answer)
            except (TsksError, OSError) as error:
                self.notices.fail(str(error))

        self._in_background(job)
