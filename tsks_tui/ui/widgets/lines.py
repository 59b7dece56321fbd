"""Widgets on Textual's Line API that repaint only what has changed."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from tsks_tui.ui.text.lines import BLANK, Line, changed_columns, line_width, padded


class Lines(Widget):
    """Shows what `draw` gives for a width and a height. Call `redraw` when that may differ."""

    COMPONENT_CLASSES: ClassVar = {"lines--selected"}

    def __init__(self, draw: Callable[[int, int], Sequence[Line]], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: Sequence[Line] = ()
        self._drawn_for: tuple[int, int] | None = None
        self._strips: list[Strip] | None = None
        self._strip: Callable[[Line, int], Strip] | None = None

    @property
    def room(self) -> tuple[int, int]:
        return self.outer_size

    def redraw(self) -> None:
        if (room := self.room) != self._drawn_for:
            self._drawn_for = None
            self.refresh()
        elif (lines := self._draw(*room)) != self._lines:
            self._repaint(lines, room[0])

    def _repaint(self, lines: Sequence[Line], width: int) -> None:
        changes = (
            None if old == new else self._columns_to_repaint(old, new, width)
            for old, new in zip_longest(self._lines, lines, fillvalue=BLANK)
        )
        regions, y = [], 0
        for columns, same in groupby(changes):
            height = len(list(same))
            if columns:
                regions.append(Region(columns[0], y, columns[1] - columns[0], height))
            y += height
        self._lines, self._strips = lines, None
        self.refresh(*regions)

    def _columns_to_repaint(self, old: Line, new: Line, width: int) -> tuple[int, int]:
        return changed_columns(old, new)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strip = self._strips = None

    def _strip_maker(self) -> Callable[[Line, int], Strip]:
        base, filters = self.rich_style, self.get_line_filters()
        background = self.background_colors[1]
        own: dict[str, Style] = {}
        if base.bgcolor and base.bgcolor.is_default:
            # Naming the terminal's default colours would only cost bytes.
            base = base.without_color
        elif not self.app.no_color:
            own["reverse"] = self.get_component_rich_style("lines--selected")

        @lru_cache(maxsize=256)
        def strip(line: Line, width: int) -> Strip:
            spans = (
                (t, own.get(name) or Style.parse(name)) for t, name in padded(line, width) if t
            )
            made = Strip([Segment(text, base + style) for text, style in spans])
            for line_filter in filters:
                made = made.apply_filter(line_filter, background)
            return made.adjust_cell_length(width)

        return strip

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = self.outer_size
        if (room := self.room) != self._drawn_for:
            self._lines, self._drawn_for, self._strips = self._draw(*room), room, None
        if self._strips is None:
            strip = self._strip = self._strip or self._strip_maker()
            self._strips = [strip(line, width) for line in self._lines[:height]]
            self._strips += [strip(BLANK, width)] * (height - len(self._strips))
        shown = self._strips[crop.y : crop.bottom]
        return shown if crop.width == width else [one.crop(crop.x, crop.right) for one in shown]


class Fitted(Lines):
    """As high as its lines and, if its width is auto, as wide. `draw` gets the screen's width."""

    def __init__(self, draw: Callable[[int], Sequence[Line]], id: str | None = None) -> None:
        super().__init__(lambda *_: self._content, id)
        self._draw_for = draw
        self._content: Sequence[Line] = ()

    def _extent(self) -> tuple[int, int]:
        is_auto = self.styles.width and self.styles.width.is_auto
        return max(map(line_width, self._content), default=0) if is_auto else 0, len(self._content)

    def get_content_width(self, container: Size, viewport: Size) -> int:
        self._content = self._draw_for(viewport.width)
        return self._extent()[0]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._content = self._draw_for(viewport.width)
        return len(self._content)

    def redraw(self) -> None:
        if (content := self._draw_for(self.app.size.width)) != self._content:
            before, self._content = self._extent(), content
            super().redraw()
            if self._extent() != before:
                self.refresh(layout=True)
