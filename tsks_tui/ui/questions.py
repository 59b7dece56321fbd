"""What the person is asked before each kind of write, and what a yes sends."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tsks_tui.actions.perform import Result, apply_changes, perform
from tsks_tui.actions.propose import propose
from tsks_tui.actions.several import perform_each, propose_each
from tsks_tui.actions.steer import effect, steer
from tsks_tui.diagnosis.verdicts import Status
from tsks_tui.display import words
from tsks_tui.domain.errors import TsksError
from tsks_tui.domain.fields import Change, Preview
from tsks_tui.sources.protocol import Order, Verb
from tsks_tui.taskfile.diff import DIFF_COLOURS, diff_lines
from tsks_tui.ui.context import Context
from tsks_tui.ui.text.lines import BLANK, Line, code_lines, fact, line
from tsks_tui.ui.text.sql import labelled_sql

_KILLS = (Verb.KILL, Verb.KILL_BLOCKER)
_FACT_STYLES = {"Beware": "bold red", "Left out": "yellow", "Session": "bold", "Written": "bold"}
# A run goes on writing, so what killing it would cost is soon out of date.
_KILL_FACTS_SECONDS = 60
_DEACTIVATE_TOO = "Deactivate it too"


class Question(NamedTuple):
    title: str
    body: Callable[[int], list[Line]]
    verb: str
    sql: Callable[[], str]
    # Takes the typed SPID and the option. Raises TsksError if it sends nothing.
    agree: Callable[[int | None, bool], None]
    shows_sql: bool = False
    is_dangerous: bool = False
    option: str | None = None
    asks_spid: bool = False


def _facts(facts: Iterable[tuple[str, str]], width: int) -> list[Line]:
    lines: list[Line] = []
    for label, text in facts:
        if label == "Statement":
            lines += labelled_sql(width, label, text)
        else:
            lines += fact(width, label, text, _FACT_STYLES.get(label, ""))
    return lines


def _place(context: Context) -> tuple[tuple[str, str], ...]:
    snapshot = context.diagnosis.snapshot
    return ("Server", snapshot.server), ("Database", snapshot.database)


def _send(
    context: Context, write: Callable[[], Result], then: Callable[[bool], None] = lambda _: None
) -> None:
    """One write at a time. `then` hears whether the person has waited for it."""
    turn = context.inputs.turn

    def answered(result: Result) -> None:
        context.awaits_answer = False
        (context.notices.tell if result.succeeded else context.notices.fail)(result.message)
        context.feed.refresh()
        if result.succeeded:
            then(context.inputs.turn == turn)

    # Checked again, since the link may have failed while the dialog was open.
    context.require_writes()
    context.awaits_answer = True
    context.notices.progress("Sending…")
    context.call(write, answered, lambda text: answered(Result(False, text)))


def _require_recent(context: Context, verb: Verb, read_at: float) -> None:
    age = context.feed.clock() - read_at
    if verb in _KILLS and age > _KILL_FACTS_SECONDS:
        raise TsksError(f"These facts are {words.duration(age)} old. Cancel, and ask again.")


def about_task(context: Context, status: Status, verb: Verb) -> Question:
    source, snapshot = context.source, context.diagnosis.snapshot
    proposal = propose(context.diagnosis, status, verb)
    # With several candidates, the SPID that is typed picks one of these.
    sessions = proposal.candidates or (proposal.action.session,)
    read_at = context.feed.clock()

    def agree(spid: int | None, too: bool) -> None:
        _require_recent(context, verb, read_at)
        action = proposal.aimed_at(spid)
        _send(context, lambda: perform(source, snapshot.server, snapshot.database, action, too))

    return Question(
        proposal.title,
        lambda width: _facts(proposal.facts, width),
        proposal.action.verb.capitalize(),
        lambda: "\n\n".join(source.describe(proposal.action._replace(session=s)) for s in sessions),
        agree,
        shows_sql=verb not in _KILLS,
        is_dangerous=verb in _KILLS,
        option=_DEACTIVATE_TOO if proposal.offers_deactivation else None,
        asks_spid=bool(proposal.candidates) or verb is Verb.KILL_BLOCKER,
    )


def about_several(
    context: Context, statuses: Sequence[Status], verb: Verb, sent: Callable[[], None]
) -> Question:
    source, snapshot = context.source, context.diagnosis.snapshot
    actions, facts = propose_each(context.diagnosis, statuses, verb)
    read_at = context.feed.clock()

    def agree(spid: int | None, too: bool) -> None:
        _require_recent(context, verb, read_at)
        _send(context, lambda: perform_each(source, snapshot, actions, too))
        sent()

    return Question(
        f"{verb.capitalize()} {words.count(len(actions), 'marked task')}?",
        lambda width: _facts(facts, width),
        verb.capitalize(),
        lambda: "\n\n".join(map(source.describe, actions)),
        agree,
        is_dangerous=verb in _KILLS,
        option="Deactivate them too" if verb is Verb.KILL else None,
    )


def about_scheduler(context: Context, order: Order) -> Question:
    source, snapshot = context.source, context.diagnosis.snapshot
    facts = (*_place(context), ("Effect", effect(snapshot, order)))
    return Question(
        f"{order.capitalize()} the scheduler?",
        lambda width: _facts(facts, width),
        order.capitalize(),
        lambda: source.describe(order),
        lambda *_: _send(context, lambda: steer(source, snapshot, order)),
        shows_sql=True,
    )


def about_changes(
    context: Context, changes: list[Change], previews: dict[int, Preview], if_it_fails: str,
    beware: str, applied: Callable[[bool], None],
) -> Question:  # fmt: skip
    source, snapshot = context.source, context.diagnosis.snapshot
    facts = (*_place(context), *([("Beware", beware)] if beware else []))
    differences = list(diff_lines(changes, previews))

    def body(width: int) -> list[Line]:
        diff = (
            line(width, (f" {part}", "bold" if kind == "head" else DIFF_COLOURS.get(kind, "")))
            for kind, text in differences
            for part in code_lines(text, width - 1)
        )
        return [*_facts(facts, width), BLANK, *diff]

    def write() -> Result:
        result = apply_changes(source, snapshot.server, snapshot.database, changes)
        return result if result.succeeded else Result(False, f"{result.message} {if_it_fails}")

    return Question(
        f"Apply this edit: {words.change_summary(changes)}?",
        body,
        "Apply",
        lambda: source.describe(changes),
        lambda *_: _send(context, write, applied),
    )
