"""The first screen: what is wrong, the tasks, the selected one, and the log."""

from textual import events, on
from textual.app import ComposeResult
from textual.widget import Widget

from tsks_tui.diagnosis.verdicts import Diagnosis
from tsks_tui.display import words
from tsks_tui.ui.context import Context
from tsks_tui.ui.task_list import TaskList
from tsks_tui.ui.text import task_detail, task_table
from tsks_tui.ui.text.findings import banner
from tsks_tui.ui.text.lines import Line, marked, paragraph, rule, selected
from tsks_tui.ui.text.log_row import log_row
from tsks_tui.ui.views.base import TaskListView
from tsks_tui.ui.widgets.lines import Lines
from tsks_tui.ui.widgets.scrolling import Column, Rows

_SIDE_BY_SIDE = 140
_MIN_TABLE = 5
# The header, the tabs and the footer.
_CHROME = 3


class TasksView(TaskListView):
    kind = "tasks"

    def __init__(self, context: Context, tasks: TaskList) -> None:
        super().__init__(context, tasks, table := Rows(tasks.cursor, self._rows, 1, id="table"))
        self._chosen: tuple[Diagnosis, int, task_table.Columns] | None = None
        self._is_folded = False
        self._arranged: object = None
        self._findings: list[Line] = []
        self._banner = Lines(lambda *_: self._findings, id="banner")
        self._times = Column(table, self._time_cells, id="times")
        self._detail = Lines(self._detail_lines, id="detail")
        self._tail = Lines(self._log_lines, id="tail")
        self._lower = Widget(self._detail, self._tail, id="lower")
        self.parts = [self._banner, table, self._detail, self._tail]

    def compose(self) -> ComposeResult:
        self._arrange()
        yield from (self._banner, self.body, self._lower, self._times)

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        self._arrange()
        super().redraw()

    def do_fold_panes(self) -> None:
        self._is_folded = not self._is_folded

    @on(events.Click, "#detail")
    def _title_clicked(self, event: events.Click) -> None:
        if event.screen_y == self._detail.region.y:
            self.do_fold_panes()
            self.redraw()

    def _arrange(self) -> None:
        screen_width, screen_height = self.app.size
        width, height = self.outer_size or (screen_width, screen_height - _CHROME)
        # By the terminal's height, so that a notice does not reshape the view.
        tall = screen_height - _CHROME
        self._findings = banner(self.tasks.all_findings, self.context.keys, width, tall)
        left, is_wide = height - len(self._findings), width >= _SIDE_BY_SIDE
        pane = 7 if tall < 30 else 8 if tall < 44 else 10
        log = 0 if is_wide or left - pane < _MIN_TABLE + 4 else 3 if tall < 30 else 6
        if self._is_folded or left < 12:
            table, pane = max(0, left - (left > 4)), 1
        else:
            # Room that the table does not need goes to the log.
            needed = max(_MIN_TABLE, len(self.context.diagnosis.statuses) + 2)
            table = min(left - pane - log, needed)
        cell = task_table.time_cell(self._columns(width - 1)) if self.tasks.rows else (0, 0)
        arranged = (len(self._findings), table, pane, is_wide, cell)
        if arranged == self._arranged:
            return
        self._arranged, (time_left, time_width) = arranged, arranged[-1]
        self._banner.styles.height = len(self._findings)
        self.body.styles.height = table
        self.body.fixed = int(table > 2)
        self._lower.set_class(is_wide and pane > 1, "side-by-side")
        self._detail.styles.height = "100%" if is_wide else pane
        times = self._times.styles
        times.offset = (time_left, len(self._findings) + self.body.fixed)
        times.width, times.height = time_width, max(0, table - self.body.fixed)

    def _columns(self, width: int) -> task_table.Columns:
        diagnosis = self.context.diagnosis
        if not self._chosen or self._chosen[0] is not diagnosis or self._chosen[1] != width:
            indent = len(words.indented("", max(self.tasks.depths.values(), default=0)))
            columns = task_table.choose_columns(diagnosis.statuses, indent, width)
            self._chosen = (diagnosis, width, columns)
        return self._chosen[2]

    def _rows(self, width: int, shown: range) -> list[Line]:
        diagnosis, tasks, columns = self.context.diagnosis, self.tasks, self._columns(width)
        lines = [task_table.heading(columns, width)] * self.body.fixed
        if not tasks.rows:
            return lines + paragraph(self._why_empty(), width)
        now, is_live = diagnosis.snapshot.taken_at, self.context.is_live
        for index in shown:
            status = tasks.rows[index]
            row = task_table.row(status, tasks.listed_name(status.task), columns, now, width)
            if index == tasks.cursor.index:
                row = selected(row, width)
            elif not is_live:
                row = (("".join(text for text, _ in row), "dim"),)
            lines.append(marked(row) if status.task.id in tasks.marks else row)
        return lines

    def _time_cells(self, width: int, shown: range) -> list[Line]:
        tasks, is_live = self.tasks, self.context.is_live
        cells: list[Line] = []
        for index in shown:
            text, style = task_table.elapsed(tasks.rows[index], width)
            if index == tasks.cursor.index:
                style = f"{style} reverse".strip()
            elif not is_live:
                style = "dim"
            cells.append(((text, style),))
        return cells

    def _why_empty(self) -> str:
        diagnosis, keys = self.context.diagnosis, self.context.keys
        if "tasks" in diagnosis.snapshot.unread:
            return "The tasks are unknown: their table cannot be read."
        if diagnosis.statuses:
            return f"No task matches. {keys['back']} shows all."
        table = "tsks.tsksx_task_scheduler"
        return f"No tasks yet. Press {keys['new']} to add one, or INSERT into {table}."

    def _detail_lines(self, width: int, height: int) -> list[Line]:
        note, width = self.tasks.note(len(self.body.shown)), width - 1
        if not (status := self.tasks.selected):
            return [rule(width, "No task", note)]
        body = task_detail.pane(self.context, status, self.tasks, width, height - 1)
        return [rule(width, status.task.name, note), *body[: height - 1]]

    def _log_lines(self, width: int, height: int) -> list[Line]:
        snapshot, width = self.context.diagnosis.snapshot, width - 1
        if height < 2:
            return []
        if "log" in snapshot.unread:
            return [rule(width, "Log", "unreadable")]
        if snapshot.log is None:
            why = f"it has no index to follow; {self.context.keys['log']} reads it"
            return [rule(width, "Log", why)]
        names, today = self.tasks.names, snapshot.taken_at.date()
        tail = (log_row(entry, 1, names, today, width) for entry in snapshot.log[1 - height :])
        return [rule(width, "Log"), *tail]
