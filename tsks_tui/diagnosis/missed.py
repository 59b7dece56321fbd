"""Slots that a task is owed and does not get, because a run stands in their way."""

from datetime import datetime, timedelta

from tsks_tui.diagnosis.reasons import reason
from tsks_tui.diagnosis.verdicts import Code, Finding, Severity, Status, Step
from tsks_tui.display import words

MISSED_GRACE = timedelta(minutes=5)


def is_missing_slots(status: Status, now: datetime) -> bool:
    task = status.task
    return bool(task.open_run and task.next_run and now - task.next_run > MISSED_GRACE)


def missed(status: Status, now: datetime) -> Finding | None:
    task = status.task
    if status.predecessor and (status.late or 0) > MISSED_GRACE.total_seconds():
        waited = words.duration(status.late or 0)
        cause = f"{task.name} has not started for {waited}: it is {reason(status, now)}."
        advice, step = "", Step.KILL_BLOCKER
    elif task.next_run and is_missing_slots(status, now):
        cause = (
            f"{task.name} has run {words.duration(status.elapsed or 0)}, and so has missed its "
            f"slots since {words.moment(task.next_run, now)}."
        )
        advice, step = "Give it a longer interval.", Step.KILL
    # It stays through the next run, or a task that always overruns would look well in between.
    elif (
        (loss := task.loss)
        and task.next_run
        and ((task.open_run.start if task.open_run else now) - loss.since > MISSED_GRACE)
    ):
        slots = words.count(loss.slots, "slot")
        cause = f"The last run of {task.name} took so long that it missed {slots}."
        advice, step = "Make it quicker, or give it a longer interval.", Step.HISTORY
    else:
        return None
    since = min(task.next_run or now, task.loss.since if task.loss else now) + MISSED_GRACE
    return Finding(
        Code.MISSED, Severity.WARNING, cause, advice, task_id=task.id, step=step, since=since
    )
