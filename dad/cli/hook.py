"""The command that hooks installed by dot-agent-deck call."""

import sys

import click


@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--agent", default="claude-code", is_flag=False, flag_value="claude-code")
def hook(agent: str) -> None:
    """Take an agent's hook payload on stdin, and exit 0.

    dad instruments each pane itself, so forwarding this one too would count every event twice.
    """
    stdin = sys.stdin.buffer
    while not stdin.isatty() and stdin.read(1 << 20):
        pass  # An agent may treat a pipe that closes early as a failure.
