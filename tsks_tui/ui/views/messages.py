"""What the monitor has said since it was opened, the latest first."""

from tsks_tui.ui.context import Context
from tsks_tui.ui.text.lines import Line, fact, paragraph
from tsks_tui.ui.views.base import Page


class MessagesPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "Messages", lambda width: [])

    def update(self) -> None:
        said = list(reversed(self.context.notices.history))

        def body(width: int) -> list[Line]:
            lines = (
                part
                for notice in said
                for part in fact(width, f"{notice.at:%H:%M:%S}", notice.text, notice.style)
            )
            return [*lines] or paragraph("None yet.", width, "dim")

        self.replace(body, "\n".join(notice.text for notice in said))
