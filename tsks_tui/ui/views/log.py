"""The log: following, filtered, searched, and paged back."""

from collections.abc import Callable

from tsks_tui.display import words
from tsks_tui.domain.records import MESSAGE_PREVIEW, LogEntry
from tsks_tui.sources.log import LogCursor, Older, cursor_at_end, fold, read_page
from tsks_tui.sources.protocol import LogQuery
from tsks_tui.ui.context import Context
from tsks_tui.ui.cursor import Cursor
from tsks_tui.ui.loader import Loader
from tsks_tui.ui.task_list import TaskList
from tsks_tui.ui.text.lines import (
    BLANK,
    Line,
    code_lines,
    fact,
    line,
    paragraph,
    rule,
    selected,
)
from tsks_tui.ui.text.log_row import log_row
from tsks_tui.ui.views.base import Page, View
from tsks_tui.ui.widgets.scrolling import Rows

_PAGE = 300
_KEPT_WHILE_FOLLOWING = 2000
_Page = tuple[list[LogEntry], Older | None]


class LogView(View):
    kind = "log"
    filter_hint = "text in a message"

    def __init__(self, context: Context, tasks: TaskList) -> None:
        self._cursor: Cursor[int] = Cursor()
        super().__init__(context, Rows(self._cursor, self._draw, fixed=1))
        self._tasks, self._loader = tasks, Loader(context)
        self._query = LogQuery(_PAGE, chars=MESSAGE_PREVIEW + 1)
        self._came_from: int | None = None
        self._typed = ""
        self._entries: list[LogEntry] = []
        self._rows: list[tuple[LogEntry, int]] = []
        # None until the first page has been read.
        self._tail: LogCursor | None = None
        self._seen: tuple[LogEntry, ...] | None = None
        self._following = self._folding = True
        self._older: Older | None = None

    @property
    def filter_text(self) -> str:
        return self._typed

    def search(self, text: str, final: bool) -> None:
        self._typed = text
        if final and text != self._query.search:
            self._ask(search=text)

    def arrive(self, task_id: int | None) -> None:
        self._came_from = task_id

    def do_one_task(self) -> None:
        status = self.context.diagnosis.status(self._came_from)
        task = status.task if status and self._query.task_id is None else None
        self._ask(task_id=task and task.id, former_name=task and task.former_name)

    def do_errors(self) -> None:
        self._ask(errors_only=not self._query.errors_only)

    def do_fold_repeats(self) -> None:
        self._folding = not self._folding
        self._show(self._entries)

    def clear(self) -> bool:
        query = self._query
        if had_any := bool(query.search or query.errors_only or query.task_id is not None):
            self._typed = ""
            self._ask(search="", errors_only=False, task_id=None, former_name=None)
        return had_any

    def move(self, rows: int) -> None:
        super().move(rows)
        was_following, self._following = self._following, self._cursor.index >= len(self._rows) - 1
        if rows < 0 and self._cursor.index == 0:
            self._following = False
            self._load_older()
        elif self._following and not was_following:
            self.reload()

    def on_scrolling_scrolled(self) -> None:
        """Someone who has scrolled back is reading, so the log then holds still."""
        shown = self.body.shown
        if self._cursor.index not in shown:
            self._following = False
            if shown.start == 0:
                self._load_older()
        elif self._cursor.index == len(self._rows) - 1 and not self._following:
            self.move(0)

    def _ask(self, **filters: object) -> None:
        self._query = self._query._replace(**filters)  # type: ignore[arg-type]
        self._tail = self._older = None
        self._show([])
        self.reload()

    def reload(self) -> None:
        source, query = self.context.source, self._query

        def read() -> tuple[LogCursor, _Page]:
            tail = cursor_at_end(source)
            return tail, read_page(source, query._replace(before_id=tail.after_id + 1))

        def loaded(answer: tuple[LogCursor, _Page]) -> None:
            self._tail, self._following, self._entries = answer[0], True, []
            self._prepend(answer[1])

        self._seen = self.context.diagnosis.snapshot.log
        self._loader.load(read, loaded)

    def update(self) -> None:
        log, tail = self.context.diagnosis.snapshot.log, self._tail
        if self._loader.busy:
            return
        if tail is None:
            # A read that failed is repeated only on request: it may have been a long scan.
            if not self._loader.note:
                self.reload()
        elif log is not None and log != self._seen and self._following and self.context.is_live:
            if log and log[-1].id - tail.after_id > _KEPT_WHILE_FOLLOWING:
                self.reload()
                return
            self._seen, source, query = log, self.context.source, self._query
            self._loader.load(lambda: tail.read_new(source, query), self._append)

    def _append(self, new: list[LogEntry]) -> None:
        if self._tail and self._tail.restarts:
            self.reload()
            return
        entries = sorted(self._entries + new)
        if self._following and len(entries) > _KEPT_WHILE_FOLLOWING:
            entries = entries[-_KEPT_WHILE_FOLLOWING:]
            self._older = Older(entries[0].id, entries[0].at)
        if new:
            self._show(entries)

    def _prepend(self, page: _Page) -> None:
        entries, self._older = page
        self._show(entries[::-1] + self._entries)
        # A search goes on until it finds something, or the person asks for something else.
        if not entries:
            self._load_older()

    def _load_older(self) -> None:
        if self._older and not self._loader.busy:
            query = self._query._replace(before_id=self._older.before_id)
            self._loader.load(lambda: read_page(self.context.source, query), self._prepend)

    def _show(self, entries: list[LogEntry]) -> None:
        self._entries = entries
        self._rows = fold(entries) if self._folding else [(entry, 1) for entry in entries]
        self._cursor.set_keys([entry.id for entry, _ in self._rows])
        if self._following:
            self._cursor.go_to(len(self._rows))

    def _whole_message(self) -> Callable[[], str] | None:
        if not self._rows:
            return None
        entry, source = self._rows[self._cursor.index][0], self.context.source
        if len(entry.message) <= MESSAGE_PREVIEW:
            return lambda: entry.message
        query = LogQuery(1, after_id=entry.id - 1, before_id=entry.id + 1)
        return lambda: "".join(whole.message for whole in source.read_log(query))

    def copy(self) -> Callable[[], str] | None:
        return self._whole_message()

    def open(self) -> View | None:
        if not (fetch := self._whole_message()):
            return None
        entry = self._rows[self._cursor.index][0]
        page = Page(self.context, "Error" if entry.error else "Log line", lambda width: [])

        def show(text: str) -> None:
            page.replace(
                lambda width: [
                    *fact(
                        width,
                        "Task",
                        words.task_label(self._tasks.names, entry.task_id, entry.former_name),
                    ),
                    *fact(width, "At", words.stamp(entry.at) if entry.at else "unknown"),
                    BLANK,
                    *(line(width, (f" {part}", "")) for part in code_lines(text, width - 1)),
                ],
                text,
            )

        show(words.cut(entry.message, MESSAGE_PREVIEW))
        self.context.call(fetch, show)
        return page

    def _draw(self, width: int, shown: range) -> list[Line]:
        query, snapshot = self._query, self.context.diagnosis.snapshot
        names, keys = self._tasks.names, self.context.keys
        reached = words.brief_moment(self._older.at, snapshot.taken_at) if self._older else ""
        can_follow = snapshot.log is not None
        notes = (
            self._loader.note,
            "errors only" if query.errors_only else "",
            f"search: {query.search}" if query.search else "",
            "following" if self._following and can_follow else "",
            f"{keys['last']} follows" if can_follow and not self._following else "",
            "" if can_follow else f"{keys['refresh']} reads again",
            f"back to {reached}; {keys['up']} reads on" if self._older else "",
        )
        title = "All tasks" if query.task_id is None else words.task_label(names, query.task_id)
        lines = [rule(width, title, " · ".join(filter(None, notes)))]
        if not self._rows:
            text = "Reading…" if self._loader.busy else self._loader.note or "No lines."
            return lines + paragraph(text, width, "dim")
        for index in shown:
            row = log_row(*self._rows[index], names, snapshot.taken_at.date(), width)
            lines.append(selected(row, width) if index == self._cursor.index else row)
        return lines
