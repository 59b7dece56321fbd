"""Cron, time zones, chains, retries, groups and limits, with no server."""

import io
import json
import random
import subprocess
import sys
from datetime import datetime, timedelta
from itertools import islice

import pytest

from tests.crons import MALFORMED, PUBLISHED, random_cron
from tests.support import ROOT, tsks_here
from tests.support.evidence import ago, reader, running, snapshot, task
from tests.support.tasks import NOW, database_with, through_a_file
from tsks_tui.actions.propose import propose
from tsks_tui.diagnosis import diagnose
from tsks_tui.diagnosis.order import under_leaders
from tsks_tui.diagnosis.reasons import reason
from tsks_tui.display import words
from tsks_tui.domain.cron import cron_fault
from tsks_tui.domain.errors import TsksError
from tsks_tui.domain.fields import Change, Definition
from tsks_tui.domain.records import Outcome, Retry, Run
from tsks_tui.domain.slots import coming_run, next_slot, slots_after
from tsks_tui.domain.zones import windows_zones, zone_rules
from tsks_tui.sources.demo.cast import Trouble
from tsks_tui.sources.demo.source import DemoSource
from tsks_tui.sources.protocol import RunQuery, Verb
from tsks_tui.sources.sqlserver import definitions
from tsks_tui.sources.sqlserver.layout import original_layout
from tsks_tui.taskfile.diff import plan_changes
from tsks_tui.taskfile.read import read_task, read_tasks

at = datetime.fromisoformat
WARSAW = "Central European Standard Time"
BARE = Definition(1, "a", "PRINT 1", start_date=at("2020-01-01"))
FORM = {"id": "1", "name": "a", "sql": "PRINT 1"}


def defined(seen, **fields):
    return seen._replace(definition=seen.definition._replace(**fields))


def follower(task_id, after_id, **fields):
    seen = task(task_id, next_run=None, **fields)
    return defined(seen, after_id=after_id, interval=None, interval_type=None)


def verdict(*tasks, **more):
    diagnosis = diagnose(snapshot(*tasks, **{"sessions": [reader()]} | more))
    last = diagnosis.statuses[-1]
    return last.state, reason(last, ago(0)), [finding.code for finding in diagnosis.findings]


@pytest.mark.parametrize(("cron", "after", "expected"), PUBLISHED)
def test_the_next_slot_of_a_cron(cron, after, expected):
    assert next_slot(BARE._replace(cron=cron), at(after)) == at(expected)


def test_a_zones_slots_are_on_the_servers_clock():
    def slots(cron, after, hours_ahead):
        plan = BARE._replace(cron=cron, time_zone=WARSAW.lower())
        found = slots_after(plan, at(after), timedelta(hours=hours_ahead))
        return [f"{slot:%d %H:%M}" for slot in islice(found, 3)]

    assert slots("0 8 * * *", "2027-03-26 12:00", 0) == ["27 07:00", "28 06:00", "29 06:00"]
    assert slots("30 2 * * *", "2027-03-26 12:00", -5) == ["26 20:30", "27 20:00", "28 19:30"]
    assert slots("*/30 * * * *", "2027-10-31 00:10", 0) == ["31 00:30", "31 02:00", "31 02:30"]
    assert slots("*/30 * * * *", "2027-10-31 01:10", 0) == ["31 02:00", "31 02:30", "31 03:00"]
    assert all(zone_rules(name) for name in windows_zones())


def test_the_timeline_has_a_retry_and_then_the_slots_in_their_own_phase():
    waiting = task(next_run=ago(-400), retry=Retry(ago(-400), ago(-7)))
    assert coming_run(waiting, ago(0), timedelta()) == ago(-400)
    assert coming_run(waiting, ago(-400), timedelta()) == ago(-607)
    assert coming_run(follower(2, 1), ago(0), timedelta()) is None


@pytest.mark.parametrize(
    ("fields", "short", "long"),
    [
        ({"cron": "0 16 lw * *"}, "cron", "at 16:00 on the last weekday of every month"),
        ({"cron": "0 8 * * *;0 9 * * *"}, "cron", "at 08:00 every day, and at 09:00 every day"),
        ({"cron": "0 8 * * *", "time_zone": "UTC"}, "cron", "at 08:00 every day (UTC)"),
        ({"cron": "x"}, "cron", "no valid cron"),
        ({"after_id": 7}, "after", "after task 7 succeeds"),
        ({"after_outcome": " Failed"}, "fail", "when any other task starts failing"),
        (
            {"interval": 2, "interval_type": "H", "after_id": 7, "after_outcome": "any"},
            "2h",
            "every 2 hours, and after task 7 ends",
        ),
    ],
)
def test_a_schedule_in_words(fields, short, long):
    plan = BARE._replace(**fields)
    assert (words.short_schedule(plan), words.schedule(plan)) == (short, long)


