"""The commands that write: when each applies, and what it opens."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tsks_tui.diagnosis.verdicts import State, Status
from tsks_tui.domain.errors import TsksError
from tsks_tui.domain.fields import Definition
from tsks_tui.domain.records import Installation
from tsks_tui.sources.protocol import Order, Verb
from tsks_tui.ui.context import Context

if TYPE_CHECKING:
    from textual.widget import AwaitMount

    from tsks_tui.ui.screens.main import MainScreen

# What a task must be like for the command to apply to it.
_NEEDS: dict[str, Callable[[Status], object]] = {
    "kill_blocker": lambda status: status.chain or status.predecessor,
    "kill": lambda s: (s.session or s.candidates) and s.state is not State.ROLLING_BACK,
    "force": lambda status: not status.task.deleted and status.state is not State.ROLLING_BACK,
    **dict.fromkeys(
        ("deactivate", "activate", "restart", "edit", "duplicate"), lambda s: not s.task.deleted
    ),
}
_ORDERS = ("pause_scheduler", "resume_scheduler", "repair")


class Writes:
    """The dialogs and the form are loaded on first use."""

    def __init__(self, context: Context, screen: "MainScreen") -> None:
        self._context, self._screen = context, screen

    def _chosen(self) -> list[Status]:
        selected = self._screen.selected
        return self._screen.marked or ([selected] if selected else [])

    def offers(self, name: str) -> bool:
        """Of two commands with one key, whether it is this one's turn."""
        if name in ("activate", "deactivate"):
            return any(status.task.active for status in self._chosen()) == (name == "deactivate")
        if name in _ORDERS[:2]:
            return bool(self._context.diagnosis.snapshot.broker.paused) == (name != _ORDERS[0])
        return True

    def applies(self, name: str) -> bool:
        if name in _NEEDS:
            is_possible = any(map(_NEEDS[name], self._chosen()))
        elif name in _ORDERS:
            is_possible = self._context.diagnosis.snapshot.installation is Installation.NATIVE
        elif name != "new":
            return True
        else:
            is_possible = True
        return is_possible and not self._context.why_no_writes

    def _selected(self) -> Status:
        if status := self._screen.selected:
            return status
        keys = self._context.keys
        raise TsksError(f"No task is selected here. Press {keys['tasks']} for the tasks.")

    async def _ask(self, verb: Verb) -> None:
        from tsks_tui.ui import questions
        from tsks_tui.ui.screens.confirm import Confirm

        context, screen = self._context, self._screen
        context.require_writes()
        if screen.marked and verb is Verb.KILL_BLOCKER:
            raise TsksError(
                f"Blockers are killed one by one. {context.keys['back']} clears the marks."
            )
        if screen.marked:
            question = questions.about_several(
                context, screen.marked, verb, screen.tasks.marks.clear
            )
        else:
            question = questions.about_task(context, self._selected(), verb)
        await screen.app.push_screen(Confirm(context, question))

    async def do_force(self) -> None:
        await self._ask(Verb.START)

    async def do_deactivate(self) -> None:
        await self._ask(Verb.DEACTIVATE)

    async def do_activate(self) -> None:
        await self._ask(Verb.ACTIVATE)

    async def do_restart(self) -> None:
        await self._ask(Verb.RESTART)

    async def do_kill(self) -> None:
        await self._ask(Verb.KILL)

    async def do_kill_blocker(self) -> None:
        await self._ask(Verb.KILL_BLOCKER)

    async def _order(self, order: Order) -> None:
        from tsks_tui.ui import questions
        from tsks_tui.ui.screens.confirm import Confirm

        self._context.require_writes()
        question = questions.about_scheduler(self._context, order)
        await self._screen.app.push_screen(Confirm(self._context, question))

    async def do_pause_scheduler(self) -> None:
        await self._order(Order.PAUSE)

    async def do_resume_scheduler(self) -> None:
        await self._order(Order.RESUME)

    async def do_repair(self) -> None:
        await self._order(Order.REPAIR)

    async def do_new(self) -> None:
        self._context.require_writes()
        await self._open_form(None, is_new=True)

    async def do_edit(self) -> None:
        if self._context.diagnosis.statuses:
            self._read_then_open(is_new=False)
        else:
            await self.do_new()

    def do_duplicate(self) -> None:
        self._read_then_open(is_new=True)

    def _read_then_open(self, is_new: bool) -> None:
        context, app = self._context, self._screen.app
        context.require_writes()
        task_id, turn = self._selected().task.id, context.inputs.turn

        def loaded(found: list[Definition]) -> None:
            context.notices.clear()
            if not found:
                raise TsksError(f"Task {task_id} has been deleted.")
            # A form must not spring up over whatever the person has gone on to do.
            is_awaited = context.inputs.turn == turn and self._screen.context is context
            if is_awaited and app.screen is self._screen:
                self._open_form(found[0], is_new)

        context.notices.progress("Reading the task…")
        context.call(lambda: context.source.read_definitions([task_id]), loaded)

    def _open_form(self, task: Definition | None, is_new: bool) -> "AwaitMount":
        from tsks_tui.ui.screens.form import TaskForm

        form = TaskForm(self._context, task, is_new, self._screen.tasks.select)
        return self._screen.app.push_screen(form)
