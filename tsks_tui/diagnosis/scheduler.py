"""Findings about the scheduler as a whole."""

from collections.abc import Iterator, Sequence

from tsks_tui.diagnosis.reasons import reason
from tsks_tui.diagnosis.rules import Rules, Scene
from tsks_tui.diagnosis.stoppage import owner_missing
from tsks_tui.diagnosis.verdicts import Cause, Code, Finding, Severity, Status, Step
from tsks_tui.display import words
from tsks_tui.domain.records import SCHEMA_VERSION, Snapshot
from tsks_tui.domain.tsql import quote_name

HUGE_LOG_ROWS = 5_000_000
SPARE_CONVERSATIONS = 1000
_QUEUE_WAIT_SECONDS = 15


def scheduler_findings(scene: Scene, rules: Rules, statuses: Sequence[Status]) -> Iterator[Finding]:
    """Everything about the scheduler that does not by itself stop it."""
    snapshot, _, stoppage = scene
    health = snapshot.health
    if health.owner_missing and not (stoppage and stoppage.finding.code == Code.OWNER_MISSING):
        yield owner_missing(snapshot, Severity.WARNING)
    if health.triggers_disabled:
        yield Finding(
            Code.TRIGGER_OFF,
            Severity.CRITICAL,
            "A trigger on the task table is disabled, so edits do not reach the scheduler.",
            "Enable it with this, and note which tasks were edited meanwhile.",
            "ENABLE TRIGGER ALL ON tsks.tsksx_task_scheduler;",
            step=Step.RESTART_EACH,
        )
    yield from _saturation(snapshot, rules, statuses)
    yield from _upkeep(snapshot, rules)
    yield from _blind_spots(snapshot)


def _saturation(snapshot: Snapshot, rules: Rules, statuses: Sequence[Status]) -> Iterator[Finding]:
    queued = [
        status
        for status in statuses
        if status.cause in (Cause.NO_READER, Cause.BACKLOG)
        and (status.late or 0) > _QUEUE_WAIT_SECONDS
    ]
    if queued:
        longest = words.duration(max(status.late or 0 for status in queued))
        why = reason(queued[0], snapshot.taken_at)
        yield Finding(
            Code.READERS_BUSY,
            Severity.WARNING,
            f"{words.count(len(queued), 'task')} queued for up to {longest}: {why}.",
            "Look at the running tasks, or allow more readers:",
            rules.alter_queue(
                f"ACTIVATION (MAX_QUEUE_READERS = {(snapshot.broker.max_readers or 8) * 2})"
            ),
        )


def _upkeep(snapshot: Snapshot, rules: Rules) -> Iterator[Finding]:
    health = snapshot.health
    if health.auto_close:
        yield Finding(
            Code.AUTO_CLOSE,
            Severity.CRITICAL,
            "AUTO_CLOSE is on, so after a restart nothing runs until someone connects.",
            "Switch it off:",
            f"ALTER DATABASE {quote_name(snapshot.database)} SET AUTO_CLOSE OFF;",
        )
    if (health.log_rows or 0) > HUGE_LOG_ROWS:
        cause = f"The log has {health.log_rows:,} rows."
        fix, sql, _ = rules.shrink_log
        sql += (
            "UPDATE tsks.tsksx_task_scheduler SET tsksx_log_work = 0 "
            "WHERE tsksx_interval_type_chk = 'S';"
        )
        yield Finding(Code.LOG_HUGE, Severity.WARNING, cause, fix, sql)
    if (health.conversations or 0) > SPARE_CONVERSATIONS + len(snapshot.tasks):
        cause = f"At least {health.conversations:,} conversations are open: they have leaked."
        yield rules.end_conversations.finding(Code.CONVERSATIONS_LEAKED, Severity.WARNING, cause)


def _blind_spots(snapshot: Snapshot) -> Iterator[Finding]:
    login = quote_name(snapshot.health.login or "your login")
    user = quote_name(snapshot.health.user or "your user")
    if snapshot.sessions is None and "sessions" not in snapshot.unread:
        yield Finding(
            Code.NO_SERVER_STATE,
            Severity.UNKNOWN,
            "Sessions, waits and blockers are unknown: this login cannot see them.",
            "Ask a sysadmin for:",
            f"USE master; GRANT VIEW SERVER STATE TO {login};",
        )
    if snapshot.broker.queue_enabled is None and "broker" not in snapshot.unread:
        yield Finding(
            Code.QUEUE_HIDDEN,
            Severity.UNKNOWN,
            "The queue's state is unknown: it is missing, or this login cannot see it.",
            "Ask the database's owner for:",
            f"GRANT VIEW DEFINITION ON SCHEMA::tsks TO {user};",
        )
    if (snapshot.broker.schema_version or 0) > SCHEMA_VERSION:
        cause = "A newer tsks installed this scheduler, so some of it may be misread."
        yield Finding(Code.NEWER_SCHEDULER, Severity.UNKNOWN, cause, "Upgrade tsks.")
    for section, message in snapshot.unread.items():
        cause = f"Could not read {section}: {message}"
        fix = "It is tried again every few seconds. Look for a lock, or a missing table or grant."
        if section == "locks":
            fix = "Look for a huge transaction. Meanwhile, who holds a task up is not named."
        yield Finding(f"unread_{section}", Severity.UNKNOWN, cause, fix)
