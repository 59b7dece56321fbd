"""Cron and time zones in the scheduler's planner, against cronsim and the IANA rules."""

import random
from collections import Counter
from datetime import datetime, timedelta
from itertools import islice, pairwise, takewhile

import pyodbc
import pytest
from cronsim import CronSim, CronSimError

from tests.crons import MALFORMED, PUBLISHED, mangled_cron, random_cron
from tests.live import TASKS, await_outcomes, column, source_for
from tests.live.clock import at
from tsks_tui.domain.cron import cron_fault
from tsks_tui.domain.fields import Change, Definition
from tsks_tui.domain.slots import coming_run, first_slot, slots_after

NO_INTERVAL = {"interval": None, "interval_type_chk": None}
LONG_AGO = NO_INTERVAL | {"start_date": at("2020-01-01")}
WARSAW = "Central European Standard Time"
PLAN = "tsks.fn_PlanSlot(1, NULL, NULL, '19990101', NULL, NULL, at, 0, calendar)"


def load_cases(db, cases):
    """Each is a text, a moment and a later one."""
    db.run(
        "DROP TABLE IF EXISTS dbo.cases; CREATE TABLE dbo.cases (n int, cron nvarchar(200), "
        "at datetime2(3), until datetime2(0), calendar varchar(1720))"
    )
    for n, case in enumerate(cases):
        db.run("INSERT INTO dbo.cases VALUES (?, ?, ?, ?, NULL)", n, *case)
    db.run("UPDATE dbo.cases SET calendar = tsks.fn_CronCalendar(cron)")


def by_cronsim(cron, moment, reverse=False):
    """None if any of its expressions never fires."""
    try:
        slots = [next(CronSim(part, moment, reverse)) for part in cron.split(";")]
    except (CronSimError, StopIteration):
        return None
    return max(slots) if reverse else min(slots)


def test_the_planner_agrees_with_cronsim_whichever_day_starts_the_week(idle_db):
    chance, db, cases = random.Random(14), idle_db, []
    for _ in range(5000):
        cron = random_cron(chance)
        moment = datetime(2024, 1, 1) + timedelta(milliseconds=chance.randrange(25 * 10**11))
        if chance.random() < 0.3 and (slot := by_cronsim(cron, moment)):
            moment = slot + timedelta(milliseconds=chance.choice((-1, 0, 1)))
        cases.append((cron, moment, moment))
    expected = [by_cronsim(cron, moment) for cron, moment, _ in cases]
    assert 0 < expected.count(None) < 200
    load_cases(db, cases)
    for first_day in (1, 7):
        db.run(f"SET DATEFIRST {first_day}")
        assert db.value("SELECT @@DATEFIRST") == first_day
        planned = db.run(f"SELECT {PLAN} FROM dbo.cases ORDER BY n")
        rows = zip(cases, planned, expected, strict=True)
        assert [row for row in rows if row[1] != (row[2],)][:5] == []


def test_skipped_slots_are_found_and_counted_as_cronsim_would(idle_db):
    chance, cases, expected = random.Random(2), [], []
    while len(cases) < 150:
        cron = random_cron(chance)
        if first := by_cronsim(
            cron, datetime(2027, 1, 1) + timedelta(hours=chance.randrange(9000))
        ):
            until = first + timedelta(seconds=chance.choice((0, 50, 9000, 10**5, 10**6, 4 * 10**6)))
            slots = {first}
            for part in cron.split(";"):
                slots.update(takewhile(until.__ge__, CronSim(part, first)))
            cases.append((cron, first, until))
            expected.append((max(slots), len(slots)))
    load_cases(idle_db, cases)
    last = "tsks.fn_CronSeek(calendar, until, -1)"
    query = f"SELECT {last}, tsks.fn_CronCount(calendar, at, {last}) FROM dbo.cases ORDER BY n"
    assert idle_db.run(query) == expected


def test_a_file_and_the_scheduler_refuse_the_same_texts_in_the_same_words(idle_db):
    chance = random.Random(5)
    texts = [
        *(text for text in MALFORMED if text.isascii()),
        *(mangled_cron(chance) for _ in range(700)),
    ]
    load_cases(idle_db, [(text, at("2027-01-01"), at("2027-01-01")) for text in texts])
    answers = idle_db.run("SELECT calendar FROM dbo.cases ORDER BY n")
    faults = [answer[1:] if answer[0] == "!" else None for (answer,) in answers]
    assert [(t, f) for t, f in zip(texts, faults, strict=True) if f != cron_fault(t)] == []
    assert 100 < faults.count(None) < 600


