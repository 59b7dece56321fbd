"""One action on several tasks, agreed to once."""

from collections.abc import Sequence

from tsks_tui.actions.perform import Result, perform
from tsks_tui.actions.propose import Proposal, propose
from tsks_tui.diagnosis.verdicts import Diagnosis, Status
from tsks_tui.display import words
from tsks_tui.domain.errors import TsksError
from tsks_tui.domain.records import Snapshot
from tsks_tui.sources.protocol import Action, Source, Verb

_SHARED_FACTS = ("Server", "Database")
# By then the fault is hardly the tasks' own, and each further try may wait for a timeout.
_FAILURES_IN_A_ROW = 3


def _propose_one(diagnosis: Diagnosis, status: Status, verb: Verb) -> Proposal:
    task = status.task
    if verb is Verb.DEACTIVATE and not (task.active or task.force_start):
        raise TsksError(f"{task.name} is off already.")
    if verb is Verb.ACTIVATE and task.active:
        raise TsksError(f"{task.name} is on already.")
    if (proposal := propose(diagnosis, status, verb)).candidates:
        raise TsksError(f"The session of {task.name} is not certain. Kill it by itself.")
    return proposal


def propose_each(
    diagnosis: Diagnosis, statuses: Sequence[Status], verb: Verb
) -> tuple[list[Action], list[tuple[str, str]]]:
    """The actions, and what to know of them. Raises TsksError if none makes sense."""
    proposals, refusals = [], []
    for status in statuses:
        try:
            proposals.append(_propose_one(diagnosis, status, verb))
        except TsksError as error:
            refusals.append(str(error))
    if not proposals:
        raise TsksError(refusals[0])
    facts = [fact for fact in proposals[0].facts if fact[0] in _SHARED_FACTS]
    facts.append(("Tasks", words.some([proposal.action.task.name for proposal in proposals], 20)))
    facts += [("Left out", refusal) for refusal in refusals]
    for proposal in proposals:
        own = [fact for fact in proposal.facts if fact[0] not in _SHARED_FACTS]
        facts += [("", ""), *sorted(own, key=lambda fact: fact[0] != "Task")]
    return [proposal.action for proposal in proposals], facts


def perform_each(
    source: Source, snapshot: Snapshot, actions: Sequence[Action], deactivate_too: bool = False
) -> Result:
    results: list[Result] = []
    for action in actions:
        if sum(not r.succeeded for r in results[-_FAILURES_IN_A_ROW:]) == _FAILURES_IN_A_ROW:
            break
        results.append(perform(source, snapshot.server, snapshot.database, action, deactivate_too))
    done = [result.message for result in results if result.succeeded]
    failed = [
        f"{action.task.name}: {result.message}"
        for action, result in zip(actions, results, strict=False)
        if not result.succeeded
    ]
    if unsent := [action.task.name for action in actions[len(results) :]]:
        failed.append(f"Not sent: {words.some(unsent, 20)}.")
    summary = f"{len(done):,} of {len(actions):,} done."
    return Result(not failed, " ".join((summary, *failed, *done)))
