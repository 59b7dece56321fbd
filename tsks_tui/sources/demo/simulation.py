"""Plays the demo's tasks forward to any moment."""

import random
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count, takewhile
from typing import TypeVar

from tsks_tui.domain.fields import Definition
from tsks_tui.domain.records import (
    Failure,
    LogEntry,
    Loss,
    Outcome,
    Run,
    Sample,
    Session,
    Skip,
    SkipReason,
    Task,
)
from tsks_tui.domain.slots import UNIT_SECONDS, first_slot, next_slot, slots_after
from tsks_tui.sources.demo.cast import BLOCKER_STATEMENT, ROLES, Role, Trouble

_READER_SPIDS = (14, 77, 40, 48, 23, 61, 35, 82)
_BLOCKER_SPID = 57
_LOG_BYTES_PER_SECOND = 410_000
_KEPT = 20_000
Record = TypeVar("Record", LogEntry, Run, Skip)
_NEVER = datetime.max


@dataclass
class Job:
    task: Task
    role: Role
    trouble_at: datetime | None = None
    trouble: Trouble | None = None
    session: Session | None = None
    ends_at: datetime = _NEVER
    killed_at: datetime | None = None
    last_slot: datetime | None = None
    recent: deque[Sample] = field(default_factory=lambda: deque(maxlen=24))

    @property
    def next_event(self) -> datetime:
        if self.task.open_run:
            return self.ends_at
        return self.task.forced_at or self.task.next_run or _NEVER


