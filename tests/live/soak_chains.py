"""The soak's chains, retries and exclusive groups, and their audit."""

from collections import Counter, defaultdict
from itertools import pairwise, zip_longest
from typing import NamedTuple

from tests.live.ledger import RUNS, SKIPS, START

LEADER, SLOW_FOLLOWER, ALARM = 1000, 1001, 1005
# Each follower's leader and outcome. These tasks are never switched off, so all is owed.
LINKS = {
    SLOW_FOLLOWER: (LEADER, "any"),
    1002: (LEADER, "succeeded"),
    1003: (LEADER, "failed"),
    1004: (1002, "any"),
    ALARM: (None, "failed"),
}
# Fails twice, which counts; then once, which its retry mends; then succeeds again.
FLAKY = "IF (SELECT COUNT(*) FROM dbo.visits WHERE task = @tsksx_id AND leaving = 0) "
FLAKY += "% 5 < 3 SELECT 1 / 0;"
RETRIED = {"retries": 1, "retry_seconds": 1}


class Run(NamedTuple):
    id: int
    task: int
    outcome: str
    attempt: int
    attempts: int
    cause: int | None
    log_after: int
    log_through: int | None


def group_of(task_id):
    return f"group {task_id % 3}" if task_id % 10 in (3, 4) else None


def add_chains(db, enter, leave):
    start = {"start_date": f"{START}"}
    db.add_task(LEADER, enter + FLAKY + leave, interval_type_chk="S", **start | RETRIED)
    for task_id, (leader, outcome) in LINKS.items():
        db.add_task(
            task_id, enter + FLAKY * (task_id == 1002) + leave,
            interval=None, interval_type_chk=None,
            after_id=leader, after_outcome=outcome, exclusive_group=group_of(task_id),
            **start | RETRIED,
        )  # fmt: skip


class ChainAudit:
    """Begins once the scheduler is at rest, and ends once every task has been switched off."""

    def __init__(self, db):
        self.db, self.counts = db, Counter()
        db.run("EXEC tsks.sp_Recover")
        query = (
            "SELECT tskrn_id, tsksx_id, tskrn_outcome, tskrn_attempt, tskrn_attempts, "
            f"tskrn_cause_run_id, tskrn_log_after_id, tskrn_log_through_id FROM {RUNS} ORDER BY 1"
        )
        self.runs = [Run(*row) for row in db.run(query)]
        self.of_task = defaultdict(list)
        for run in self.runs:
            self.of_task[run.task].append(run)
        self.onsets = db.run("SELECT tskrn_id, tsksx_id FROM tsks.tskon_failure_onset")

    def _last_attempts(self, task_id):
        runs = self.of_task[task_id]
        return [run for run in runs if run.outcome != "failed" or run.attempt == run.attempts]

    def _owed(self, task_id):
        leader, outcome = LINKS[task_id]
        if leader is None:
            return {run_id for run_id, other in self.onsets if other != task_id}
        return {
            run.id
            for run in self._last_attempts(leader)
            if outcome in ("any", "succeeded" if run.outcome == "succeeded" else "failed")
        }

    def faults(self, visits):
        found = defaultdict(list)
        self._check_followers(found)
        self._check_retries(found)
        self._check_groups(found, visits)
        return found

    def _check_followers(self, found):
        query = f"SELECT tsksx_id, SUM(tsksk_slots) FROM {SKIPS} WHERE tsksk_follows = 1"
        skipped = dict(self.db.run(f"{query} GROUP BY tsksx_id"))
        for task_id in LINKS:
            owed = self._owed(task_id)
            followed = [r.cause for r in self.of_task[task_id] if r.cause and r.attempt == 1]
            surplus = len(followed) + skipped.get(task_id, 0) - len(owed)
            if surplus > 0 or len(set(followed) & owed) < len(followed):
                found["follower doubled"].append(task_id)
            if surplus < 0:
                found["follower lost"].append(task_id)
            self.counts["runs followed"] += len(followed)
            self.counts["follow-ups skipped"] += skipped.get(task_id, 0)

        for task_id in (LEADER, *LINKS):
            began = {
                run.id
                for before, run in pairwise([None, *self._last_attempts(task_id)])
                if run.outcome != "succeeded" and (not before or before.outcome == "succeeded")
            }
            on_record = [run_id for run_id, other in self.onsets if other == task_id]
            if sorted(began) != sorted(on_record):
                found["onset lost or doubled"].append(task_id)

    def _check_retries(self, found):
        for task_id in (LEADER, *LINKS):
            runs, last = self.of_task[task_id], set(self._last_attempts(task_id))
            for run, after in zip_longest(runs, runs[1:]):
                if after and after.attempt != (1 if run in last else run.attempt + 1):
                    found["retry lost or doubled"].append(run.id)
        self.counts["retries"] = sum(run.attempt > 1 for run in self.runs)

    def _check_groups(self, found, visits):
        latest, inside = {}, {}
        for run in self.runs:
            if group := group_of(run.task):
                before = latest.get(group)
                if before and (before.log_through is None or run.log_after < before.log_through):
                    found["group overlap"].append(run.id)
                latest[group] = run
                self.counts["runs in groups"] += 1
        for task_id, _, run_id, leaving in visits:
            if group := group_of(task_id):
                if leaving and inside.get(group) != run_id:
                    found["group overlap"].append(run_id)
                inside[group] = run_id
