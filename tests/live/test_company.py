"""examples/company.toml, applied and played on a UTC server whose clock the test sets."""

import json
import re
from datetime import datetime, timedelta

import pytest

from tests.live import TASKS, command, log_of, outcomes, source_for
from tests.live.clock import at
from tests.support import ROOT
from tsks_tui.actions.report import report_text
from tsks_tui.diagnosis import diagnose
from tsks_tui.diagnosis.reasons import reason

FILE = ROOT / "examples/company.toml"
IMPORT, MARGINS, DAILY, STOCK, PAYROLL, MONTHLY, SHOP, PRICES, INDEXES, ARCHIVE, ALARM = range(
    101, 112
)


@pytest.fixture
def company(stage):
    """Each procedure fails as many times as dbo.faults says."""
    db = stage.db
    stage.set_clock("2027-01-01 00:00", 0)
    db.run("CREATE TABLE dbo.faults (name varchar(50), times int)")
    db.run(
        "CREATE PROCEDURE dbo.TellSomeone @text nvarchar(200) AS INSERT dbo.marks VALUES (0, @text)"
    )
    for name in re.findall(r"EXEC dbo\.(\w+);", FILE.read_text()):
        db.run(
            f"CREATE PROCEDURE dbo.{name} AS BEGIN "
            f"UPDATE dbo.faults SET times = times - 1 WHERE name = '{name}' AND times > 0; "
            f"IF @@ROWCOUNT > 0 RAISERROR('{name} broke.', 16, 1); END"
        )
    stage.diff = command(db, "apply", FILE, "--yes")
    return stage


def keep_on(stage, *task_ids):
    ids = ", ".join(map(str, task_ids))
    stage.db.run(
        f"UPDATE {TASKS} SET tsksx_active = CASE WHEN tsksx_id IN ({ids}) THEN 1 ELSE 0 END"
    )


def break_next(stage, procedure, times):
    stage.db.run("INSERT INTO dbo.faults VALUES (?, ?)", procedure, times)


def test_the_calendars(company):
    assert (
        "next runs: 2027-01-29 16:00:00, 2027-02-26 16:00:00, 2027-03-31 16:00:00" in company.diff
    )
    assert "after Import orders succeeds; next runs: none by the clock" in company.diff
    assert command(company.db, "apply", FILE, "--yes") == "Nothing to change.\n"

    keep_on(company, STOCK, PAYROLL, MONTHLY)
    ran = company.play_until("2027-01-04 23:59")
    working_day = [timedelta(hours=7, minutes=10 * n) for n in range(73)]
    assert ran[STOCK] == [
        at(day) + time for day in ("2027-01-01", "2027-01-04") for time in working_day
    ]
    assert ran[MONTHLY] == [at("2027-01-04 08:00")]

    keep_on(company, PAYROLL, MONTHLY, SHOP)
    ran = company.play_until("2027-12-31 23:59")
    last_weekdays = (29, 26, 31, 30, 31, 30, 30, 31, 30, 29, 30, 31)
    assert ran[PAYROLL] == [datetime(2027, m, day, 16) for m, day in enumerate(last_weekdays, 1)]
    first_mondays = (1, 1, 5, 3, 7, 5, 2, 6, 4, 1, 6)
    assert ran[MONTHLY] == [datetime(2027, m, day, 8) for m, day in enumerate(first_mondays, 2)]
    days = [at("2027-01-05") + timedelta(days=n) for n in range(361)]
    assert ran[SHOP] == [
        day.replace(hour=6 if at("2027-03-28") <= day < at("2027-10-31") else 7) for day in days
    ]
    assert company.db.run("SELECT 1 FROM tsks.tsksk_skipped_slots") == []


def test_the_chain_the_retries_the_limit_the_group_and_the_alarm(company):
    stage, db, source = company, company.db, source_for(company.db)

    def why(task_id):
        return reason(diagnose(source.poll()).status(task_id), stage.now)

    def findings():
        return {(f.code, f.task_id): f for f in diagnose(source.poll()).findings}

    keep_on(stage, IMPORT, MARGINS, DAILY, PRICES, INDEXES, ARCHIVE, ALARM)
    assert stage.play("2027-01-01 01:59:59") == []
    assert stage.play("2027-01-01 02:00") == [IMPORT, MARGINS, DAILY]
    assert why(MARGINS) == "after Import orders succeeds"

    break_next(stage, "FetchPrices", 3)
    assert stage.play_until("2027-01-01 03:11:30") == {
        PRICES: [at("2027-01-01 03:10"), at("2027-01-01 03:11")]
    }
    assert (why(PRICES), findings()) == ("attempt 2 of 4, next at 03:12:00", {})
    assert stage.play_until("2027-01-01 03:20") == {
        PRICES: [at("2027-01-01 03:12"), at("2027-01-01 03:13")]
    }
    assert outcomes(db, PRICES) == ["failed"] * 3 + ["succeeded"] and findings() == {}

    break_next(stage, "ImportOrders", 2)
    break_next(stage, "FetchPrices", 4)
    assert stage.play("2027-01-02 02:00") == [IMPORT, ALARM]
    ran = stage.play_until("2027-01-02 12:00")
    assert (len(ran[PRICES]), ran[ALARM]) == (4, [at("2027-01-02 03:13")])
    assert set(findings()) == {("failed", IMPORT), ("failed", PRICES)}
    assert stage.play("2027-01-03 02:00") == [IMPORT]
    told = [note for (note,) in db.run("SELECT note FROM dbo.marks ORDER BY note DESC")]
    assert len(told) == 2 and (False, told[0]) in log_of(db, ALARM)
    assert re.fullmatch(
        "Import orders has started failing. Error 50000.*ImportOrders broke.", told[0]
    )
    assert re.fullmatch("Fetch supplier prices has started failing.*FetchPrices broke.", told[1])

    assert stage.play("2027-01-03 03:10") == [PRICES]
    assert stage.set_clock("2027-01-03 04:00").start() == [INDEXES]
    assert [stage.advance(60).start() for _ in range(10)] == [[]] * 10
    assert why(ARCHIVE) == "waiting for the run of Rebuild indexes, in the group orders table"
    assert ("overrun", INDEXES) not in findings()
    assert stage.advance(1).start() == [] and ("missed", ARCHIVE) in findings()
    checked = command(db, "check", code=2)
    assert "critical overrun: Rebuild indexes has run 10m01s, past its limit of 10m00s." in checked
    assert "About the task: Owner: the DBA." in checked
    assert "About the task: Owner: the DBA." in report_text(source, diagnose(source.poll()))
    stage.finish(INDEXES)
    assert why(ARCHIVE) == "due now"
    assert stage.play() == [ARCHIVE]

    runs = json.loads(command(db, "history", "--json"))
    assert [(run["cause"], run["cause_run_id"], run["attempt"]) for run in runs[:5]] == [
        ("slot", None, 1),
        ("run", runs[0]["id"], 1),
        ("run", runs[1]["id"], 1),
        ("slot", None, 1),
        ("retry", None, 2),
    ]
    history = command(db, "history")
    assert f"After run {runs[0]['id']} of Import orders." in history
    assert "Attempt 2 of 4. Error 50000" in history