def test_the_published_cases_and_the_dates_that_bound_them(stage):
    db = stage.db
    for task_id, (cron, asked, expected) in enumerate(PUBLISHED):
        stage.set_clock(asked)
        db.add_task(task_id, cron=cron, **LONG_AGO)
        assert column(db, task_id, "tskst_next_slot") == at(expected), cron

    stage.set_clock("2027-01-01 00:00")
    for task_id, (start, end, expected) in enumerate(
        [
            ("2027-03-01 08:00:00", None, "2027-03-01 08:00"),
            ("2027-03-01 08:00:01", None, "2027-03-02 08:00"),
            ("2027-03-01 09:00", "2027-03-02 08:00", "2027-03-02 08:00"),
            ("2027-03-01 09:00", "2027-03-02 07:59:59", None),
            ("9999-12-31 23:59:59", None, None),
        ],
        100,
    ):
        dates = {"start_date": at(start), "end_date": end and at(end)}
        db.add_task(task_id, cron="0 8 * * *", **NO_INTERVAL | dates)
        assert column(db, task_id, "tskst_next_slot") == (expected and at(expected)), start


def test_bad_values_are_refused_by_column(stage):
    db = stage.db
    db.add_task(1)
    db.add_task(2, after_id=1, **LONG_AGO)
    for columns, named in [
        *((LONG_AGO | {"cron": cron}, f"tsksx_cron of task 3 .*{why}")
          for cron, why in MALFORMED.items()),
        ({"cron": "* * * * *"}, "tsksx_cron_must"),
        (NO_INTERVAL | {"cron": "* * * * *", "repeatable": 0}, "tsksx_cron_must"),
        (NO_INTERVAL, "tsksx_interval_must"),
        ({"time_zone": "Europe/Warsaw"}, "tsksx_time_zone of task 3 is not a name"),
        ({"time_zone": ""}, "tsksx_time_zone of task 3"),
        ({"after_id": 9}, "tsksx_after_id of task 3 names no task"),
        ({"after_id": 3}, "tsksx_after_id of task 3 makes a circle"),
        ({"after_id": 1, "repeatable": 0}, "tsksx_after_id_or_outcome_must"),
        ({"after_id": 1, "after_outcome": "ok"}, "tsksx_after_outcome_must"),
        ({"after_outcome": "any"}, "tsksx_after_outcome_must"),
        ({"retries": -1}, "tsksx_retries_must"),
        ({"retry_seconds": 0}, "tsksx_retry_seconds_must"),
        ({"max_seconds": 0}, "tsksx_max_seconds_must"),
    ]:  # fmt: skip
        with pytest.raises(pyodbc.Error, match=named):
            db.add_task(3, **columns)
    with pytest.raises(pyodbc.Error, match="tsksx_after_id of task 1 makes a circle"):
        db.edit(1, after_id=2)
    with pytest.raises(pyodbc.Error, match="Task 1 cannot be deleted.*tsksx_after_id of task 2"):
        db.run(f"DELETE FROM {TASKS} WHERE tsksx_id = 1")
    assert db.run(f"SELECT tsksx_id, tsksx_after_id FROM {TASKS} ORDER BY 1") == [(1, None), (2, 1)]

    db.add_task(
        3, after_id=2, after_outcome=" Failed ", time_zone=f" {WARSAW.lower()}".replace(" ", "  ")
    )
    assert (column(db, 3, "tskst_after_outcome"), column(db, 3, "tskst_zone")) == ("F", WARSAW)
    db.run(f"DELETE FROM {TASKS}")
    assert db.run("SELECT 1 FROM tsks.tskst_task_state") == []


def test_a_server_without_time_zones_installs_and_refuses_them_in_a_sentence(empty_db):
    db = empty_db.install(lambda batch: batch.replace("N'sys.time_zone_info'", "N'sys.absent'"))
    db.add_task(1, cron="0 8 * * *", **LONG_AGO)
    assert column(db, 1, "tskst_next_slot").hour == 8
    with pytest.raises(pyodbc.Error, match="tsksx_time_zone of task 1 needs SQL Server 2016"):
        db.edit(1, time_zone="UTC")


def test_each_cron_slot_runs_or_is_on_record(stage):
    db = stage.db
    stage.set_clock("2030-01-04 16:55")
    db.add_task(1, cron="*/20 9-17 * * MON-FRI; 0 12,18 * * *", repeatable_on_error=0, **LONG_AGO)
    assert stage.set_clock("2030-01-04 17:00").start() == [1]
    stage.set_clock("2030-01-04 17:45").finish(1)
    assert stage.tick("2030-01-07 09:30", error="Error 8134: no") == [1]
    assert stage.tick("2030-01-07 10:05") == stage.tick("2030-01-07 10:25") == []
    db.edit(1, force_start=1)
    assert stage.tick() == [1]
    stage.set_clock("2030-01-07 10:45")
    db.edit(1, cron="*/20 9-17 * * mon-fri ;0 12,18 * * *", name="renamed")
    assert column(db, 1, "tskst_next_slot") == at("2030-01-07 10:40")
    db.edit(1, cron="0 * * * *")
    assert column(db, 1, "tskst_next_slot") == at("2030-01-07 11:00")
    assert stage.skips() == [
        ("run", 2, "01-04 17:20"),
        ("downtime", 6, "01-05 12:00"),
        ("halt", 3, "01-07 09:40"),
        ("edit", 1, "01-07 10:40"),
    ]


