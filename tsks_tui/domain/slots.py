"""Slots, for the demo and the timeline. The scheduler's own are worked out in T-SQL.

Times given and returned are on the server's clock, which is `utc_offset` ahead of UTC.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from tsks_tui.domain.cron import next_cron_slot
from tsks_tui.domain.fields import Definition
from tsks_tui.domain.records import Task
from tsks_tui.domain.zones import to_server, to_zone, zone_rules

UNIT_SECONDS = {"S": 1, "N": 60, "H": 3600, "D": 86400, "W": 604800}
# Fifty years of each unit, as the task table's constraint has it.
MAX_INTERVAL = {"S": 1576800000, "N": 26280000, "H": 438000, "D": 18250, "W": 2607, "M": 600}
_UTC = timedelta()


def next_slot(task: Definition, after: datetime, utc_offset: timedelta = _UTC) -> datetime | None:
    try:
        if not (zone := zone_rules(task.time_zone)) or _counts_elapsed_time(task):
            return _next_slot(on_servers_clock(task, utc_offset), after)
        wall = to_zone(after, zone, utc_offset)
        # While the zone's clock repeats an hour, the slots ahead of it have been already.
        while slot := _next_slot(task, wall):
            if (at := to_server(slot, zone, utc_offset)) > after:
                return at
            wall = slot
        return None
    except (OverflowError, ValueError):
        return None  # Past the year 9999.


def _counts_elapsed_time(task: Definition) -> bool:
    return task.repeatable and (task.interval_type or "").upper() in ("S", "N")


def on_servers_clock(task: Definition, utc_offset: timedelta) -> Definition:
    """With its dates moved out of its time zone."""
    if not (zone := zone_rules(task.time_zone)):
        return task
    start, end = (at and to_server(at, zone, utc_offset) for at in (task.start_date, task.end_date))
    return task._replace(start_date=start, end_date=end, time_zone=None)


def _next_slot(task: Definition, after: datetime) -> datetime | None:
    """On the task's own clock."""
    start, unit = task.start_date, (task.interval_type or "").upper()
    if task.cron is not None:
        before_start = start - timedelta(seconds=1) if start else after
        slot = next_cron_slot(task.cron, max(after, before_start))
    elif task.follows and not task.interval:
        return None
    elif start is None or start > after:
        return start
    elif not task.repeatable or not task.interval or task.interval < 0 or unit not in MAX_INTERVAL:
        return None
    elif unit == "M":
        from dateutil.relativedelta import relativedelta

        months = (after.year - start.year) * 12 + after.month - start.month
        months -= months % task.interval
        if (slot := start + relativedelta(months=months)) <= after:
            slot = start + relativedelta(months=months + task.interval)
    else:
        step = timedelta(seconds=UNIT_SECONDS[unit] * task.interval)
        slot = start + ((after - start) // step + 1) * step
    return None if slot and task.end_date and slot > task.end_date else slot


def slots_after(
    task: Definition, after: datetime, utc_offset: timedelta = _UTC
) -> Iterator[datetime]:
    while slot := next_slot(task, after, utc_offset):
        yield slot
        after = slot


def first_slot(task: Definition, now: datetime, utc_offset: timedelta = _UTC) -> datetime | None:
    """For a task that has not run: a one-off is owed, and the last minute counts as now."""
    if (start := on_servers_clock(task, utc_offset).start_date) is None:
        return now
    if not task.repeatable or start >= now - timedelta(minutes=1):
        return next_slot(task, start - timedelta(microseconds=1), utc_offset)
    return next_slot(task, now, utc_offset)


def coming_run(task: Task, after: datetime, utc_offset: timedelta) -> datetime | None:
    """The first time later than `after` at which a polled task is due by the clock."""
    if task.next_run is None or task.next_run > after:
        return task.next_run
    if (slot := task.retry.slot if task.retry else task.next_run) is None or slot > after:
        return slot
    plan = task.definition
    if _counts_elapsed_time(plan):
        # These have kept their pace across clock changes, so only the server knows their phase.
        plan = on_servers_clock(plan, utc_offset)._replace(start_date=slot)
    return next_slot(plan, after, utc_offset)