class Simulation:
    def __init__(self, now: datetime) -> None:
        self.now = now = now.replace(microsecond=0)
        self.runs: deque[Run] = deque(maxlen=_KEPT)
        self.skips: deque[Skip] = deque(maxlen=_KEPT)
        self.log: deque[LogEntry] = deque(maxlen=_KEPT)
        self.newest_run_id = 0
        self.paused = False
        self._line_ids, self._skip_ids = count(1), count(1)
        self._random = random.Random(7)
        self.jobs = {task_id: _cast(task_id, role, now) for task_id, role in enumerate(ROLES, 1)}
        idle_since = now - timedelta(seconds=402)
        self.blocker: Session | None = Session(
            _BLOCKER_SPID, now - timedelta(hours=2), "SHOP\\backoffice", "DESK-12", "Orders.exe",
            idle_since, idle_since=idle_since, log_bytes=1240, statement=BLOCKER_STATEMENT,
        )  # fmt: skip
        self.advance(now)
        for job in self.jobs.values():
            if job.trouble is Trouble.ROLLING_BACK:
                self.kill(job, now - timedelta(seconds=95))
            if not job.role.active:
                self.define(job.task.definition._replace(active=False))

    def advance(self, now: datetime) -> None:
        moving = [job for job in self.jobs.values() if job.task.open_run or not self.paused]
        while job := min(moving, key=lambda job: job.next_event, default=None):
            if job.next_event > now:
                break
            if job.task.open_run:
                self._finish(job, job.task.open_run)
            elif self.paused:
                moving.remove(job)
            else:
                self._start(job, job.next_event)
        self.now = max(self.now, now)

    def set_paused(self, paused: bool) -> None:
        """After a pause, a task runs once for all the slots that fell due in it."""
        self.paused = paused
        for job in () if paused else self.jobs.values():
            if not job.task.open_run and job.next_event <= self.now:
                self._skip(job.task, job.task.next_run or self.now, self.now, SkipReason.PAUSE)
                self._start(job, self.now)

    def _skip(self, task: Task, after: datetime, until: datetime, why: SkipReason) -> Loss | None:
        slots = slots_after(task.definition, after) if task.active else iter(())
        if not (lost := list(takewhile(lambda slot: slot <= until, slots))):
            return None
        range_ = (lost[0], lost[-1], len(lost), why, self.newest_run_id)
        self.skips.append(Skip(next(self._skip_ids), task.id, *range_))
        return Loss(lost[0], len(lost))

    def plan(self, definition: Definition) -> Task:
        """The task as it would be, once it is added or changed."""
        start, job = definition.start_date or self.now, self.jobs.get(definition.id)
        task = job.task if job else Task(definition.id, definition, False)
        last_slot = definition.done or (job.last_slot if job else None)
        done = start if not definition.repeatable and last_slot and last_slot >= start else None
        definition = definition._replace(start_date=start, done=done)
        halted = task.halted and task.active
        slot = next_slot if last_slot and last_slot >= start else first_slot
        forced = task.force_start and (definition.active or not task.active)
        return task._replace(
            definition=definition, active=definition.active, halted=halted,
            force_start=forced, forced_at=task.forced_at if forced else None,
            next_run=slot(definition, self.now) if definition.active and not halted else None,
        )  # fmt: skip

    def define(self, definition: Definition) -> None:
        task, role = (
            self.plan(definition),
            Role(definition.name, 1, "H", 3, definition.sql, definition.sql),
        )
        job = self.jobs.setdefault(task.id, Job(task, role))
        job.task, job.last_slot = task, task.definition.done or job.last_slot

    def delete(self, task_id: int) -> None:
        name = self.jobs.pop(task_id).task.name

        def retire(records: deque[Record]) -> deque[Record]:
            is_own = (r.task_id == task_id and r.former_name is None for r in records)
            kept = (
                r._replace(former_name=name) if own else r
                for r, own in zip(records, is_own, strict=True)
            )
            return deque(kept, maxlen=_KEPT)

        self.runs, self.skips, self.log = retire(self.runs), retire(self.skips), retire(self.log)

    def kill(self, job: Job, at: datetime) -> None:
        assert job.task.open_run
        undo = (at - job.task.open_run.start) * (0 if job.trouble is Trouble.BLOCKED else 0.6)
        job.killed_at, job.ends_at = at, at + undo

    def kill_blocker(self) -> None:
        self.blocker = None
        for job in self.jobs.values():
            if job.trouble is Trouble.BLOCKED:
                job.trouble, job.ends_at = None, self.now + timedelta(seconds=8)

    def sessions(self) -> dict[int, Session]:
        sessions = [self._session(job) for job in self.jobs.values()]
        return {session.spid: session for session in (*sessions, self.blocker) if session}

    def _session(self, job: Job) -> Session | None:
        if not (job.session and job.task.open_run):
            return None
        elapsed = ((job.killed_at or self.now) - job.task.open_run.start).total_seconds()
        if job.trouble is Trouble.BLOCKED:
            return job.session._replace(
                wait_type="LCK_M_U", blocked_by=_BLOCKER_SPID, blocked_ms=int(elapsed * 1000)
            )
        session = job.session._replace(log_bytes=int(elapsed * _LOG_BYTES_PER_SECOND))
        if job.killed_at:
            undone = (self.now - job.killed_at) / (job.ends_at - job.killed_at)
            return session._replace(command="KILLED/ROLLBACK", percent_complete=100 * undone)
        return session

    def _write(self, at: datetime, job: Job, message: str, error: bool = False) -> int:
        self.log.append(LogEntry(next(self._line_ids), at, job.task.id, error, message))
        return self.log[-1].id

    def _start(self, job: Job, at: datetime) -> None:
        task = job.task
        forced_by = "demo" if task.forced_at else None
        line_id = self._write(at, job, "Started, forced by demo." if forced_by else "Started.")
        self.newest_run_id += 1
        run = Run(
            self.newest_run_id, task.id, at, slot=None if forced_by else at,
            forced_by=forced_by, log_after_id=line_id - 1,
        )  # fmt: skip
        busy = {other.session.spid for other in self.jobs.values() if other.session}
        spid = next((spid for spid in _READER_SPIDS if spid not in busy), 100 + task.id)
        job.session = Session(
            spid, at, "sa", transaction_since=at, is_reader=True, command="UPDATE",
            wait_type=self._random.choice(("PAGEIOLATCH_SH", "WRITELOG", None)),
            statement=job.role.statement,
        )  # fmt: skip
        job.last_slot = run.slot or job.last_slot
        job.trouble = job.role.trouble if at == job.trouble_at else None
        seconds = job.role.usual_seconds * self._random.lognormvariate(0, 0.25)
        lasting = job.trouble in (Trouble.BLOCKED, Trouble.SLOW, Trouble.ROLLING_BACK)
        job.ends_at = _NEVER if lasting else at + timedelta(seconds=seconds)
        job.task = task._replace(
            open_run=run, alive=True, spid=spid, last_start=at,
            force_start=False, forced_at=None, halted=False,
            next_run=next_slot(task.definition, at) if task.active else None,
        )  # fmt: skip
        job.task = job.task._replace(definition=self.plan(task.definition).definition)

    def _finish(self, job: Job, run: Run) -> None:
        task, at = job.task, job.ends_at
        seconds = (at - run.start).total_seconds()
        outcome, number, error = Outcome.SUCCEEDED, None, None
        if job.killed_at:
            outcome, error = Outcome.INTERRUPTED, "Interrupted: the session was killed."
        elif job.trouble is Trouble.FAILS:
            number, text = job.role.error
            outcome, error = Outcome.FAILED, f"Error {number} {text}"
        line_id = self._write(
            at, job, error or f"Finished in {seconds * 1000:.0f} ms.", bool(error)
        )
        run = run._replace(
            end=at, outcome=outcome, error_number=number, error=error, log_through_id=line_id
        )
        self.runs.append(run)
        job.recent.appendleft(Sample(seconds, not error))
        job.session = job.trouble = job.killed_at = None
        loss = self._skip(task, run.start, at, SkipReason.RUN)
        halted = bool(error) and not task.definition.repeatable_on_error
        job.task = task._replace(
            open_run=None, alive=None, spid=None, last_run=run, last_success=not error,
            last_failure=Failure(at, number, error) if error else task.last_failure,
            failures_in_row=task.failures_in_row + 1 if error else 0,
            loss=loss,
            recent=tuple(job.recent), halted=halted, forced_at=at if task.force_start else None,
            next_run=next_slot(task.definition, at) if task.active and not halted else None,
        )  # fmt: skip


def _cast(task_id: int, role: Role, now: datetime) -> Job:
    latest = now - timedelta(seconds=role.ago)
    if role.unit == "M":
        start = latest.replace(year=latest.year - 1, day=min(latest.day, 28))
    else:
        step = UNIT_SECONDS[role.unit] * role.interval
        start = latest - timedelta(seconds=step * max(24, 3600 // step))
    definition = Definition(
        task_id, role.name, role.sql, role.parameters, start,
        repeatable_on_error=role.repeatable_on_error,
        interval_type=role.unit, interval=role.interval,
    )  # fmt: skip
    return Job(Task(task_id, definition, True, next_run=start), role, trouble_at=latest)