@pytest.mark.parametrize("zone", [None, WARSAW])
def test_a_skipped_time_runs_once_after_the_jump_and_a_repeated_time_once(stage, zone):
    """The same whether it is the server's clock that changes, or only the zone's."""
    db = stage.db
    for change, before, after, wanted in [
        ("2027-03-28 01:00", 1, 2, {1: [-60, -30, 0, 30, 60, 90], 2: [0]}),
        ("2027-10-31 01:00", 2, 1, {1: [-60, -30, 60, 90], 2: [-30]}),
    ]:
        ran = {1: [], 2: [], 3: []}
        for minutes in range(-70, 100, 10):
            offset = 0 if zone else before if minutes < 0 else after
            local = at(change) + timedelta(hours=offset, minutes=minutes)
            stage.set_clock(local, offset)
            if minutes == -70:
                db.run(f"DELETE FROM {TASKS}")
                db.add_task(1, cron="*/30 * * * *", time_zone=zone, **LONG_AGO)
                db.add_task(2, cron="30 2 * * *", time_zone=zone, **LONG_AGO)
                db.add_task(
                    3,
                    time_zone=zone,
                    start_date=at("2020-01-01"),
                    interval_type_chk="N",
                    interval=30,
                )
            # A scheduler that is up has looked at the clock within the last half minute.
            db.run("UPDATE tsks.tskhb_heartbeat SET tskhb_timer_utc = NULL")
            for task_id in stage.tick():
                ran[task_id].append(minutes)
        assert ran == wanted | {3: [-60, -30, 0, 30, 60, 90]}
        assert db.run("SELECT tsksk_reason FROM tsks.tsksk_skipped_slots") == []
        db.run(f"DELETE FROM {TASKS}")


def test_a_task_in_a_zone_with_no_start_date_starts_now(db):
    for task_id, zone in enumerate(("Pacific Standard Time", "Tokyo Standard Time")):
        db.add_task(task_id, time_zone=zone)
        await_outcomes(db, task_id, "succeeded")
        assert column(db, task_id, "tsksx_start_date") == column(db, task_id, "tskst_last_slot")
    assert db.run("SELECT 1 FROM tsks.tskft_former_task") == []


def test_previews_the_poll_and_the_timeline_give_the_moments_at_which_tasks_run(stage):
    chance, db, source, seen = random.Random(8), stage.db, source_for(stage.db), Counter()
    zones = (
        WARSAW,
        "Eastern Standard Time",
        "AUS Eastern Standard Time",
        "India Standard Time",
        None,
    )
    for change in (
        "2027-03-13",
        "2027-03-27",
        "2027-04-02",
        "2027-10-02",
        "2027-10-30",
        "2027-11-06",
    ):
        stage.set_clock(
            at(change) + timedelta(minutes=chance.randrange(900)), chance.choice((0, -5, 9))
        )
        now, offset, tasks = stage.now, timedelta(hours=stage.offset), []
        for task_id in range(15):
            start = at(change) + timedelta(
                days=chance.choice((-400, 0, 1)), minutes=30 * chance.randrange(8)
            )
            task = Definition(task_id, change, "", start_date=start, time_zone=zones[task_id % 5])
            hours = chance.choice(("2", "1,3", "*/8", "2,14"))
            if chance.random() < 0.5:
                task = task._replace(cron=f"{chance.choice((0, 30))} {hours} * * *")
            else:
                unit, interval = chance.choice((("D", 1), ("H", 12), ("N", 720), ("M", 1)))
                task = task._replace(interval_type=unit, interval=interval)
            tasks.append(task)
        previews = source.preview(tasks)
        source.apply([Change(task.id, None, task) for task in tasks])
        polled, end = source.poll().tasks, now + timedelta(days=3)
        ran = stage.play_until(str(end))
        db.run(f"DELETE FROM {TASKS}")

        for task in polled:
            drawn, after = [], now - timedelta(minutes=2)
            while (after := coming_run(task, after, offset)) <= end:
                drawn.append(after)
            assert drawn == ran[task.id], task.definition
            assert list(previews[task.id].slots[: len(drawn)]) == drawn[:3], task.definition
            if task.definition.interval_type != "N":
                first = first_slot(task.definition, now, offset)
                planned = (first, *islice(slots_after(task.definition, first, offset), 2))
                assert planned == previews[task.id].slots, task.definition
            seen[len({b - a for a, b in pairwise(drawn)}) > 1, bool(task.definition.cron)] += 1
    assert len(seen) == 4, seen
