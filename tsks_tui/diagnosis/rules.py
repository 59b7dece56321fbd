"""What diagnosis needs to know of a kind of installation."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tsks_tui.diagnosis.verdicts import Code, Finding, Severity, Status, Step, Stoppage
from tsks_tui.domain.records import Snapshot


class Remedy(NamedTuple):
    advice: str
    sql: str = ""
    step: Step | None = None

    def finding(self, code: Code, severity: Severity, cause: str) -> Finding:
        return Finding(code, severity, cause, self.advice, self.sql, step=self.step)


class Scene(NamedTuple):
    """What is worked out once, before any task is judged."""

    snapshot: Snapshot
    busy_readers: int
    stoppage: Stoppage | None


class Rules(NamedTuple):
    busy_readers: Callable[[Snapshot], int]
    # Whether timers go unanswered although a reader could have answered, given how many are busy.
    is_silent: Callable[[Snapshot, int], bool]
    # The stoppage that this silence means, if nothing else explains it.
    lost_timer: Callable[[Snapshot], Stoppage | None]
    statuses: Callable[[Scene], list[Status]]
    # Findings that only this kind can have.
    findings: Callable[[Scene, Sequence[Status]], Iterator[Finding]]
    # What follows the options in each ALTER QUEUE.
    queue_options: str
    mend_queue: Remedy
    mend_broker: Remedy
    shrink_log: Remedy
    end_conversations: Remedy
    # None if a person must restart the task.
    orphan_fix: str | None

    def alter_queue(self, options: str) -> str:
        return f"ALTER QUEUE tsks.TaskSchedulerQueue WITH {options}{self.queue_options};"
