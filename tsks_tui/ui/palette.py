"""What the command palette offers: the table's commands, themes and profiles."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from tsks_tui.domain.errors import TsksError
from tsks_tui.local.profiles import load_profiles
from tsks_tui.ui.commands import COMMANDS, MOVES, TABS, WRITES, Scope

if TYPE_CHECKING:
    from tsks_tui.ui.app import MonitorApp

_TITLE_WIDTH = 29


class _Entry(NamedTuple):
    title: str
    run: Callable[[], object]
    key: str = ""
    help: str = ""
    applies: bool = True
    writes: bool = False

    def shown(self, title: Content) -> Content:
        line = Content.assemble(
            title,
            " " * max(1, _TITLE_WIDTH - len(self.title)),
            f"{self.key:<7}",
            (self.help, "dim"),
        )
        return line if self.applies else line.stylize("dim")


class Commands(Provider):
    async def startup(self) -> None:
        self._entries = sorted(self._all(), key=lambda entry: not entry.applies)

    def _all(self) -> Iterator[_Entry]:
        app = cast("MonitorApp", self.app)
        main = app.main
        try:
            for name, profile in load_profiles().items():
                yield _Entry(f"Switch to profile {name}", partial(app.switch_profile, profile))
        except (TsksError, OSError) as error:
            main.context.notices.refuse(str(error))
        for command in sorted(COMMANDS.values(), key=lambda command: command not in TABS):
            name = command.name
            if not (command.scope is Scope.FORM or command in MOVES or name in ("palette", "back")):
                run = partial(app.action_command if command.scope is Scope.APP else main.run, name)
                applies = command.scope is Scope.APP or (main.offers(name) and main.applies(name))
                yield _Entry(
                    command.title,
                    run,
                    main.context.keys[name],
                    command.help,
                    applies,
                    command in WRITES,
                )
        yield _Entry("Theme", app.search_themes, help="it is remembered")

    async def discover(self) -> Hits:
        for entry in self._entries:
            yield DiscoveryHit(entry.shown(Content(entry.title)), entry.run, entry.title)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for entry in self._entries:
            if score := matcher.match(entry.title):
                # What was typed in full comes first, even if it can only say why it does not apply.
                is_exact = entry.title.casefold() == query.casefold()
                rank = 2 * is_exact + entry.applies + score / (score + 1) - entry.writes / 1e6
                yield Hit(
                    rank / 4, entry.shown(matcher.highlight(entry.title)), entry.run, entry.title
                )
