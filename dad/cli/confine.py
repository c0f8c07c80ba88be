"""The command that a sandboxed pane, check or git call starts with."""

import click

from dad.errors import DadError


@click.command(hidden=True)
@click.argument("description")
@click.argument("command", nargs=-1, required=True)
def confine(description: str, command: tuple[str, ...]) -> None:
    """Run a command in the sandbox that the daemon described."""
    from dad.sandbox import box
    from dad.sandbox.confine import become

    try:
        become(box.parse(description), command)
    except (OSError, ValueError, TypeError) as error:
        raise DadError(f"the sandbox could not start: {error}") from None
