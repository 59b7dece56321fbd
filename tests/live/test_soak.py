from tests.live import TASKS
from tests.live.soak import Soak


def test_a_short_soak_breaks_no_promise(empty_db):
    soak = Soak(empty_db, tasks=40, seed=1)
    soak.disturb(runs=800, kills=6, steps=4)
    assert soak.audit() == {} and soak.done["clock step"] == 4 and soak.done["slots owed"] > 800
    assert min(soak.done[kind] for kind in ("runs followed", "retries", "runs in groups")) > 10


def test_the_soak_catches_a_lock_taken_after_the_claim(empty_db):
    soak = Soak(empty_db, tasks=40, seed=1, broken=True)
    soak.disturb(runs=300, kills=0)
    assert "healthy run interrupted" in soak.audit(patience=5)


def test_the_soak_catches_an_unrecorded_skip_a_lost_follower_and_an_open_group(empty_db):
    soak = Soak(empty_db, tasks=24, seed=1)
    empty_db.run(f"UPDATE {TASKS} SET tsksx_exclusive_group = NULL")
    soak.disturb(runs=300, kills=0, steps=2)
    empty_db.run("DELETE FROM tsks.tsksk_skipped_slots")
    empty_db.run("UPDATE tsks.tskrn_task_run SET tskrn_cause_run_id = NULL WHERE tsksx_id = 1001")
    assert {"slot unaccounted for", "follower lost", "group overlap"} <= soak.audit().keys()