def test_every_cron_that_is_accepted_has_words():
    chance = random.Random(3)
    for cron in (random_cron(chance) for _ in range(300)):
        assert (words.schedule(BARE._replace(cron=cron)) == "no valid cron") == bool(
            cron_fault(cron)
        )


@pytest.mark.parametrize(
    ("typed", "field", "fault"),
    [
        *(({"cron": cron}, "cron", why) for cron, why in MALFORMED.items()),
        ({"cron": "* * * * *", "interval": "5"}, "cron", "takes the place of an interval"),
        ({"cron": "* * * * *", "repeatable": False}, "cron", "repeatable"),
        ({"after_id": "2", "time_zone": "europe/warsaw"}, "time_zone", f"write {WARSAW}"),
        ({"after_id": "2", "time_zone": "Mars"}, "time_zone", "sys.time_zone_info"),
        ({"after_id": "9"}, "after_id", "names no task"),
        ({"after_id": "3"}, "after_id", "circle"),
        ({"after_outcome": "any"}, "after_id", "is missing"),
        ({"after_id": "2", "after_outcome": "ok"}, "after_outcome", "succeeded, failed, any"),
        ({"after_id": "2", "retries": "-1"}, "retries", "from 0 to 1,000"),
        ({"after_id": "2", "retry_seconds": "0"}, "retry_seconds", "from 1 to 86,400"),
        ({"after_id": "2", "max_seconds": "ten"}, "max_seconds", "whole number"),
        ({"after_id": "2", "description": "x" * 1001}, "description", "longer than 1,000"),
    ],
)
def test_a_fault_is_given_for_its_field(typed, field, fault):
    stored = [BARE, BARE._replace(id=2), BARE._replace(id=3, after_id=1)]
    faults = read_task(FORM | typed, None, NOW, stored)
    assert list(faults) == [field] and fault in faults[field]


def test_a_form_may_leave_its_unit_set_and_spell_things_loosely():
    typed = {"interval_type": "H", "after_outcome": " FAILED ", "time_zone": f" {WARSAW.upper()}"}
    read = read_task(FORM | typed, None, NOW)
    assert (read.interval_type, read.after_outcome, read.time_zone) == (None, "failed", WARSAW)


def test_an_export_changes_nothing_however_the_table_spells_it():
    stored = [
        BARE._replace(cron=" 0 8  * * mon", time_zone="utc", description="D:\\temp\n'"),
        BARE._replace(id=2, after_id=1, after_outcome="Any ", time_zone="A zone of next year"),
    ]
    assert plan_changes(stored, through_a_file(stored)) == []


def test_a_file_may_not_break_a_chain():
    def file(*links):
        tables = (
            f'[[task]]\nid = {n}\nname = "a"\nsql = "x"\nafter_id = {to}\n' for n, to in links
        )
        return io.BytesIO("".join(tables).encode())

    with pytest.raises(TsksError, match=r"(?s)3 faults.*task 2 \(a\): after_id: makes a circle"):
        read_tasks(file((2, 3), (3, 2), (4, 3), (5, 9)), "file")
    with pytest.raises(TsksError, match="would delete task 1, which is the after_id of task 2"):
        plan_changes([BARE], read_tasks(file((2, 1)), "file", [BARE]), prune=True)


def test_an_original_installation_is_neither_asked_for_nor_given_the_added_fields():
    layout = original_layout("Shop")
    assert "tsksx_cron" not in definitions.reading(layout, None, "NOLOCK", 1).shown()
    with pytest.raises(TsksError, match="a has retries, which an original installation cannot"):
        list(definitions.writing([Change(1, None, BARE._replace(retries=0))], layout))


def test_followers_are_listed_under_their_leaders():
    links = ((1, 4), (2, None), (3, 1), (4, None), (5, 4), (6, 99), (7, 8), (8, 7))
    statuses = diagnose(snapshot(*(follower(*link) for link in links))).statuses
    assert [(status.task.id, depth) for status, depth in under_leaders(statuses)] == [
        (2, 0), (4, 0), (1, 1), (3, 2), (5, 1), (6, 0), (7, 0), (8, 1),
    ]  # fmt: skip


def test_a_follower_is_judged_by_what_it_is_owed():
    assert verdict(task(), follower(2, 1)) == ("scheduled", "after task 1 succeeds", [])
    off = task(active=False, next_run=None)
    assert verdict(off, follower(2, 1))[1] == "after task 1 succeeds; that task is switched off"
    later = defined(follower(2, 1), start_date=at("2099-01-01"))
    assert verdict(task(), later)[1] == "after task 1 succeeds, from 2099-01-01 00:00:00"
    assert verdict(task(), defined(follower(2, 1), end_date=ago(1)))[0] == "finished"
    assert verdict(task(), follower(2, 1, caused_at=ago(1))) == ("queued", "due now", [])
    assert verdict(task(), follower(2, 1, caused_at=ago(99)))[::2] == ("overdue", ["overdue"])
    paused = verdict(task(), follower(2, 1), broker={"paused": True})
    assert paused[1] == "will not start: the scheduler is paused"


