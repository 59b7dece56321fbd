"""Which task follows which."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from tsks_tui.domain.fields import Definition

Item = TypeVar("Item")


def leaders_first(
    items: Sequence[Item], definition_of: Callable[[Item], Definition]
) -> list[tuple[Item, int]]:
    """Each follower straight under its leader, with its depth. Otherwise the order is kept."""
    tasks = [definition_of(item) for item in items]
    if all(task.after_id is None for task in tasks):
        return [(item, 0) for item in items]

    ids, followers, tops = {task.id for task in tasks}, defaultdict(list), []
    for place, task in enumerate(tasks):
        if task.after_id in ids:
            followers[task.after_id].append(place)
        else:
            tops.append(place)
    depths: dict[int, int] = {}
    # After the tops, only the members of a circle are left, which a bulk load can make.
    for top in (*tops, *range(len(tasks))):
        waiting = [(top, 0)]
        while waiting:
            place, depth = waiting.pop()
            if place not in depths:
                depths[place] = depth
                waiting += [(below, depth + 1) for below in reversed(followers[tasks[place].id])]
    return [(items[place], depth) for place, depth in depths.items()]


def link_faults(tasks: Iterable[Definition]) -> dict[int, str]:
    """What the scheduler would have against each after_id, if these were all its tasks."""
    leaders = {task.id: task.after_id for task in tasks}
    faults, walked = {}, set()
    for task_id, leader in leaders.items():
        if leader is not None and leader not in leaders:
            faults[task_id] = f"names no task: there is none with id {leader}"
        path, at = [], task_id if leader is not None else None
        while at is not None and at not in walked:
            walked.add(at)
            path.append(at)
            at = leaders.get(at)
        for member in path[path.index(at) :] if at in path else ():
            faults[member] = "makes a circle, in which the task would follow itself"
    return faults
