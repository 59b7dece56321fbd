"""The statements behind actions."""

from tsks_tui.domain.fields import Change
from tsks_tui.sources.protocol import Action, Order, Verb
from tsks_tui.sources.sqlserver import definitions
from tsks_tui.sources.sqlserver.layout import Layout
from tsks_tui.sources.sqlserver.statements import Statement, read_sql, statement


def describe(write: Action | Order | list[Change], layout: Layout) -> str:
    if isinstance(write, Order):
        return order_statement(write).shown()
    if isinstance(write, Action):
        return action_statement(write, layout).shown()
    return "\n".join(batch.shown() for batch in definitions.writing(write, layout))


def order_statement(order: Order) -> Statement:
    if order is Order.REPAIR:
        return statement("maintenance/repair")
    return statement("maintenance/pause", paused=order is Order.PAUSE)


def action_statement(action: Action, layout: Layout) -> Statement:
    task, session = action.task, action.session
    row = {"task_id": task.id, "name": task.name}
    match action.verb:
        case Verb.START:
            return statement("monitor/write/force_start", **row).fill(newest_run=layout.newest_run)
        case Verb.DEACTIVATE | Verb.ACTIVATE:
            return statement("monitor/write/set_active", active=action.verb is Verb.ACTIVATE, **row)
        case Verb.RESTART:
            return statement("monitor/write/restart", **row)

    assert session, "a kill is proposed with its session"
    guard = "guard_blocker" if action.verb is Verb.KILL_BLOCKER else layout.run_guard
    return statement(
        "monitor/write/kill",
        spid=session.spid,
        login_time=session.login_time,
        task_id=task.id,
        run_id=task.open_run.id if task.open_run else None,
        last_start=task.last_start,
        status=task.stored_status or "",
        code=session.code,
        waiter=action.waiter,
        began=session.transaction_since,
        seen_at=action.seen_at,
    ).fill(newest_run=layout.newest_run, guard=read_sql(f"monitor/write/{guard}"))
