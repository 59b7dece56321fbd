"""The tasks as filtered and sorted, and the selected one. Several views share it."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from tsks_tui.diagnosis.order import under_leaders
from tsks_tui.diagnosis.verdicts import Finding, State, Status
from tsks_tui.display import words
from tsks_tui.domain.records import Task
from tsks_tui.ui.context import Context
from tsks_tui.ui.cursor import Cursor

_STATE_ORDER = {state: rank for rank, state in enumerate(State)}
_SORTS: dict[str, Callable[[Status], Any]] = {
    "attention": lambda status: 0,
    "id": lambda status: 0,
    "name": lambda status: status.task.name.casefold(),
    "state": lambda status: _STATE_ORDER[status.state],
    "next run": lambda status: status.task.next_run or datetime.max,
    "last run": lambda status: datetime.max - (status.task.last_start or datetime.min),
    "elapsed": lambda status: 1 if status.elapsed is None else -status.elapsed,
}


class TaskList:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.cursor: Cursor[int] = Cursor()
        self.query, self.problems_only, self.sort = "", False, "attention"
        self.rows: list[Status] = []
        # Of followers that are listed under their leaders.
        self.depths: dict[int, int] = {}
        self.names: dict[int | None, str] = {}
        self.findings: dict[int | None, Finding] = {}
        self.all_findings: list[Finding] = []
        # By id, with the name: another task may take over an id.
        self.marks: dict[int, str] = {}
        self._first_seen: dict[tuple[str, int | None], int] = {}
        self._arrangements = 0
        self._awaited: int | None = None
        self.arrange()

    @property
    def selected(self) -> Status | None:
        return self.rows[self.cursor.index] if self.rows else None

    @property
    def marked(self) -> list[Status]:
        return [row for row in self.rows if row.task.id in self.marks] if self.marks else []

    def listed_name(self, task: Task) -> str:
        return words.indented(task.name, self.depths.get(task.id, 0))

    def toggle_mark(self) -> None:
        if (status := self.selected) and self.marks.pop(status.task.id, None) is None:
            self.marks[status.task.id] = status.task.name

    def select(self, task_id: int) -> None:
        """Now, or when the next reading shows it. A filter that hides it is dropped."""
        self._awaited = task_id
        self.arrange()

    def whole_sql(self, task_id: int) -> Callable[[], str]:
        source = self._context.source
        return lambda: "".join(task.sql for task in source.read_definitions([task_id]))

    def arrange(self) -> None:
        diagnosis = self._context.diagnosis
        self.names = {task.id: task.definition.name for task in diagnosis.snapshot.tasks}
        # Each task's worst.
        self.findings = {finding.task_id: finding for finding in reversed(diagnosis.findings)}
        self._order_findings()
        rows, wanted = list(diagnosis.statuses), self.query.casefold()
        if wanted:
            rows = [s for s in rows if wanted in f"{s.task.id} {s.task.name} {s.state}".casefold()]
        if self.problems_only:
            rows = [status for status in rows if self._is_problem(status)]
        if self.findings or self.sort != "attention":
            rows.sort(key=self._attention if self.sort == "attention" else _SORTS[self.sort])
        self.depths = {}
        if self.sort == "attention":
            # A task with a finding is at the top for that, and not under its leader.
            troubled = (
                sum(status.task.id in self.findings for status in rows) if self.findings else 0
            )
            placed = under_leaders(rows[troubled:])
            rows[troubled:] = (status for status, _ in placed)
            self.depths = {status.task.id: depth for status, depth in placed if depth}
        self.rows = rows
        self.cursor.set_keys([status.task.id for status in rows])
        # A mark does not outlive its row, or it would steer a later action unseen.
        if self.marks and (gone := self.marks.items() - {(s.task.id, s.task.name) for s in rows}):
            names = words.some([self.marks.pop(task_id) for task_id, _ in sorted(gone)])
            self._context.notices.refuse(f"No longer listed, and so not marked: {names}.")
        if (awaited := self._awaited) in self.cursor.keys:
            self._awaited = None
            self.cursor.go_to(self.cursor.keys.index(awaited))
        elif awaited is not None and awaited in self.names:
            self.query, self.problems_only = "", False
            self.arrange()

    def _order_findings(self) -> None:
        """Of equally severe ones, what came up while the person was watching goes first."""
        findings, seen = self._context.diagnosis.findings, self._first_seen
        self._arrangements += 1
        self._first_seen = seen = {
            key: seen.get(key, self._arrangements)
            for f in findings
            for key in [(f.code, f.task_id)]
        }
        self.all_findings = sorted(
            findings, key=lambda f: (f.severity.rank, -seen[f.code, f.task_id])
        )

    def _is_problem(self, status: Status) -> bool:
        worrying = _STATE_ORDER[status.state] <= _STATE_ORDER[State.UNKNOWN]
        return worrying or status.task.id in self.findings

    def _attention(self, status: Status) -> int:
        """Healthy tasks keep their places as they start and finish."""
        if status.task.id not in self.findings:
            return len(_STATE_ORDER)
        return min(_STATE_ORDER[status.state], _STATE_ORDER[State.RUNNING])

    def sort_by_neighbour(self, step: int) -> None:
        sorts = list(_SORTS)
        self.sort = sorts[(sorts.index(self.sort) + step) % len(sorts)]
        self.arrange()

    def clear(self) -> bool:
        """The marks or, with none, the filters. Says whether there were any."""
        if self.marks:
            self.marks.clear()
        elif self.query or self.problems_only:
            self.query, self.problems_only = "", False
            self.arrange()
        else:
            return False
        return True

    def note(self, shown: int) -> str:
        """Says so whenever the screen has less than every task."""
        total = len(self._context.diagnosis.statuses)
        parts = (
            f"{len(self.marks):,} marked" if self.marks else "",
            f"{shown:,} of {total:,} tasks shown" if shown < total else "",
            f"filter: {self.query}" if self.query else "",
            "problems only" if self.problems_only else "",
            f"by {self.sort}" if self.sort != "attention" else "",
        )
        return " · ".join(filter(None, parts))
