"""The order in which tasks are listed."""

from collections.abc import Sequence
from operator import attrgetter

from tsks_tui.diagnosis.verdicts import Status
from tsks_tui.domain.chains import leaders_first


def under_leaders(statuses: Sequence[Status]) -> list[tuple[Status, int]]:
    """Each status with its depth: 0, or one more than that of its leader, which it comes under.

    The given order holds otherwise. A follower whose leader is not among them has depth 0.
    """
    return leaders_first(statuses, attrgetter("task.definition"))
