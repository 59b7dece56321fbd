"""How late tasks start, and what the scheduler spends on a run."""

import time
from collections import defaultdict
from contextlib import closing
from datetime import datetime, timedelta

from benchmarks import print_table
from benchmarks.workload import add_tasks
from tests.live.clock import WAKE, Stage
from tests.rig.database import Database
from tests.support import until
from tsks_tui.domain.run_statistics import percentile

BUSY, RUNS = 50, 1500
WATCHED, IDLE = 120, 300
DENSEST, SPARSEST = "* * * * *", "0 0 29 2 *"
COUNT = "SELECT COUNT(*) FROM tsks.tskrn_task_run"


def measure(db, tasks):
    for offset in range(5):
        ids = range(offset, BUSY, 5)
        add_tasks(
            db, ids, start=datetime(2020, 1, 1) + timedelta(seconds=offset), unit="S", every=5
        )
    add_tasks(db, range(BUSY, tasks))
    if db.is_babelfish:
        db.pg("ANALYZE")
    db.activate(readers=8, ramp=5)
    # Past the start, when readers are new and slots are owed.
    until(lambda: time.sleep(1) or db.value(COUNT) > 300, seconds=300)
    first = db.value(COUNT)
    time.sleep(60)
    slots = "SELECT tskrn_slot_utc, tskrn_start_utc FROM tsks.tskrn_task_run WHERE tskrn_id > ?"
    late = [(start - slot).total_seconds() for slot, start in db.run(slots, first)]

    # One reader with a backlog of empty tasks spends all its time on the scheduler's own work.
    db.run("EXEC tsks.sp_PauseScheduler 1; EXEC tsks.sp_BrokerSetReaders 1")
    time.sleep(7)
    first = db.value(COUNT)
    db.run("EXEC tsks.sp_PauseScheduler 0")
    while db.value(COUNT) < first + RUNS:
        db.run(
            f"UPDATE tsks.tsksx_task_scheduler SET tsksx_force_start = 1 WHERE tsksx_id < {BUSY}"
        )
        time.sleep(0.1)
    starts = "SELECT tskrn_start_utc FROM tsks.tskrn_task_run WHERE tskrn_id > ? ORDER BY tskrn_id"
    times = [start for (start,) in db.run(starts, first)]
    batches = [(b - a).total_seconds() * 100 for a, b in zip(times, times[10:], strict=False)]
    return len(late), percentile(late, 0.5), percentile(late, 0.99), percentile(batches, 0.5)


def beside_bad_neighbours(db):
    """The share of its slots that a one-second task keeps, and its lateness p99."""
    every_second = {"interval_type_chk": "S", "interval": 1}
    db.activate(readers=8, ramp=5)
    db.add_task(0, **every_second)
    for task_id in range(1, 11):
        db.add_task(task_id, "SELECT 1 / 0", **every_second)
    db.add_task(11, db.sleep_sql(WATCHED + 120))
    # Until the long run is open and a second reader has started and parsed its code.
    beside = "SELECT COUNT(*) FROM tsks.tskrn_task_run WHERE tsksx_id = 0 AND tskrn_id > "
    beside += "(SELECT MIN(tskrn_id) FROM tsks.tskrn_task_run WHERE tsksx_id = 11)"
    until(lambda: time.sleep(1) or db.value(beside) > 3)
    began = db.value("SELECT SYSUTCDATETIME()")
    time.sleep(WATCHED + 3)
    runs = db.run(
        "SELECT tskrn_slot_utc, tskrn_start_utc FROM tsks.tskrn_task_run WHERE tsksx_id = 0"
    )
    ended = began + timedelta(seconds=WATCHED)
    late = [(start - slot).total_seconds() for slot, start in runs if began < slot <= ended]
    return len(late) / WATCHED, percentile(late, 0.99)


def planning(db):
    """Milliseconds inside the server to read a cron once, and to plan one slot with it."""

    def each(statement, cron):
        batch = (
            "DECLARE @cron nvarchar(200) = ?, @n int = 0, @slot datetime2(0); "
            "DECLARE @calendar varchar(1720) = tsks.fn_CronCalendar(@cron); "
            f"WHILE @n < 200 BEGIN {statement}; SET @n += 1; END"
        )
        times = []
        for _ in range(6):
            began = time.perf_counter()
            db.run(batch, cron)
            times.append((time.perf_counter() - began) * 1000 / 200)
        return f"{percentile(times[1:], 0.5):.2f}"

    plan = "SET @slot = tsks.fn_PlanSlot(1, {}, '20200101', NULL, "
    plan += "'20280229', '20280229', 0, @calendar)"
    yield "an interval", "", each(plan.format("'N', 1"), None)
    for cron in (DENSEST, SPARSEST):
        read = each("SET @calendar = tsks.fn_CronCalendar(@cron)", cron)
        yield cron, read, each(plan.format("NULL, NULL"), cron)


