"""The command that hooks installed by dot-agent-deck call."""

import click

from dad import hook as forwarder


@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--agent", default="claude-code", is_flag=False, flag_value="claude-code")
def hook(agent: str) -> None:
    """Forward an agent's hook payload from stdin. Always exits 0.

    It counts only in a pane where dad's own hooks are silent, so no event is counted twice.
    """
    forwarder.main("".join(c for c in agent if c.isalnum() or c in "-_"), backup=True)
