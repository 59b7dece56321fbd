"""Where a filter or a search is typed."""

from typing import ClassVar

from textual.binding import Binding
from textual.message import Message
from textual.widgets import Input

_LONGEST = 200


class FilterBox(Input):
    BINDINGS: ClassVar = [
        Binding("enter", "finish", "keep"),
        Binding("escape", "abandon", "clear"),
        Binding("up,down,tab", "finish", show=False),
    ]

    class Finished(Message):
        pass

    def __init__(self, text: str, placeholder: str) -> None:
        super().__init__(
            text, placeholder, max_length=_LONGEST, select_on_focus=False, compact=True
        )
        self.cursor_blink = False

    def action_finish(self) -> None:
        self.post_message(self.Finished())

    def action_abandon(self) -> None:
        self.value = ""
        self.action_finish()
