"""A line of the log, in the log's view and under the tasks."""

from collections.abc import Mapping
from datetime import date
from functools import lru_cache

from tsks_tui.display import words
from tsks_tui.domain.records import LogEntry
from tsks_tui.ui.text.lines import Line, fit, line


def log_row(
    entry: LogEntry, times: int, names: Mapping[int | None, str], today: date, width: int
) -> Line:
    name = words.task_label(names, entry.task_id, entry.former_name)
    return _row(entry, times, name, today, width)


@lru_cache(maxsize=256)
def _row(entry: LogEntry, times: int, name: str, today: date, width: int) -> Line:
    at = entry.at
    when = "" if at is None else f"{at:%H:%M:%S}" if at.date() == today else words.stamp(at)
    return line(
        width,
        (f" {when} ", "dim"),
        (f"{fit(name, min(24, width // 4))} ", ""),
        ("ERROR " if entry.error else "", "bold red"),
        (f"{times}× " if times > 1 else "", "bold"),
        (entry.message, "red" if entry.error else ""),
    )
