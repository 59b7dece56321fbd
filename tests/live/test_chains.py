"""Followers, retries and exclusive groups keep the scheduler's promises."""

from datetime import timedelta
from itertools import count

import pyodbc
import pytest

from tests.live import LATER, TASKS, await_outcomes, column, command, outcomes, source_for
from tests.live.clock import at
from tests.rig.database import execute
from tests.support import until
from tsks_tui.diagnosis import diagnose
from tsks_tui.diagnosis.reasons import reason
from tsks_tui.domain.fields import Change, Definition
from tsks_tui.sources.protocol import RunQuery

NO = "Error 8134: no"
UNSCHEDULED = {"interval": None, "interval_type_chk": None, "start_date": at("2020-01-01")}
RUNS = "tsks.tskrn_task_run"


def every(minutes):
    return {"interval_type_chk": "N", "interval": minutes, "start_date": at("2030-01-01 00:00")}


def causes(db, task_id):
    """The task of each run that this one has followed."""
    query = (
        f"SELECT c.tsksx_id FROM {RUNS} AS r JOIN {RUNS} AS c ON c.tskrn_id = r.tskrn_cause_run_id "
    )
    return [n for (n,) in db.run(query + "WHERE r.tsksx_id = ? ORDER BY r.tskrn_id", task_id)]


def codes(source):
    return {(found.code, found.task_id) for found in diagnose(source.poll()).findings}


def test_a_follower_runs_for_its_outcome_while_it_is_on_and_within_its_dates(stage):
    db = stage.db
    db.add_task(1, **every(10))
    assert stage.tick() == [1]
    for task_id, outcome in enumerate((None, "failed", "any"), 2):
        db.add_task(task_id, after_id=1, after_outcome=outcome, **UNSCHEDULED)
    db.add_task(5, after_id=1, active=0, **UNSCHEDULED)
    dates = {"start_date": at("2030-01-01 00:15"), "end_date": at("2030-01-01 00:25")}
    db.add_task(6, after_id=1, after_outcome="any", **UNSCHEDULED | dates)
    assert stage.tick() == []
    assert (stage.advance(600).tick(), stage.tick(), stage.tick()) == ([1], [2, 4], [])
    assert (stage.advance(600).tick(error=NO), stage.tick()) == ([1], [3, 4, 6])
    db.edit(1, force_start=1)
    assert stage.advance(400).tick() == [1]
    db.edit(5, active=1)
    assert (stage.tick(), stage.tick()) == ([2, 4], [])
    assert db.run("SELECT 1 FROM tsks.tsksk_skipped_slots") == []


def test_each_run_to_follow_is_followed_or_on_record(stage):
    db, source = stage.db, source_for(stage.db)
    db.add_task(1, **every(4))
    db.add_task(2, after_id=1, repeatable_on_error=0, **UNSCHEDULED)

    def lead(times=1):
        for _ in range(times):
            assert 1 in stage.advance(240).start()
            stage.finish(1)

    assert stage.tick() == [1] and stage.start() == [2]
    lead(3)
    stage.start()
    assert codes(source) == {("missed", 2)}
    stage.finish(2)
    assert stage.tick(error=NO) == [2]
    lead(2)
    db.edit(2, force_start=1)
    assert stage.tick() == [2]
    for edit in ({"active": 0}, {"after_outcome": "any"}):
        lead()
        db.edit(2, **edit)
        db.edit(2, active=1)
        assert stage.tick() == []
    lead()
    db.edit(2, name="renamed", sql="PRINT 1")
    assert stage.tick() == [2]
    lead()
    db.run(f"DELETE FROM {TASKS} WHERE tsksx_id = 2")
    skipped = [skip[:2] for skip in stage.skips(2)]
    assert skipped == [("late", 2), ("halt", 2), ("off", 1), ("edit", 1), ("delete", 1)]
    assert len(causes(db, 2)) + sum(n for _, n in skipped) == len(outcomes(db, 1))
    assert all(skip.follows for skip in source.read_skips(RunQuery(9)))


