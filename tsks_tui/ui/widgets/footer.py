"""Textual's footer, with keys that turn grey in place."""

from collections.abc import Collection

from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Footer


class KeyFooter(Footer):
    """Disabling a binding would rebuild every key, each time that the selected task starts."""

    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)
        self._grey_actions: Collection[str] = ()

    def compose(self) -> ComposeResult:
        # Textual holds on to the keys that it has replaced until this is set again.
        self.mutate_reactive(Footer.compact)
        yield from map(self._shaded, super().compose())

    def grey_out(self, actions: Collection[str]) -> None:
        if actions != self._grey_actions:
            self._grey_actions = actions
            for key in self.children:
                self._shaded(key)

    def _shaded(self, key: Widget) -> Widget:
        return key.set_class(getattr(key, "action", "") in self._grey_actions, "-disabled")
