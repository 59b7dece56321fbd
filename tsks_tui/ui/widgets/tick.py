"""A checkbox that can be read without colour."""

from textual.content import Content
from textual.widgets import Checkbox


class Tick(Checkbox):
    BUTTON_LEFT, BUTTON_RIGHT = "[", "]"

    def __init__(self, label: str, value: bool = False) -> None:
        super().__init__(Content(label), value, compact=True)

    def render(self) -> Content:
        self.BUTTON_INNER = "x" if self.value else " "
        return super().render()