def test_a_locked_follower_holds_up_only_itself_and_loses_nothing(stage):
    db, source = stage.db, source_for(stage.db)
    db.add_task(1, **every(60))
    db.add_task(2, after_id=1, **UNSCHEDULED)
    db.add_task(3, after_id=1, **UNSCHEDULED)
    person, _ = db.session()
    person.execute(f"BEGIN TRANSACTION; UPDATE {TASKS} SET tsksx_name = 'x' WHERE tsksx_id = 2")
    assert (stage.tick(), stage.tick()) == ([1], [3])
    assert stage.advance(50).tick() == stage.advance(50).tick() == []
    assert diagnose(source.poll()).status(2).state == "overdue"
    person.execute("ROLLBACK")
    assert (stage.tick(), stage.tick(), causes(db, 2)) == ([2], [], [1])


def test_the_alarm_runs_once_for_each_task_that_starts_failing(stage):
    db = stage.db
    db.add_task(1, **every(10))
    db.add_task(2, **every(10))
    db.add_task(9, after_outcome="failed", **UNSCHEDULED)
    assert stage.tick(error=NO) == [1, 2]
    assert [stage.tick(error=NO) for _ in range(3)] == [[9], [9], []]
    assert (stage.advance(600).tick(error=NO), stage.tick()) == ([1, 2], [])
    assert (stage.advance(600).tick(), stage.advance(600).start()) == ([1, 2], [1, 2])
    stage.finish(1)
    stage.lose_reader()
    assert (stage.tick(), stage.tick(), causes(db, 9)) == ([9], [], [1, 2, 2])

    for _ in range(2):
        stage.advance(40 * 86400).tick()
    assert db.run("SELECT 1 FROM tsks.tskon_failure_onset") == []


def test_only_the_last_attempt_counts_and_slots_in_between_are_on_record(stage):
    db, source = stage.db, source_for(stage.db)
    db.add_task(1, retries=2, retry_seconds=420, repeatable_on_error=0, **every(1))
    db.add_task(2, after_id=1, after_outcome="any", retries=1, **UNSCHEDULED)
    assert stage.tick(error=NO) == [1] and column(db, 1, "tsksx_execution_status") == "retrying"
    [preview] = source.preview(source.read_definitions([1])).values()
    assert (preview.retry_at, preview.slots[0]) == (at("2030-01-01 00:07"), at("2030-01-01 00:08"))
    for _ in range(6):
        assert stage.advance(60).tick() == [] and codes(source) == set()
    assert stage.advance(59).tick() == [] and codes(source) == {("missed", 1)}
    assert stage.advance(1).tick(error=NO) == [1]
    db.edit(1, force_start=1)
    assert stage.tick(error=NO) == [1] and column(db, 1, "tskst_failures_in_row") == 1
    assert stage.tick(error=NO) == stage.advance(60).tick() == [2]
    assert codes(source) == {("halted", 1)}
    assert stage.skips()[0] == ("retry", 7, "01-01 00:01")

    runs = source.read_runs(RunQuery(9))[::-1]
    assert [(run.cause, run.attempt, run.attempts) for run in runs] == [
        ("slot", 1, 3), ("retry", 2, 3), ("person", 3, 3), ("run", 1, 2), ("retry", 2, 2),
    ]  # fmt: skip
    assert {run.slot for run in runs[:3]} == {at("2030-01-01 00:00")}
    assert {run.cause_run_id for run in runs[3:]} == {runs[2].id}


def test_a_retry_is_withdrawn_by_switching_off_or_by_fewer_retries_and_the_failure_counts(stage):
    db = stage.db
    db.add_task(1, retries=3, **every(60))
    db.add_task(2, after_id=1, after_outcome="failed", **UNSCHEDULED)
    edits = ([{"active": 0}, {"active": 1}], [{"retries": 0}, {"retries": 3}], [{"active": 0}])
    for failures, steps in enumerate(edits, 1):
        assert stage.tick(error=NO) == [1]
        for step in steps:
            db.edit(1, **step)
        assert (stage.tick(), stage.advance(60).tick()) == ([2], [])
        assert column(db, 1, "tskst_failures_in_row") == failures
        assert column(db, 1, "tskst_recent_runs") == "f0 " * failures
        stage.advance(3540)
    db.edit(1, force_start=1)
    assert (stage.tick(error=NO), stage.tick(), stage.advance(60).tick()) == ([1], [2], [])


