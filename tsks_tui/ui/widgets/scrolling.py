"""Long texts and lists. Only the lines on the screen are ever drawn."""

from collections.abc import Callable, Sequence
from typing import Any

from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView

from tsks_tui.ui.cursor import Cursor
from tsks_tui.ui.text.lines import Line
from tsks_tui.ui.widgets.lines import Lines

# Gives the lines for a width and a range of rows, after the fixed ones at the top.
DrawRows = Callable[[int, range], Sequence[Line]]


class Scrolling(Lines, ScrollView, can_focus=False, inherit_bindings=False):
    class Scrolled(Message):
        pass

    def __init__(
        self, count: Callable[[int], int], draw: DrawRows, fixed: int = 0, id: str | None = None
    ) -> None:
        """`count` gives the number of rows at a width."""
        super().__init__(lambda width, _: draw(width, self.shown), id)
        self._count, self.fixed = count, fixed
        # Drawn beside its rows, and so in the same frame.
        self.companion: Lines | None = None

    @property
    def room(self) -> tuple[int, int]:
        # The scrollbar's column is always kept, so that text does not shift when it appears.
        return max(0, self.outer_size.width - 1), self.outer_size.height

    @property
    def page(self) -> int:
        return max(1, self.outer_size.height - self.fixed)

    @property
    def shown(self) -> range:
        count = self._count(self.room[0])
        top = max(0, min(round(self.scroll_y), count - self.page))
        return range(top, min(top + self.page, count))

    def move(self, rows: int) -> None:
        self.scroll_to(y=self.shown.start + rows, animate=False, force=True)

    def redraw(self) -> None:
        if self.outer_size:
            height = self._count(self.room[0]) + self.fixed
            if height != self.virtual_size.height:
                self.virtual_size = Size(0, height)
            self._follow()
        self._show()

    def _follow(self) -> None:
        """Scrolls to what must stay in sight."""

    def _show(self) -> None:
        super().redraw()
        if self.companion:
            self.companion.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self.vertical_scrollbar.position = new_value
        if round(old_value) != round(new_value):
            self._show()
            self.post_message(self.Scrolled())


class Rows(Scrolling):
    """A list with a selection. The wheel scrolls it, and leaves the selection where it is."""

    class Clicked(Message):
        def __init__(self, index: int, twice: bool, with_ctrl: bool) -> None:
            super().__init__()
            self.index, self.twice, self.with_ctrl = index, twice, with_ctrl

    def __init__(
        self, cursor: Cursor[Any], draw: DrawRows, fixed: int = 0, id: str | None = None
    ) -> None:
        super().__init__(lambda _: len(cursor.keys), draw, fixed, id)
        self.cursor = cursor
        self._followed: tuple[object, int, int] = (None, 0, 0)

    def move(self, rows: int) -> None:
        self.cursor.go_to(self.cursor.index + rows)
        self._followed = (None, self.cursor.index, self.page)

    def _follow(self) -> None:
        (key, index, page), cursor = self._followed, self.cursor
        self._followed = (cursor.key, cursor.index, self.page)
        if self._followed == (key, index, page):
            return
        top = round(self.scroll_y)
        stays_in_sight = key != cursor.key or top <= index < top + page
        # Rows that come or go above it do not move it, unless the list is at its top.
        if key == cursor.key and (top or cursor.index - index >= self.page):
            top += cursor.index - index
        # Half a page at a time, so that most keys repaint two rows.
        if stays_in_sight and not top <= cursor.index < top + self.page:
            top = cursor.index - self.page // 2
        if top != round(self.scroll_y):
            self.scroll_to(y=top, animate=False, force=True)

    def on_click(self, event: events.Click) -> None:
        shown = self.shown
        if (index := shown.start + event.screen_y - self.region.y - self.fixed) in shown:
            self.post_message(self.Clicked(index, event.chain == 2, event.ctrl))


class Column(Lines):
    """Lies over a column that ticks, since Textual repaints a widget from its left edge."""

    def __init__(self, rows: Rows, draw: DrawRows, id: str | None = None) -> None:
        super().__init__(lambda width, _: draw(width, rows.shown), id)
        self._rows, rows.companion = rows, self

    def _columns_to_repaint(self, old: Line, new: Line, width: int) -> tuple[int, int]:
        """The whole figure. The space after it is spared, or Textual goes on to the next widget."""
        return 0, width - bool(old and new and old[0][1] == new[0][1])

    def on_click(self, event: events.Click) -> None:
        self._rows.on_click(event)

    def on_mouse_scroll_down(self) -> None:
        self._rows.scroll_relative(y=self.app.scroll_sensitivity_y, animate=False)

    def on_mouse_scroll_up(self) -> None:
        self._rows.scroll_relative(y=-self.app.scroll_sensitivity_y, animate=False)
