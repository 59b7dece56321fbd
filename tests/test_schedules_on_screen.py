"""Calendars, chains, retries and groups in the monitor, simulated."""

import re
from datetime import datetime

from tests.support import ROOT
from tests.support.evidence import ORIGINAL, Fixed, ago, reader, running, snapshot, task
from tests.support.screen import NOW, Screen
from tests.test_form import fill
from tsks_tui.domain.fields import Change
from tsks_tui.domain.records import Retry
from tsks_tui.taskfile.read import read_tasks


def having(polled, **fields):
    return polled._replace(definition=polled.definition._replace(**fields))


def company(size):
    screen = Screen(size=size)
    with (ROOT / "examples/company.toml").open("rb") as file:
        wanted = read_tasks(file, "example", now=NOW)
    gone = [Change(old.id, old, None) for old in screen.source.read_definitions()]
    screen.source.apply([*gone, *(Change(new.id, None, new) for new in reversed(wanted))])
    return screen.poll()


def test_schedules_are_said_in_words_and_followers_stand_under_their_leaders():
    screen = company((170, 40))
    assert re.search("Import orders .* -> Recalculate margins .* --> Daily report", screen.text)
    screen.shows("at 02:00 every day", "after Import orders succeeds", "any other task starts")
    screen.select("rebuild").press("enter").shows("Cron 0 4 * * SUN", "About Owner: the DBA")
    screen.shows("Group orders table", "Limit 10m00s")
    screen.select("supplier").press("enter").shows("up to 4 attempts, 1m00s apart; then it goes on")


def test_a_follower_with_a_finding_goes_to_the_top():
    follower = having(task(3, halted=True, next_run=None), after_id=2)
    assert "›task 3 halted" in Screen(Fixed(snapshot(task(1), task(2), follower))).text


def test_a_retry_and_a_wait_for_the_group_are_said():
    at = datetime(2027, 1, 12, 9, 42)
    flaky = having(task(1, failed_attempts=2, retry=Retry(at), next_run=at), retries=3)
    holder = running(2, name="Rebuild", group_key="X")
    waiter = having(task(3, next_run=ago(5), group_key="X"), exclusive_group="x")
    source = Fixed(snapshot(flaky, holder, waiter, sessions=[reader()]))
    screen = Screen(source).shows("2 of 4 failed", "for Rebuild", "attempt 2 of 4, next at 09:42")
    screen.press("G").shows("waiting for the run of Rebuild, in the group x")


def test_the_timeline_draws_the_real_coming_slots():
    screen = company((130, 24)).select("stock").press("5", *["left"] * 6).shows("cell is 1h00m")
    lane = next(row for row in screen.rows if "›Stock sync" in row)
    # The rest of Tuesday's working day, its night, and Wednesday's morning.
    assert re.search("·{11} {11}·+$", lane) and lane.count("·") == 15


def test_the_form_takes_a_cron_a_zone_and_a_leader():
    screen = fill(Screen().press("n"), name="Shop", sql="SELECT 1;", cron="0 25 * * *")
    screen.shows("has a bad hour field, 25").click("time zone, retries")
    fill(screen, cron="0 8 * * MON#1", time_zone="Europe/Warsaw").shows("write Central European")
    fill(screen, time_zone="").shows("first Monday", "2027-02-01 08:00:00")
    fill(screen, cron="", after_id="99").shows("names no task")
    fill(screen, after_id="3").shows("after Sync stock succeeds").press("ctrl+s", "y")
    added = screen.source.read_definitions()[-1]
    assert (added.after_id, added.interval, added.interval_type, added.cron) == (3, *[None] * 3)
    screen.poll().press("e").shows("After task 3")


def test_a_new_follower_does_not_keep_the_suggested_interval():
    screen = fill(Screen(size=(130, 30)).press("n"), after_id="3")
    screen.shows("Runs after Sync stock succeeds;")


def test_the_form_offers_an_original_installation_only_what_it_can_keep():
    screen = Screen(Fixed(snapshot(task(), installation=ORIGINAL)), size=(130, 30)).press("n")
    assert "Cron" not in fill(screen, name="x").text and "Retries" not in screen.shows("Until").text
