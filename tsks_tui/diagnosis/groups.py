"""Who has each exclusive group, and since when it has been free."""

from datetime import datetime
from functools import cached_property

from tsks_tui.domain.records import Snapshot, Task


class Groups:
    """Looks only when it is asked, so a scheduler with no group pays nothing."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def holders(self) -> dict[str, Task]:
        return {
            key: task
            for task in (*self._snapshot.tasks, *self._snapshot.displaced)
            if task.open_run
            for key in (task.group_key, task.open_run.group_key)
            if key
        }

    @cached_property
    def freed_at(self) -> dict[str, datetime]:
        now = self._snapshot.taken_at
        ends = sorted(
            (task.last_run.end, task.group_key)
            for task in self._snapshot.tasks
            if task.group_key and task.last_run and task.last_run.end and task.last_run.end <= now
        )
        return {key: end for end, key in ends}
