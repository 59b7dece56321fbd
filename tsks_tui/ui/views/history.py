"""The runs and skipped slots of the selected task."""

from collections.abc import Callable
from datetime import datetime, timedelta

from tsks_tui.display import words
from tsks_tui.domain.records import LogEntry, Run, Skip, Task
from tsks_tui.domain.run_statistics import summarise
from tsks_tui.sources.past import read_past
from tsks_tui.sources.protocol import LogQuery, RunQuery
from tsks_tui.ui.context import Context
from tsks_tui.ui.cursor import Cursor
from tsks_tui.ui.loader import Loader
from tsks_tui.ui.task_list import TaskList
from tsks_tui.ui.text.lines import BLANK, Line, code, fact, fit, line, paragraph, rule, selected
from tsks_tui.ui.views.base import Page, View
from tsks_tui.ui.widgets.scrolling import Rows

_PAGE = 200
_RUN_LINES = 1000
_STYLES = {"succeeded": "", "running": "green", "skipped": "yellow"}


class HistoryView(View):
    kind = "history"

    def __init__(self, context: Context, tasks: TaskList) -> None:
        self._cursor: Cursor[tuple[str, int]] = Cursor()
        super().__init__(context, Rows(self._cursor, self._rows, fixed=2))
        self._tasks, self._loader = tasks, Loader(context)
        self._runs: list[Run | Skip] = []
        self._summary, self._longest = "", 1.0
        self._errors_only = self._has_older = False
        self._wanted_id: int | None = None
        self._shown_id: int | None = None
        self._loaded_for: object = None

    @property
    def task_id(self) -> int | None:
        return self._shown_id

    def arrive(self, task_id: int | None) -> None:
        self._wanted_id = task_id

    def _step(self, rows: int) -> None:
        cursor = self._tasks.cursor
        at = cursor.keys.index(self._wanted_id) + rows if self._wanted_id in cursor.keys else None
        cursor.go_to(cursor.index if at is None else at)
        self._wanted_id = self._wanted_id if cursor.key is None else cursor.key
        self.update()

    def do_previous_task(self) -> None:
        self._step(-1)

    def do_next_task(self) -> None:
        self._step(1)

    def do_failures(self) -> None:
        self._errors_only, self._shown_id = not self._errors_only, None
        self.reload()

    def move(self, rows: int) -> None:
        super().move(rows)
        self._read_on(self._cursor.index + 1)

    def on_scrolling_scrolled(self) -> None:
        self._read_on(self.body.shown.stop)

    def _read_on(self, reached: int) -> None:
        if reached == len(self._runs) and self._has_older and not self._loader.busy:
            self._load(self._runs)

    def reload(self) -> None:
        self._loaded_for = None
        self.update()

    @property
    def _task_now(self) -> Task | None:
        return (
            None
            if self._wanted_id is None
            else self.context.diagnosis.snapshot.task(self._wanted_id)
        )

    def update(self) -> None:
        task = self._task_now
        if (task_id := task.id if task else None) != self._shown_id:
            self._shown_id, self._loaded_for, self._has_older = task_id, None, False
            self._show([])
        state = task and (task.last_run, task.open_run, task.active, task.halted)
        # Someone who has scrolled down is reading, so the list then holds still.
        is_at_top = self._cursor.index == 0 and self.body.scroll_y == 0
        is_due = state != self._loaded_for and is_at_top and not self._loader.busy
        if task and (self._loaded_for is None or is_due):
            self._loaded_for = state
            self._load([])

    def _load(self, newer: list[Run | Skip]) -> None:
        source, chosen = self.context.source, self._task_now
        former_name = chosen.former_name if chosen else None
        query = RunQuery(_PAGE, self._shown_id, self._errors_only, former_name=former_name)

        def loaded(page: list[Run | Skip]) -> None:
            if query.task_id == self._shown_id:
                self._has_older = len(page) == _PAGE
                self._show(newer + page)

        self._loader.load(lambda: list(read_past(source, query, newer)), loaded)

    def _show(self, runs: list[Run | Skip]) -> None:
        at_top = self._cursor.index == 0
        self._runs, self._summary = runs, f"latest {words.run_summary(summarise(runs))}"
        self._longest = max((_seconds(run) or 0 for run in runs), default=0) or 1
        self._cursor.set_keys([(type(entry).__name__, entry.id) for entry in runs])
        if at_top:
            self._cursor.go_to(0)

    def copy(self) -> Callable[[], str] | None:
        entry = self._runs[self._cursor.index] if self._runs else None
        error = entry.error if isinstance(entry, Run) else None
        return (lambda: error) if error else None

    def open(self) -> View | None:
        run = self._runs[self._cursor.index] if self._runs else None
        if not isinstance(run, Run):
            return None
        name = words.task_label(self._tasks.names, run.task_id, run.former_name)
        page = Page(
            self.context, f"Run {run.id} of {name}", lambda width: _run_lines(run, [], width)
        )
        before_id = None if run.log_through_id is None else run.log_through_id + 1
        query = LogQuery(
            _RUN_LINES,
            run.task_id,
            after_id=run.log_after_id,
            before_id=before_id,
            former_name=run.former_name,
        )
        if run.log_after_id is not None:
            self.context.call(
                lambda: self.context.source.read_log(query),
                lambda log: page.replace(lambda w: _run_lines(run, log, w), run.error or ""),
            )
        return page

    def _rows(self, width: int, shown: range) -> list[Line]:
        if self._shown_id is None:
            return [rule(width, "No task is selected")]
        note = (
            self._loader.note or ("failures only · " if self._errors_only else "") + self._summary
        )
        lines = [rule(width, words.task_label(self._tasks.names, self._shown_id), note)]
        if not self._runs:
            text = "Reading…" if self._loader.busy else self._loader.note or "No runs."
            return lines + paragraph(text, width, "dim")

        bar = max(0, min(40, (width - 50) // 4))
        heading = f" {'STARTED':<19} {'OUTCOME':<11} {'TOOK':>6} {'':<{bar}} NOTE"
        lines.append(line(width, (heading, "bold")))
        for index in shown:
            run = self._runs[index]
            style, seconds = _STYLES.get(words.outcome(run), "red"), _seconds(run)
            took = "" if seconds is None else words.precise_duration(seconds)
            row = line(
                width,
                (f" {words.stamp(run.local_start)} ", ""),
                (f"{words.outcome(run):<11} {took:>6} ", style),
                (
                    fit("■" * round(bar * (seconds or 0) / self._longest), bar) + " ",
                    style or "blue",
                ),
                (words.note(run), style),
            )
            lines.append(selected(row, width) if index == self._cursor.index else row)
        return lines


def _seconds(entry: Run | Skip) -> float | None:
    return entry.seconds if isinstance(entry, Run) else None


def _run_lines(run: Run, log: list[LogEntry], width: int) -> list[Line]:
    took = "" if run.seconds is None else f" after {words.precise_duration(run.seconds)}"
    facts = {
        "Outcome": f"{run.outcome}{took}",
        "Slot": run.slot and words.stamp(run.slot + run.start_shift),
        "Started": words.stamp(run.local_start),
        "Ended": run.end and words.stamp(run.end + run.end_shift),
        "Forced by": run.forced_by,
        "After": run.cause_run_id
        and f"run {run.cause_run_id} of {run.cause_task_name or 'a task'}",
        "Try": run.attempts > 1 and words.attempt(run.attempt, run.attempts),
        "Error": run.error,
    }
    lines = [part for label, text in facts.items() if text for part in fact(width, label, text)]
    lines.append(BLANK)
    # After TRUNCATE TABLE the run's range of ids holds later lines.
    latest = (
        run.end + max(run.start_shift, run.end_shift) + timedelta(hours=1)
        if run.end
        else datetime.max
    )
    for entry in (entry for entry in log if not entry.at or entry.at <= latest):
        at = f"{entry.at:%H:%M:%S}" if entry.at else ""
        lines += code(width, at, entry.message, "red" if entry.error else "")
    if len(log) == _RUN_LINES:
        lines += fact(width, "", f"Only the first {_RUN_LINES:,} lines are shown.", "dim")
    return lines
