"""The commands that need no particular view and change nothing on the server."""

import re
import time
from typing import TYPE_CHECKING

from tsks_tui.display import words
from tsks_tui.domain.errors import TsksError
from tsks_tui.ui.context import Context

if TYPE_CHECKING:
    from tsks_tui.ui.screens.main import MainScreen

INTERVALS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0)
# Terminals drop or choke on longer clipboard sequences.
_CLIPBOARD_CHARS = 50_000


class Session:
    def __init__(self, context: Context, screen: "MainScreen") -> None:
        self._context, self._screen = context, screen
        self._feed, self._notices = context.feed, context.notices

    def do_pause(self) -> None:
        self._feed.set_paused(not self._feed.paused)

    def do_refresh(self) -> None:
        self._feed.retry()
        self._screen.view.reload()

    def do_slower(self) -> None:
        feed = self._feed
        feed.interval = next((s for s in INTERVALS if s > feed.interval), INTERVALS[-1])

    def do_faster(self) -> None:
        feed = self._feed
        feed.interval = next((s for s in INTERVALS[::-1] if s < feed.interval), feed.interval)
        if not feed.paused:
            feed.refresh()

    async def do_messages(self) -> None:
        from tsks_tui.ui.views.messages import MessagesPage

        await self._screen.open_page(MessagesPage(self._context))

    def do_copy(self) -> None:
        def copy(text: str) -> None:
            if len(text) > _CLIPBOARD_CHARS:
                self._notices.refuse("That is too long for a terminal's clipboard.")
                return
            self._screen.app.copy_to_clipboard(text.encode("utf-8", "replace").decode())
            sent = words.count(len(text), "character")
            self._notices.tell(f"Sent {sent} to the clipboard, if the terminal allows it (OSC 52).")

        if (fetch := self._screen.view.copy()) is None:
            raise TsksError("There is nothing to copy here.")
        self._context.call(fetch, copy)

    def do_report(self) -> None:
        from tsks_tui.actions.report import report_text
        from tsks_tui.local.private_files import state_folder, write_private

        context, diagnosis = self._context, self._context.diagnosis
        name = re.sub(r"[^\w-]", "_", diagnosis.snapshot.database)

        def write() -> str:
            path = state_folder() / f"report-{name}-{time.strftime('%Y%m%d-%H%M%S')}.md"
            write_private(path, report_text(context.source, diagnosis))
            return f"Wrote {path}"

        self._notices.progress("Writing the report…")
        context.call(write, self._notices.tell)
