"""tsks pause and resume"""

import click

from tsks_tui.actions.steer import effect, steer
from tsks_tui.cli.connection import Options
from tsks_tui.cli.maintenance import maintenance_options, open_for_writing, place, print_script
from tsks_tui.cli.output import confirm, message_of, progress, say
from tsks_tui.sources.protocol import Order
from tsks_tui.sources.sqlserver import scripts


def _command(order: Order, summary: str) -> click.Command:
    @click.command(order.value, help=summary, epilog=f"\b\nExample:\n  tsks {order} --yes")
    @maintenance_options
    def command(options: Options, only_print: bool, yes: bool) -> None:
        if only_print:
            print_script(options, [scripts.pause_batch(order is Order.PAUSE)])
            return
        source, snapshot = open_for_writing(options)
        question = f"{order.capitalize()} the scheduler in {place(snapshot)}?"
        confirm(f"{effect(snapshot, order)} {question}", yes)
        with progress(f"Running {order}"):
            result = steer(source, snapshot, order)
        say(message_of(result))

    return command


pause = _command(Order.PAUSE, "Stop starting tasks. Runs in progress finish.")
resume = _command(Order.RESUME, "Start tasks again after a pause.")