def cost_by_kind(db):
    """Median milliseconds per run, for one reader with slots due. The kinds take turns."""
    stage, costs = Stage(db, offset=0), defaultdict(list)
    calendar = {"interval": None, "interval_type_chk": None}
    kinds = {
        "an interval": {"interval_type_chk": "N", "interval": 1},
        DENSEST: calendar | {"cron": DENSEST},
        SPARSEST: calendar | {"cron": SPARSEST},
        f"{DENSEST}, in a zone": calendar | {"cron": DENSEST, "time_zone": "Tokyo Standard Time"},
        "an interval, in a group": {
            "interval_type_chk": "N",
            "interval": 1,
            "exclusive_group": "g",
        },
        "a chain": calendar,
    }
    for turn in range(6):
        for number, (kind, columns) in enumerate(kinds.items()):
            slot = datetime(2032 + 4 * turn, 2, 29)
            stage.set_clock(slot - timedelta(seconds=1))
            for task_id in range(BUSY):
                own = columns
                if kind == "a chain":
                    own = columns | {"after_id": task_id - 1} if task_id else kinds["an interval"]
                db.add_task(task_id, name=f"{turn} {number}", start_date="2020-01-01", **own)
            stage.set_clock(slot).db.run(WAKE)
            began = time.perf_counter()
            assert len(stage.play()) == BUSY
            costs[kind].append((time.perf_counter() - began) * 1000 / BUSY)
            db.run("DELETE FROM tsks.tsksx_task_scheduler")
    # The first turn includes Babelfish's parsing.
    medians = {kind: percentile(times[1:], 0.5) for kind, times in costs.items()}
    return [
        (kind, f"{ms:.1f}", f"{ms / medians['an interval']:.2f}") for kind, ms in medians.items()
    ]


def run_calendars(server):
    with closing(Database(server)) as db:
        head = ("Schedule", "Cost per run, ms", "Times an interval's")
        print_table(f"Kinds of task on {db.engine}", head, cost_by_kind(db))
        head = ("Schedule", "Reading it, once per edit, ms", "Planning a slot, ms")
        print_table("Planning", head, list(planning(db)))


def idle_commits_per_hour(db):
    """The commit records in PostgreSQL's own log."""
    db.add_task(1, start_date="2099-01-01")
    db.activate(readers=8, ramp=5)
    time.sleep(45)
    with db.server.superuser("postgres") as pg:
        pg.execute("CREATE EXTENSION pg_walinspect")
        time.sleep(1)
        [before] = pg.execute("SELECT pg_current_wal_flush_lsn()::text").fetchone()
        readers = db.activation.started
        time.sleep(IDLE)
        [commits] = pg.execute(
            "SELECT count FROM pg_get_wal_stats(%s::pg_lsn, pg_current_wal_flush_lsn(), true) "
            "WHERE \"resource_manager/record_type\" = 'Transaction/COMMIT'",
            [before],
        ).fetchone()
    # The rig notes each reader's start and end in a transaction of its own.
    commits -= 2 * (db.activation.started - readers)
    return commits * 3600 / IDLE


def run(server):
    rows = []
    for tasks in (BUSY, 5000):
        with closing(Database(server).install()) as db:
            runs, median, p99, cost = measure(db, tasks)
        rows.append((f"{tasks:,}", runs, f"{median:.3f}", f"{p99:.3f}", f"{cost:.1f}"))
    head = ("Tasks", "Runs timed", "Lateness median, s", "Lateness p99, s", "Cost per run, ms")
    print_table(f"The scheduler on {db.engine}", head, rows)

    with closing(Database(server).install()) as db:
        kept, p99 = beside_bad_neighbours(db)
    head = ("Slots kept", "Lateness p99, s")
    title = "A one-second task beside ten failing ones and a long run"
    print_table(title, head, [(f"{kept:.1%}", f"{p99:.3f}")])


def run_idle(server):
    server.without_autovacuum()
    with closing(Database(server).install()) as db:
        print_table(
            "An idle scheduler", ("Commits per hour",), [(f"{idle_commits_per_hour(db):.0f}",)]
        )
