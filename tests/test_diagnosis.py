"""From evidence made by hand to states, and to the words on the first screen."""

from datetime import timedelta

import pytest

from tests.support.evidence import ORIGINAL, Fixed, ago, reader, running, snapshot, task
from tests.support.screen import Screen
from tsks_tui.actions.perform import perform
from tsks_tui.diagnosis import diagnose
from tsks_tui.display import words
from tsks_tui.domain.errors import RefusedError
from tsks_tui.domain.records import Failure, Lock, Outcome, Run, Sample, Session, Timer
from tsks_tui.sources.protocol import Action, Receipt, Verb


def states(seen):
    return [str(status.state) for status in diagnose(seen).statuses]


def codes(seen):
    return [finding.code for finding in diagnose(seen).findings]


def first_screen(seen):
    return Screen(Fixed(seen))


@pytest.mark.parametrize(
    ("evidence", "state", "found"),
    [
        (task(), "scheduled", []),
        (task(next_run=ago(3)), "queued", []),
        (task(next_run=None, active=False, force_start=True, forced_at=ago(1)), "queued", []),
        (task(next_run=ago(90)), "overdue", ["overdue"]),
        (task(next_run=ago(90), last_run=Run(1, 1, ago(200), ago(1))), "queued", []),
        (task(next_run=None), "finished", []),
        (task(next_run=None, active=False, halted=True), "inactive", []),
        (task(next_run=None, halted=True), "halted", ["halted"]),
        (task(next_run=None, adopted=False), "unknown", ["not_planned"]),
        (running(alive=False, spid=None), "orphaned", ["orphaned"]),
        (running(alive=None, spid=None), "unknown", []),
        (running(spid=None), "running", []),
    ],
)
def test_states(evidence, state, found):
    assert (states(snapshot(evidence)), codes(snapshot(evidence))) == ([state], found)


def test_readers_on_both_sides_of_spid_50_all_show():
    spids = (14, 40, 48, 77)
    seen = snapshot(
        *(running(n, n) for n in spids), sessions=[reader(n, command=None) for n in spids]
    )
    rows = first_screen(seen).rows
    for spid in spids:
        assert any(
            f"task {spid} " in row and "running" in row and f"10s   {spid}" in row for row in rows
        )


def test_far_longer_than_usual_needs_history_and_a_real_difference():
    def slow(seconds, usual, samples=8):
        evidence = running(seconds=seconds, recent=(Sample(usual, True),) * samples)
        return codes(snapshot(evidence, sessions=[reader()])) == ["slow"]

    assert slow(200, 60) and slow(31, 0.2)
    assert not (slow(170, 60) or slow(5, 0.2) or slow(200, 60, samples=4))


def test_a_failure_stays_for_a_day():
    def after(hours):
        return snapshot(task(last_success=True, last_failure=Failure(ago(hours * 3600), 1, "Boom")))

    first_screen(after(6)).shows("task 1 failed at 03:41:07. It has succeeded since. Boom")
    assert codes(after(25)) == []


@pytest.mark.parametrize("halted", [False, True])
def test_error_916_comes_with_the_hint_about_signing(halted):
    failure = Failure(ago(5), 916, "Error 916: Jednostka nie może uzyskać dostępu do bazy Other.")
    seen = snapshot(task(halted=halted, next_run=None, last_failure=failure))
    first_screen(seen).shows("Error 916", "module signing")


def test_a_fault_of_the_scheduler_is_one_finding():
    seen = snapshot(
        *(task(n, next_run=ago(999)) for n in range(50)), broker={"queue_enabled": False}
    )
    assert codes(seen) == ["queue_off"]


def test_a_backlog_that_moves_is_queued_but_a_task_passed_over_is_overdue():
    served = task(3, last_run=Run(9, 3, ago(1), ago(1), Outcome.SUCCEEDED, slot=ago(200)))
    seen = snapshot(task(1, next_run=ago(100)), task(2, next_run=ago(300)), served)
    assert states(seen) == ["queued", "overdue", "scheduled"]


