"""Which slots the soak's tasks were owed, worked out apart from the scheduler.

Every task counts seconds from START. Around an edit it is not known which side a slot fell on, so
only the slots between two edits are required.
"""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime
from itertools import pairwise

START = datetime(2020, 1, 1)
RUNS, SKIPS = "tsks.tskrn_task_run", "tsks.tsksk_skipped_slots"
NEWEST = f"SELECT (SELECT COALESCE(MAX(tskrn_id), 0) FROM {RUNS} WITH (NOLOCK)), "
NEWEST += f"(SELECT COALESCE(MAX(tsksk_id), 0) FROM {SKIPS} WITH (NOLOCK))"


def seconds(at):
    return (at - START).total_seconds()


class Ledger:
    def __init__(self, db):
        self.db, self.latest = db, 0
        # By task: the newest run and skip when its present life began, and since when it is owed.
        self._born, self._owed = {}, {}
        self._stretches = defaultdict(list)
        self._lives = []

    def now(self):
        """Also notes how far the clock has ever come, since slots before that are not repeated."""
        now = seconds(
            self.db.value("DECLARE @t datetime2(3); EXEC tsks.sp_ReadClock @t OUTPUT; SELECT @t")
        )
        self.latest = max(self.latest, now)
        return now

    def owe(self, task_id, interval):
        self.now()
        self._owed[task_id] = (self.latest + 0.1, interval)

    def stop_owing(self, task_id):
        if owed := self._owed.pop(task_id, None):
            self._stretches[task_id].append((*owed, self.now()))

    def postpone(self, task_id, slot):
        """The clock is set far back, so the slots from this one on lie ahead again."""
        stretches = self._stretches[task_id]
        stretches[:] = [
            (since, step, min(until, seconds(slot))) for since, step, until in stretches
        ]

    def begin_life(self, task_id, newest):
        """A life ends when the task is deleted, or the clock is set far back."""
        self._born[task_id] = newest

    def end_life(self, task_id, newest):
        self._lives.append(
            (task_id, self._born.pop(task_id), newest, self._stretches.pop(task_id, []))
        )

    def audit(self):
        """Once all lives have ended: slots with no record, and with two or a wrong count."""
        runs, skips = defaultdict(list), defaultdict(list)
        query = f"SELECT tsksx_id, tskrn_id, tskrn_slot_utc FROM {RUNS} "
        query += "WHERE tskrn_slot_utc IS NOT NULL AND tskrn_attempt = 1"
        for task_id, run_id, slot in self.db.run(query):
            runs[task_id].append((run_id, seconds(slot), seconds(slot), 1))
        query = (
            f"SELECT tsksx_id, tsksk_id, tsksk_first_utc, tsksk_last_utc, tsksk_slots FROM {SKIPS}"
        )
        for task_id, skip_id, first, last, slots in self.db.run(query):
            skips[task_id].append((skip_id, seconds(first), seconds(last), slots))

        unaccounted, miscounted, self.owed = [], [], 0
        for task_id, born, died, stretches in self._lives:
            ranges = sorted(
                record[1:]
                for records, after, through in zip((runs, skips), born, died, strict=True)
                for record in records[task_id]
                if after < record[0] <= through
            )
            miscounted += [(task_id, b) for a, b in pairwise(ranges) if b[0] <= a[1]]
            firsts = [first for first, *_ in ranges]
            for since, interval, until in stretches:
                for slot in range(int(since // interval + 1) * interval, int(until), interval):
                    self.owed += 1
                    index = bisect_right(firsts, slot) - 1
                    if index < 0 or ranges[index][1] < slot:
                        unaccounted.append((task_id, slot))
                miscounted += [
                    (task_id, first)
                    for first, last, slots in ranges
                    if since < first and last < until and slots != (last - first) / interval + 1
                ]
        return unaccounted, miscounted
