"""Pure functions from a snapshot to a state per task, and findings."""

from datetime import datetime

from tsks_tui.diagnosis import native, original
from tsks_tui.diagnosis.rules import Scene
from tsks_tui.diagnosis.scheduler import scheduler_findings
from tsks_tui.diagnosis.stoppage import find_stoppage
from tsks_tui.diagnosis.task_findings import is_notable, task_findings
from tsks_tui.diagnosis.verdicts import Cause, Diagnosis, State, Status
from tsks_tui.domain.records import Installation, Snapshot

_RULES = {Installation.NATIVE: native.RULES, Installation.ORIGINAL: original.RULES}


def diagnose(snapshot: Snapshot) -> Diagnosis:
    rules = _RULES[snapshot.installation]
    busy = rules.busy_readers(snapshot)
    scene = Scene(snapshot, busy, stoppage := find_stoppage(snapshot, rules, busy))
    if "tasks" in snapshot.unread:
        statuses = [Status(task, State.UNKNOWN, Cause.TASKS_UNREAD) for task in snapshot.tasks]
    else:
        statuses = rules.statuses(scene)

    # Most tasks only wait for their next slot, and no finding can be about them.
    notable = [status for status in statuses if is_notable(status)]
    findings = [
        *([stoppage.finding] if stoppage else []),
        *scheduler_findings(scene, rules, notable),
        *rules.findings(scene, notable),
        *task_findings(scene, rules, notable),
    ]
    if described := {s.task.id: text for s in notable if (text := s.task.definition.description)}:
        findings = [
            f._replace(description=described[f.task_id]) if f.task_id in described else f
            for f in findings
        ]
    findings.sort(key=lambda finding: finding.since or datetime.max, reverse=True)
    findings.sort(key=lambda finding: finding.severity.rank)
    return Diagnosis(snapshot, tuple(statuses), tuple(findings), stoppage, busy)