def test_a_chain_leads_to_its_head_and_a_task_knows_whom_it_blocks():
    sessions = [
        reader(14, blocked_by=60, blocked_ms=400_000),
        Session(60, ago(9), "bob", command="UPDATE", blocked_by=57),
        Session(
            57, ago(9), "ann", "PC-7", "SSMS", ago(70), idle_since=ago(65), statement="DELETE t"
        ),
        Session(90, ago(9), "web", command="SELECT", blocked_by=14),
    ]
    seen = snapshot(running(), sessions=sessions)
    screen = first_screen(seen).shows("CRIT", "Blocker 57 ann on PC-7 (SSMS)", "DELETE t")
    screen.shows("idle 1m05s, transaction open 1m10s", "Through 60", "Blocks 90 web")
    screen.press("b", "s").shows("Kill session 57", "@waiter int = 60")


def test_a_deadlock_and_a_blocker_that_is_no_session():
    circle = [reader(14, blocked_by=15), reader(15, blocked_by=14)]
    assert states(snapshot(running(), running(2, 15), sessions=circle)) == ["blocked"] * 2
    screen = first_screen(snapshot(running(), sessions=[reader(blocked_by=-2)]))
    screen.shows("orphaned distributed").press("b").shows("not blocked by any session")


def test_a_blocker_that_runs_a_task_is_killed_as_that_run():
    seen = snapshot(running(), running(2, 15), sessions=[reader(14, blocked_by=15), reader(15)])
    first_screen(seen).press("b", "s").shows("Kill task 2, which blocks", "@run_id bigint = 102")


def test_locks_held_in_passing_are_no_finding():
    passing = Session(14, ago(9), transaction_since=ago(0))
    assert (
        codes(
            snapshot(
                task(),
                sessions=[reader()],
                locks=(Lock(passing, 1, ago(0)), Lock(passing, None, ago(0))),
            )
        )
        == []
    )


def test_on_an_original_absence_needs_two_polls_and_no_stranger():
    def original(sessions=(), **fields):
        marked = task(stored_status="Running", next_run=None, timer=Timer.MISSING, **fields)
        return states(snapshot(marked, sessions=sessions, installation=ORIGINAL))

    assert original() == ["unknown"]
    assert original(unchanged_since=ago(1)) == ["orphaned"]
    assert original([reader(wait_type="BROKER_RECEIVE_WAITFOR")], unchanged_since=ago(1)) == [
        "orphaned"
    ]
    assert original([reader(14), reader(15)], unchanged_since=ago(1)) == ["unknown"]
    assert original(None, unchanged_since=ago(1)) == ["unknown"]


def test_how_sure_a_match_is_on_an_original():
    tasks = [task(1, sql="EXEC dbo.Load"), task(2, sql="EXEC dbo.LoadAll"), task(3, sql="DELETE t")]
    sessions = [reader(14, procedure="Load"), reader(15, batch="(@tsksx_id int)DELETE t")]
    found = diagnose(snapshot(*tasks, sessions=sessions, installation=ORIGINAL)).statuses
    assert [(s.spid, s.match) for s in found] == [(14, "probable"), (None, None), (15, "certain")]


class Server(Fixed):
    def __init__(self, seen, answer, run=None):
        super().__init__(seen)
        self.answer, self.run = answer, run

    def act(self, action):
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer

    def read_runs(self, query):
        return [self.run]


@pytest.mark.parametrize("number", [6102, 6107])
def test_a_refused_kill_shows_the_servers_words_and_what_is_left(number):
    seen = snapshot(running(), sessions=[reader(blocked_by=57)])
    server = Server(seen, RefusedError(f"Nie można. (error {number})", number))
    Screen(server).press("K", "y").shows("Nie można", "deactivate the task, or kill its blocker")


def test_the_read_back_names_the_run_that_a_late_kill_hit():
    target = running()
    finished = target.open_run._replace(end=ago(0), outcome=Outcome.SUCCEEDED)
    after = snapshot(task(last_run=finished), running(2, alive=False, spid=None))
    action = Action(Verb.KILL, target, ago(0) - timedelta(seconds=1), reader())
    result = perform(Server(after, Receipt(True, 101), finished), "db1", "Shop", action)
    assert not result.succeeded and "It hit run 102 of task 2 instead" in result.message


