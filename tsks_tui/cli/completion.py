"""tsks completion"""

import click
from click.shell_completion import shell_complete


@click.command(epilog='\b\nExample, in ~/.bashrc:\n  eval "$(tsks completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script for a shell."""
    tsks = click.get_current_context().find_root().command
    shell_complete(tsks, {}, "tsks", "_TSKS_COMPLETE", f"{shell}_source")