def test_a_retry_is_judged_by_what_it_is_owed():
    def retried(seconds_ago):
        retry = Retry(ago(seconds_ago), ago(-900))
        return defined(task(next_run=retry.at, retry=retry, failed_attempts=2), retries=3)

    due = f"{ago(-30):%H:%M:%S}"
    assert verdict(retried(-30)) == ("scheduled", f"attempt 2 of 4, next at {due}", [])
    assert verdict(retried(99)) == ("overdue", "due 1m39s ago; attempt 3 of 4", ["overdue"])
    assert verdict(defined(running(failed_attempts=2), retries=3))[1] == "working; attempt 3 of 4"


def test_a_wait_for_a_group_is_named_and_counts_from_when_the_group_was_free():
    def waiter(seconds):
        return defined(task(2, next_run=ago(seconds), group_key="G"), exclusive_group="g")

    holder, said = running(group_key="G"), "waiting for the run of task 1, in the group g"
    assert verdict(holder, waiter(200)) == ("queued", said, [])
    assert verdict(holder, waiter(301)) == ("queued", said, ["missed"])
    for ended, state in ((2, "queued"), (99, "overdue")):
        done = task(group_key="G", last_run=Run(1, 1, ago(400), ago(ended), Outcome.SUCCEEDED))
        assert verdict(done, waiter(301))[0] == state

    diagnosis = diagnose(snapshot(holder, waiter(301), sessions=[reader()]))
    assert propose(diagnosis, diagnosis.status(2), Verb.KILL_BLOCKER).action.task == holder


def test_a_run_past_its_limit_is_critical_and_comes_with_the_description():
    def findings(seconds):
        seen = defined(running(seconds=seconds), max_seconds=600, description="Ask Ann.")
        found = diagnose(snapshot(seen, sessions=None)).findings
        return [(f.code, f.severity, f.description) for f in found if f.task_id]

    assert (findings(600), findings(601)) == ([], [("overrun", "critical", "Ask Ann.")])


def test_the_demo_plays_chains_retries_groups_and_the_alarm():
    clock = [at("2027-01-03 01:00")]
    source = DemoSource(clock=lambda: clock[0])
    (jobs := source._simulation.jobs).clear()
    with (ROOT / "examples/company.toml").open("rb") as file:
        source.apply([Change(t.id, None, t) for t in read_tasks(file, "example")])
    jobs[108].role = jobs[108].role._replace(trouble=Trouble.FAILS, error=(1, "no"))
    jobs[108].trouble_at = at("2027-01-03 03:10")
    jobs[109].role = jobs[109].role._replace(usual_seconds=1500)

    clock[0] = at("2027-01-03 03:11:30")
    assert reason(diagnose(source.poll()).status(108), clock[0]).startswith("attempt 2 of 4, next")
    clock[0] = at("2027-01-03 04:11")
    assert [f.code for f in diagnose(source.poll()).findings] == ["overrun", "missed", "failed"]
    clock[0] = at("2027-01-03 05:00")
    runs = [run for run in source.read_runs(RunQuery(999))[::-1] if run.task_id > 100]
    assert [(run.task_id, run.cause) for run in runs] == [
        (101, "slot"), (102, "run"), (103, "run"), (108, "slot"), *[(108, "retry")] * 3,
        (111, "run"), (109, "slot"), (110, "slot"),
    ]  # fmt: skip
    assert runs[-1].start == runs[-2].end
    assert words.note(runs[1]) == f"After run {runs[0].id} of Import orders."
    with pytest.raises(TsksError, match="after_id of task 102"):
        source.apply([Change(101, jobs[101].task.definition, None)])


def test_status_shows_a_chain_and_its_json_keeps_the_order_of_ids(monkeypatch):
    database_with(
        monkeypatch, BARE._replace(name="second", after_id=2), BARE._replace(id=2, cron="0 2 * * *")
    )
    lines = tsks_here("status").stdout.splitlines()
    assert [line.split()[:4] for line in lines[2:]] == [
        ["2", "a", "scheduled", "cron"],
        ["1", "->", "second", "scheduled"],
    ]
    tasks = json.loads(tsks_here("status", "--json").stdout)["tasks"]
    assert [(t["after_id"], t["schedule"]) for t in tasks] == [
        (2, "after task 2 succeeds"),
        (None, "at 02:00 every day"),
    ]


def test_a_verdict_does_not_load_cronsim():
    code = (
        "import sys, tsks_tui.cli.check, tsks_tui.cli.status, tsks_tui.sources.sqlserver.source;"
        "sys.exit('cronsim' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
