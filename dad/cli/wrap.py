"""Status for programs that dad has no adapter for."""

import os
import shutil
import sys
from contextlib import suppress

import click

from dad import paths, wire
from dad.errors import DadError, Unreachable

TYPES = ("running", "waiting", "finished", "error")


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--agent", metavar="NAME", help="The agent that the command runs, if dad knows it.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def wrap(agent: str | None, command: tuple[str, ...]) -> None:
    """Run a program, and tell its status from its output."""
    import shlex

    from dad.agents import registry, wrapper

    if not shutil.which(command[0]):
        click.echo(f"Error: {command[0]}: command not found", err=True)
        sys.exit(127)
    if (
        not paths.setting("PANE_ID")
        or registry.by_kind(agent or "")
        or registry.recognise(shlex.join(command))
    ):
        os.execvp(command[0], command)  # There is no card, or it has something better to go by.

    def report(type: str, text: str) -> None:
        with suppress(DadError):
            wire.call_as_pane("agent.report", type=type, text=text)

    sys.exit(wrapper.run(command, report))


@click.command()
@click.option("--type", "type", required=True, metavar="|".join(TYPES))
@click.option("--text", default="", help="The question, the last reply or the error.")
def agent_event(type: str, text: str) -> None:
    """Set the status of the pane that this runs in."""
    if type not in TYPES:
        raise DadError(f"unknown type {type!r}; use one of {', '.join(TYPES)}")
    wire.call_as_pane("agent.report", type=type, text=text)


@click.command()
def get_seed() -> None:
    """Print the prompt that is waiting for this pane, which is then not typed into it."""
    with suppress(Unreachable):
        if seed := wire.call_as_pane("agent.seed"):
            click.echo(seed)