@pytest.mark.babelfish
def test_a_kill_is_not_retried_but_a_run_lost_in_a_restart_is(stage):
    db = stage.db
    restart = db.value("SELECT create_date FROM sys.databases WHERE name = 'tempdb'")
    stage.set_clock(restart.replace(microsecond=0) - timedelta(seconds=10), 0)
    db.add_task(1, retries=3, start_date=stage.now)
    assert stage.start() == [1]
    stage.lose_reader()
    assert (stage.advance(20).tick(), stage.advance(60).start()) == ([], [1])
    stage.lose_reader()
    assert stage.advance(20).tick() == stage.advance(60).tick() == []
    assert (outcomes(db, 1), column(db, 1, "tskst_failures_in_row")) == (["interrupted"] * 2, 1)


def test_a_clock_set_back_strands_neither_a_retry_nor_a_follower(stage):
    db = stage.db
    db.add_task(1, retries=1, **every(600))
    db.add_task(2, **every(600))
    db.add_task(3, after_id=2, **UNSCHEDULED)
    assert stage.start() == [1, 2]
    stage.finish(1, NO)
    stage.finish(2)
    db.run("EXEC tsks.sp_Recover")
    assert (stage.advance(-7200).tick(), stage.advance(60).tick()) == ([3], [1])


def test_a_group_serves_the_longest_waiting_and_outlasts_edits_deletes_and_kills(stage):
    db, source = stage.db, source_for(stage.db)
    for task_id, group in (
        (1, "Night  work"),
        (2, " NIGHT work"),
        (3, "night work"),
        (4, "other"),
        (5, None),
    ):
        start = {"start_date": stage.now + timedelta(seconds=20 if task_id == 2 else 0)}
        db.add_task(task_id, exclusive_group=group, **every(600) | start)
    assert stage.start() == [1, 4, 5]
    db.edit(1, exclusive_group="elsewhere")
    db.run(f"DELETE FROM {TASKS} WHERE tsksx_id = 1")
    assert stage.advance(30).start() == []
    assert "for the run of task 1 (deleted)" in reason(diagnose(source.poll()).status(3), stage.now)
    # Waiting for a group does not wake the scheduler every second.
    assert (
        db.value(
            "SELECT DATEDIFF(second, tskhb_seen_utc, tskhb_timer_utc) FROM tsks.tskhb_heartbeat"
        )
        == 5
    )

    db.edit(5, exclusive_group="night work")
    stage.finish(1)
    assert stage.start() == []
    stage.finish(5)
    assert stage.start() == [3]
    stage.lose_reader()
    assert (stage.tick(), stage.tick()) == ([2], [])


# Sequences outlast a rollback. When the countdown of its transactions ends, the victim ends itself.
KILL_SWITCH = """
CREATE SEQUENCE rig.victim_{db};
CREATE SEQUENCE rig.transaction_{db};
CREATE SEQUENCE rig.countdown_{db} MINVALUE -1000;
CREATE FUNCTION rig.kill_{db}() RETURNS bool LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF pg_backend_pid() = (SELECT last_value FROM rig.victim_{db})
        AND txid_current() <> (SELECT last_value FROM rig.transaction_{db}) THEN
        PERFORM setval('rig.transaction_{db}', txid_current());
        IF nextval('rig.countdown_{db}') = 0 THEN
            PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(9);
        END IF;
    END IF;
    RETURN true;
END $$"""