def test_a_lock_is_judged_by_its_age_when_it_was_seen():
    holder = Session(57, ago(99), "ann", "PC-7", transaction_since=ago(7))
    assert codes(snapshot(task(), locks=(Lock(holder, None, ago(4)),))) == []
    assert codes(snapshot(task(), locks=(Lock(holder, None, ago(1)),))) == ["row_locked"]


def test_on_a_secondary_replica_open_runs_are_unknown_not_orphaned():
    seen = snapshot(running(alive=False, spid=None), broker={"read_only": True})
    assert (states(seen), codes(seen)) == (["unknown"], ["read_only"])


def test_on_an_original_no_verdict_rests_on_a_guess():
    def original(evidence, sessions=(), **broker):
        busy = task(2, sql="DELETE t")
        return states(
            snapshot(evidence, busy, sessions=sessions, broker=broker, installation=ORIGINAL)
        )[0]

    settled = {"unchanged_since": ago(2), "next_run": None}
    assert original(task(stored_status="E", unchanged_since=ago(2))) == "scheduled"
    assert original(task(stored_status="Running", **settled), queue_enabled=None) == "unknown"
    spent, at_work = task(timer=Timer.SPENT, **settled), [reader(batch="DELETE t")]
    assert original(spent) == "no_timer"
    assert original(spent, at_work) == "queued"
    long_spent = spent._replace(unchanged_since=ago(60))
    assert original(long_spent, at_work) == "no_timer"
    assert original(long_spent, at_work, max_readers=1) == "queued"
    assert codes(snapshot(task(), sessions=[reader(blocked_by=57)], installation=ORIGINAL)) == [
        "unmatched"
    ]


def test_a_failed_read_back_still_tells_which_run_to_wait_for():
    server = Server(RefusedError("Lock timeout."), Receipt(True, 41))
    result = perform(server, "db1", "Shop", Action(Verb.START, task(), ago(0)))
    assert (
        result.succeeded and result.newest_run_id == 41 and "reading back failed" in result.message
    )


def test_a_blocker_that_is_another_task_is_named():
    tasks = (running(), running(2, 15, name="Payroll"))
    seen = snapshot(*tasks, sessions=[reader(14, blocked_by=15), reader(15)])
    assert "blocked by 15, the run of Payroll," in diagnose(seen).findings[0].cause
    first_screen(seen).shows("Blocker 15 the run of Payroll")
    first_screen(seen).select("Payroll").shows("Blocks 14 the run of task 1")


@pytest.mark.parametrize(
    ("count", "shown"),
    [
        (999, "999 B"),
        (999_400, "999 kB"),
        (999_600, "1 MB"),
        (999_999_999, "1 GB"),
        (2e15, "2,000 TB"),
    ],
)
def test_a_size_is_never_in_scientific_notation(count, shown):
    assert words.size(count) == shown


@pytest.mark.parametrize(("days", "shown"), [(3, "ok -3d"), (2070, "ok May21"), (-40, "ok Feb27")])
def test_a_last_run_fits_its_column_however_long_ago(days, shown):
    run = Run(1, 1, ago(days * 86400), ago(days * 86400), Outcome.SUCCEEDED)
    first_screen(snapshot(task(last_run=run, last_success=True))).shows(shown)


def test_a_run_that_a_wrong_clock_dated_ahead_hides_nothing():
    ahead = Run(1, 1, ago(-(10**6)), ago(-(10**6)), Outcome.SUCCEEDED, slot=ago(-(10**6)))
    assert codes(snapshot(task(next_run=ago(90), last_run=ahead))) == ["overdue"]
    assert codes(snapshot(task(last_run=ahead), broker={"timer_due": ago(90)})) == ["no_timer"]
    assert codes(snapshot(task(next_run=ago(-(10**6)), planned_at=ahead.start))) == ["clock"]


def test_a_task_that_waits_for_a_deleted_one_says_so_and_that_run_can_be_killed_by_name():
    old = running(name="old (deleted)", active=False, next_run=None, former_name="old")
    seen = snapshot(task(name="new", next_run=ago(400)), sessions=[reader()], displaced=(old,))
    screen = first_screen(seen).shows("new has not started for 6m40s")
    screen.press("K").shows("no session to kill").press("b").shows("Kill the run of old (deleted)")
