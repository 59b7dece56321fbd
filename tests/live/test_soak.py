from tests.live.ledger import RUNS, SKIPS
from tests.live.soak import Soak
from tests.live.soak_chains import SLOW_FOLLOWER
from tests.support import until

IN_A_GROUP = 1004


def test_a_short_soak_breaks_no_promise(empty_db):
    soak = Soak(empty_db, tasks=40, seed=1)
    soak.disturb(runs=800, kills=6, steps=4)
    assert soak.audit() == {} and soak.done["clock step"] == 4 and soak.done["slots owed"] > 800
    assert min(soak.done[kind] for kind in ("runs followed", "retries", "runs in groups")) > 10


def test_the_soak_catches_a_lock_taken_after_the_claim(empty_db):
    soak = Soak(empty_db, tasks=40, seed=1, broken=True)
    soak.disturb(runs=300, kills=0)
    assert "healthy run interrupted" in soak.audit(patience=5)


def test_the_soak_catches_an_unrecorded_skip_a_lost_follower_and_an_overlap(empty_db):
    soak = Soak(empty_db, tasks=24, seed=1)
    soak.disturb(runs=300, kills=0, steps=2)
    # Each fault is planted in the records, so that none is left to chance.
    for rows in (SKIPS, *(f"{RUNS} WHERE tsksx_id = {n}" for n in (SLOW_FOLLOWER, IN_A_GROUP))):
        until(lambda rows=rows: empty_db.value(f"SELECT COUNT(*) FROM {rows}") > 1)
    empty_db.run(f"DELETE FROM {SKIPS}")
    empty_db.run(f"UPDATE {RUNS} SET tskrn_cause_run_id = NULL WHERE tsksx_id = {SLOW_FOLLOWER}")
    empty_db.run(f"UPDATE {RUNS} SET tskrn_log_through_id = NULL WHERE tsksx_id = {IN_A_GROUP}")
    assert {"slot unaccounted for", "follower lost", "group overlap"} <= soak.audit().keys()