@pytest.mark.babelfish
def test_a_reader_killed_in_any_of_its_transactions_loses_and_doubles_nothing(stage):
    """Wherever else a KILL lands, it leaves what one of these does."""
    db = stage.db
    fails = "IF EXISTS (SELECT 1 FROM dbo.marks) SELECT 1 / 0"
    db.add_task(1, fails, retries=1, retry_seconds=1, exclusive_group="g", **LATER)
    db.add_task(2, after_id=1, after_outcome="any", exclusive_group="g", **UNSCHEDULED)
    db.add_task(3, after_outcome="failed", **UNSCHEDULED)
    db.pg(KILL_SWITCH.format(db=db.id))
    for table in ("tskst_task_state", "tskrn_task_run", "tskon_failure_onset"):
        number = db.value(f"SELECT OBJECT_ID('tsks.{table}')")
        [(name,)] = db.pg("SELECT %s::oid::regclass::text", number)
        db.pg(f"ALTER TABLE {name} ADD CHECK (rig.kill_{db.id}()) NOT VALID")

    def settle():
        while stage.advance(2).play():
            pass

    def runs_of(task_id):
        query = (
            f"SELECT tskrn_id, tskrn_cause_run_id FROM {RUNS} WHERE tskrn_id > ? AND tsksx_id = ?"
        )
        return dict(db.run(query, before, task_id))

    for transaction in count(1):
        db.run("DELETE FROM dbo.marks")
        db.edit(1, force_start=1)
        settle()
        before = db.value(f"SELECT MAX(tskrn_id) FROM {RUNS}")
        db.run("INSERT INTO dbo.marks VALUES (1, NULL)")
        db.edit(1, force_start=1)
        victim, spid = db.session()
        db.pg(f"SELECT setval('rig.victim_{db.id}', {spid})")
        db.pg(f"SELECT setval('rig.countdown_{db.id}', {-transaction})")
        try:
            for _ in range(2):
                stage.advance(2)
                execute(victim, "EXEC dbo.play")
            break
        except pyodbc.Error:
            until(lambda pid=spid: not db.pg("SELECT 1 FROM pg_locks WHERE pid = %s", pid))
        settle()

        last = max(runs_of(1))
        assert list(runs_of(2).values()) == [last], transaction
        assert list(runs_of(3).values()).count(last) == 1, transaction
    assert transaction == 15 and db.run("SELECT 1 FROM tsks.tsksk_skipped_slots") == []


def test_a_bulk_loaded_chain_is_planned(stage):
    db = stage.db
    db.run(f"ALTER TABLE {TASKS} DISABLE TRIGGER tr_tsksx_written")
    db.add_task(1, after_id=2, **UNSCHEDULED)
    db.add_task(2, cron="5 * * * *", **UNSCHEDULED)
    db.add_task(3, cron="nonsense", **UNSCHEDULED)
    db.run(f"ALTER TABLE {TASKS} ENABLE TRIGGER tr_tsksx_written")
    assert (stage.tick(), stage.advance(300).tick(), stage.tick()) == ([], [2], [1])
    assert "tsksx_cron of task 3 needs five fields" in db.value(
        "SELECT MAX(tsklg_message) FROM tsks.tsklg_task_scheduler_log WHERE tsklg_error = 1"
    )


def test_apply_writes_links_in_an_order_that_the_scheduler_accepts(idle_db):
    source, start = source_for(idle_db), at("2099-01-01")

    def chain(ids):
        links = zip(ids, (None, *ids), strict=False)
        return {
            n: Definition(n, "a", "PRINT 1", None, start, cron="0 0 * * *", after_id=leader)
            for n, leader in links
        }

    stored = {}
    for wanted in (chain(range(100, 0, -1)), chain([*range(200, 150, -1), 3, 4, 5]), {}):
        ids = sorted(stored | wanted)
        source.apply([Change(n, stored.get(n), wanted.get(n)) for n in ids])
        assert {task.id: task for task in source.read_definitions()} == wanted
        stored = wanted


def test_real_readers_run_a_chain_and_start_waits_for_the_last_attempt(db):
    flaky = (
        "INSERT INTO dbo.marks VALUES (1, NULL); "
        "IF (SELECT COUNT(*) FROM dbo.marks WHERE task = 1) <> 3 SELECT 1 / 0;"
    )
    db.add_task(1, flaky, retries=2, retry_seconds=1, **LATER)
    db.add_task(
        2, "INSERT INTO dbo.marks VALUES (2, @tsksx_cause_run_id)", after_id=1, **UNSCHEDULED
    )
    shown = command(db, "start", "1", "--wait", "--yes")
    assert "Started, attempt 2 of 3." in shown and shown.endswith("attempt 3 of 3.\n")
    await_outcomes(db, 2, "succeeded")
    assert db.value("SELECT note FROM dbo.marks WHERE task = 2") == "3"
    assert "failed after" in command(db, "start", "1", "--wait", "--yes", code=1)
    until(lambda: column(db, 1, "tskst_failures_in_row") == 1)
    assert outcomes(db, 1)[3:] == ["failed"] * 3 and len(outcomes(db, 2)) == 1
