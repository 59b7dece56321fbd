"""Everything about one task."""

from collections.abc import Callable, Sequence

from tsks_tui.diagnosis.verdicts import Status
from tsks_tui.display import words
from tsks_tui.domain.fields import Definition
from tsks_tui.domain.records import SQL_PREVIEW, Failure
from tsks_tui.ui.context import Context
from tsks_tui.ui.task_list import TaskList
from tsks_tui.ui.text import task_detail
from tsks_tui.ui.text.lines import BLANK, Line, fact, paragraph, rule
from tsks_tui.ui.text.sql import failed_line, numbered_sql
from tsks_tui.ui.views.base import Page


class TaskPage(Page):
    """The live part is drawn anew with each reading; the long texts only when they change."""

    kind = "task"

    def __init__(self, context: Context, tasks: TaskList, status: Status) -> None:
        super().__init__(context, f"{status.task.name} (id {status.task.id})", lambda width: [])
        self._tasks, self._task_id = tasks, status.task.id
        self._preview: Definition | None = None
        self._failure: Failure | None = None
        self._whole: list[Definition] = []
        self._joined: tuple[object, list[Line]] = (None, [])

    @property
    def task_id(self) -> int:
        return self._task_id

    def update(self) -> None:
        if not (task := self.context.diagnosis.snapshot.task(self._task_id)):
            return
        failure = task.last_failure
        if task.last_success or task.failed_attempts or (failure and failure.had_other_sql):
            failure = None
        if task.definition != self._preview:
            self._preview = preview = task.definition
            parameters = preview.parameters and words.cut(preview.parameters, SQL_PREVIEW)
            cut = preview._replace(sql=words.cut(preview.sql, SQL_PREVIEW), parameters=parameters)
            self._failure = failure
            self._show([cut])
            if cut != preview:
                self.context.call(
                    lambda: self.context.source.read_definitions([task.id]), self._show
                )
        elif failure != self._failure:
            self._failure = failure
            self._show(self._whole)

    def reload(self) -> None:
        self._preview = None
        self.update()

    def _show(self, found: list[Definition]) -> None:
        def body(width: int) -> list[Line]:
            lines: list[Line] = []
            for task in found:
                lines += task_detail.settings(task, width)
                at_fault = self._failure and failed_line(task.sql, self._failure.message)
                note = f"the last error names line {at_fault}" if at_fault else ""
                lines += [BLANK, rule(width, "SQL", note), *numbered_sql(task.sql, width, at_fault)]
            return lines

        self._whole = found
        self.replace(body)
        self._joined = (None, [])

    def content(self, width: int) -> Sequence[Line]:
        context = self.context
        if not (status := context.diagnosis.status(self._task_id)):
            return paragraph("This task has been deleted.", width)
        if self._joined[0] != (key := (status, context.diagnosis.snapshot.taken_at, width)):
            live = task_detail.situation(context, status, self._tasks, width, whole=True)
            if status.task.next_run:
                live += fact(width, "Next", words.stamp(status.task.next_run))
            self._joined = (
                key,
                [*live, *task_detail.plan(status, self._tasks, width, 20), *super().content(width)],
            )
        return self._joined[1]

    def copy(self) -> Callable[[], str]:
        return self._tasks.whole_sql(self._task_id)
