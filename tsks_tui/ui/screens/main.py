"""The header, the tabs, the view in front and the footer, and what each command goes to."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Tab, Tabs

from tsks_tui.diagnosis.verdicts import Status
from tsks_tui.domain.errors import TsksError
from tsks_tui.ui.commands import COMMANDS, TABS, Scope, action, bindings, in_footer
from tsks_tui.ui.context import Context
from tsks_tui.ui.session import Session
from tsks_tui.ui.task_list import TaskList
from tsks_tui.ui.text import chrome
from tsks_tui.ui.views.base import View
from tsks_tui.ui.widgets.footer import KeyFooter
from tsks_tui.ui.widgets.lines import Fitted, Lines
from tsks_tui.ui.widgets.scrolling import Rows, Scrolling
from tsks_tui.ui.writes import Writes

# These reach the server or the disk, so holding their key down counts as one press.
_REPEAT_SECONDS = {"refresh": 0.7, "report": 0.7, "copy": 0.7, "edit": 0.7, "pause": 0.1}
_LOWEST_WITH_TABS = 8
# A change of screen or of focus comes in several steps, and Textual would repaint all for each.
SETTLING_SECONDS = 0.03


class MainScreen(Screen[None], inherit_bindings=False):
    BINDINGS = bindings(Scope.MAIN)
    AUTO_FOCUS = ""

    def __init__(self, context: Context) -> None:
        super().__init__(id="main")
        self._last_run = ("", 0.0)
        self._use(context)

    def _use(self, context: Context) -> None:
        self.context, self.tasks = context, TaskList(context)
        self._tabs: dict[str, View] = {}
        self._tab = self._view_called(TABS[0].name)
        self._page: View | None = None
        self._session, self._writes = Session(context, self), Writes(context, self)
        self._chrome: list[Lines] = []
        self._footer = KeyFooter()
        self._in_footer: list[str] = []

    def connect(self, context: Context) -> None:
        self._use(context)
        self.refresh(recompose=True)

    def _view_called(self, name: str) -> View:
        """Each is loaded on first use."""
        if name not in self._tabs:
            kind = getattr(import_module(f"tsks_tui.ui.views.{name}"), f"{name.title()}View")
            self._tabs[name] = kind(self.context, self.tasks)
        return self._tabs[name]

    @property
    def view(self) -> View:
        return self._page or self._tab

    def compose(self) -> ComposeResult:
        context, keys = self.context, self.context.keys
        title, freshness, trouble, health, notices = self._chrome = [
            Lines(lambda width, _: [chrome.title(context, width)], id="title"),
            Fitted(partial(chrome.freshness, context), id="freshness"),
            Fitted(partial(chrome.trouble, context), id="trouble"),
            Fitted(partial(chrome.health, context), id="verdict"),
            Fitted(
                lambda width: chrome.notices(context, width, self.app.size.height), id="notices"
            ),
        ]
        tabs = Tabs(*(Tab(Content(f"{keys[tab.name]} {tab.title}"), id=tab.name) for tab in TABS))
        tabs.can_focus = False
        self._update_footer()
        yield Horizontal(title, freshness, id="top")
        yield trouble
        yield Horizontal(tabs, health, id="bar")
        yield self._tab
        yield notices
        yield self._footer

    def on_resize(self, event: events.Resize) -> None:
        self.query("#bar").set(display=event.size.height >= _LOWEST_WITH_TABS)
        self.redraw()

    def take_reading(self) -> None:
        self.context.reading = self.context.feed.reading
        self.tasks.arrange()
        self.view.update()

    @on(Scrolling.Scrolled)
    @on(events.ScreenResume)
    def redraw(self) -> None:
        if not self._chrome:
            return
        for part in self._chrome:
            part.redraw()
        self.view.redraw()
        self._update_footer()

    def _handler(self, name: str) -> Callable[[], object] | None:
        method = f"do_{name}"
        if any(name == tab.name for tab in TABS):
            return partial(self.show_tab, name)
        owners = (self, self.view, self._writes, self._session)
        return next((getattr(owner, method) for owner in owners if hasattr(owner, method)), None)

    def offers(self, name: str) -> bool:
        """Whether the command is the one that its key stands for here."""
        if name in ("filter", "search"):
            return (self.view.kind == "log") == (name == "search")
        return self._handler(name) is not None and self._writes.offers(name)

    def applies(self, name: str) -> bool:
        """One that does not is greyed out, and its key says why."""
        return self._writes.applies(name)

    def _update_footer(self) -> None:
        wanted = tuple(name for name in in_footer(self.view.kind) if self._writes.offers(name))
        shown = self.context.keys.fitting(wanted, self.app.size.width)
        self._footer.grey_out([action(name) for name in shown if not self.applies(name)])
        if shown != self._in_footer:
            self._in_footer = shown
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "command":
            return True
        name, shown = str(parameters[0]), parameters[1]
        if self.focused and name != "palette":
            return False
        return (name in self._in_footer or not shown) and self.offers(name)

    async def action_command(self, name: str, shown: bool) -> None:
        (last, last_at), at = self._last_run, self.context.inputs.at
        self._last_run = (name, at)
        if name != last or at - last_at >= _REPEAT_SECONDS.get(name, 0):
            await self.run(name)

    async def run(self, name: str) -> None:
        notices = self.context.notices
        notices.clear()
        await self._finish_typing()
        try:
            if not (handler := self._handler(name)):
                raise TsksError(f"{COMMANDS[name].title} does not apply in this view.")
            if not self._writes.offers(name):
                raise TsksError(f"{COMMANDS[name].title} does not apply: that is so already.")
            if inspect.isawaitable(result := handler()):
                await result
        except TsksError as error:
            notices.refuse(str(error))
        except OSError as error:
            notices.fail(str(error))
        self.redraw()

    @property
    def selected(self) -> Status | None:
        if self.view.task_id == self.tasks.cursor.key:
            return self.tasks.selected
        return self.context.diagnosis.status(self.view.task_id)

    @property
    def marked(self) -> list[Status]:
        """Marks count only where they can be seen."""
        return self.tasks.marked if self.view.shows_marks else []

    async def show_tab(self, name: str) -> None:
        tab, task_id = self._view_called(name), self.view.task_id
        tab.arrive(self.tasks.cursor.key if task_id is None else task_id)
        await self._bring(tab, None)
        self.query_one(Tabs).active = name

    async def _bring(self, tab: View, page: View | None) -> None:
        before, closed = self.view, self._page
        self._tab, self._page = tab, page
        self.app.delay_update(SETTLING_SECONDS)
        with self.app.batch_update():
            before.display = False
            self.view.display = True
            self.view.update()
            if not self.view.is_attached:
                await self.mount(self.view, after="#bar")
            if closed and closed is not page:
                await closed.remove()

    async def open_page(self, page: View) -> None:
        await self._bring(self._tab, page)

    async def do_open(self) -> None:
        if page := self.view.open():
            await self.open_page(page)

    async def do_help(self) -> None:
        from tsks_tui.ui.views.help import HelpPage

        page = None if isinstance(self._page, HelpPage) else HelpPage(self.context)
        await self._bring(self._tab, page)

    async def do_back(self) -> None:
        if failures := self.context.notices.failures:
            failures.pop()
        elif self._page:
            await self._bring(self._tab, None)
        elif not self.view.clear():
            await self.show_tab(TABS[0].name)

    async def do_filter(self) -> None:
        from tsks_tui.ui.widgets.filter_box import FilterBox

        # What is typed next is meant as text, so it always lands in a filter.
        if self.view.filter_text is None:
            await self.show_tab(TABS[0].name)
        self.app.delay_update(SETTLING_SECONDS)
        box = FilterBox(self.view.filter_text or "", self.view.filter_hint)
        await self.mount(Horizontal(Lines(lambda *_: [chrome.PROMPT]), box, id="filter"))
        self.set_focus(box)

    async def do_search(self) -> None:
        await self.show_tab("log")
        await self.do_filter()

    def on_input_changed(self) -> None:
        self._filter(final=False)

    async def on_filter_box_finished(self) -> None:
        await self._finish_typing()

    def _filter(self, final: bool) -> None:
        from textual.widgets import Input

        for box in self.query(Input):
            self.view.search(box.value, final)
        self.redraw()

    async def _finish_typing(self) -> None:
        if rows := [child for child in self.children if child.id == "filter"]:
            self.app.delay_update(SETTLING_SECONDS)
            self._filter(final=True)
            self.set_focus(None)
            await self.remove_children(rows)

    def do_palette(self) -> None:
        self.app.action_command_palette()

    def do_quit(self) -> None:
        self.app.exit()

    @on(events.Click, "Tab")
    async def _tab_clicked(self, event: events.Click) -> None:
        """Tabs says nothing of a click on the active one, which here closes a page."""
        if event.widget and event.widget.id:
            await self.run(event.widget.id)

    async def on_rows_clicked(self, event: Rows.Clicked) -> None:
        await self._finish_typing()
        self.view.choose(event.index)
        if event.with_ctrl and self.offers("mark"):
            self.tasks.toggle_mark()
        if event.twice and not event.with_ctrl:
            await self.run("open")
        self.redraw()

    @on(events.Click, "#notices")
    async def _notice_clicked(self) -> None:
        await self.run("messages")

    @on(events.Click, "#verdict, #banner")
    async def _verdict_clicked(self) -> None:
        await self.run("health")
