"""The keys and the states."""

from tsks_tui.diagnosis.verdicts import State
from tsks_tui.display import styles
from tsks_tui.ui.commands import HELP
from tsks_tui.ui.context import Context
from tsks_tui.ui.text.lines import BLANK, Line, line, paragraph, rule, wrap
from tsks_tui.ui.views.base import Page

_TERM_WIDTH = 14
_MOUSE = {
    "Click": "Select a row, a tab or a key in the footer. With Ctrl, mark a task.",
    "Double click": "Open the row.",
    "Shift-drag": "Select text, in most terminals.",
}
STATES = {
    State.RUNNING: "A session is executing it.",
    State.BLOCKED: "Its session waits for another session's lock.",
    State.ROLLING_BACK: "It was killed, and its work is being undone.",
    State.QUEUED: "It is due, and waits for a reader, its group or the end of a pause.",
    State.SCHEDULED: "It waits for its next slot, a retry, or the task that it follows.",
    State.OVERDUE: "It is late, and not for want of a reader.",
    State.ORPHANED: "It is marked running, but has no session.",
    State.NO_TIMER: "An original scheduler has no timer for it.",
    State.HALTED: "It failed, and is set not to go on after a failure.",
    State.FINISHED: "It has no slot left.",
    State.INACTIVE: "It is switched off.",
    State.UNKNOWN: "The evidence cannot be seen; the reason says why.",
}


class HelpPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "Help", self._lines)

    def _lines(self, width: int) -> list[Line]:
        def entry(term: str, text: str, style: str = "bold") -> list[Line]:
            return [
                line(width, (f" {'' if index else term}".ljust(_TERM_WIDTH), style), (part, ""))
                for index, part in enumerate(wrap(text, width - _TERM_WIDTH))
            ]

        lines: list[Line] = []
        for group, commands in HELP.items():
            lines += [BLANK, rule(width, group)] if lines else paragraph(f"{group}:", width, "dim")
            for command in commands:
                text = f"{command.title}: {command.help}." if command.help else f"{command.title}."
                lines += entry("  ".join(self.context.keys.all(command.name)), text)
        lines += [BLANK, rule(width, "Mouse")]
        lines += [part for term, text in _MOUSE.items() for part in entry(term, text)]
        lines += [BLANK, rule(width, "States")]
        lines += [part for s, text in STATES.items() for part in entry(s, text, styles.STATE[s])]
        return lines
