"""The commands that roles run in their panes. Users' prompts match on some of these messages."""

from typing import Any

import click

from dad import paths, wire
from dad.cli.common import read_text
from dad.errors import DadError, Unreachable

task_option = click.option("--task", help="The text itself.")
file_option = click.option("--task-file", help="A file of at most 1 MiB, or - for stdin.")


def _call(failure: str, method: str, /, **params: Any) -> Any:
    try:
        return wire.call_as_pane(method, **params)
    except Unreachable as error:
        raise DadError(f"could not reach the dot-agent-deck daemon socket, so try again: {error}") from None
    except DadError as error:
        raise error if error.code == "no_pane" else DadError(f"{failure}: {error}") from None


@click.command()
@click.option("--to", multiple=True, required=True, metavar="ROLE", help="A worker. May be repeated.")
@task_option
@file_option
@click.option("--supersede", is_flag=True, help="Send it even to a worker that still owes a report.")
def delegate(to: tuple[str, ...], task: str | None, task_file: str | None, supersede: bool) -> None:
    """In an orchestrator's pane: give workers a task."""
    this = f"delegate from pane {paths.setting('PANE_ID')}"
    text = read_text(task, task_file, "--task and --task-file")
    outcome = _call(f"{this} failed", "delegate", to=to, task=text, supersede=supersede)
    for role, earlier in outcome["superseded"].items():
        click.echo(f"This superseded task {earlier} of {role}.")
    busy = {role: f"it still owes a work-done for {id}" for role, id in outcome["busy"].items()}
    left_out = "; ".join(f"{role} ({why})" for role, why in (outcome["missed"] | busy).items())
    if outcome["sent"] and left_out:
        click.echo(
            f"Warning: {this} missed {left_out}. The other roles have it: send it again only to these.",
            err=True,
        )
    elif busy:
        advice = "Wait for the report, or pass --supersede"
        raise DadError(
            f"this delegate was NOT sent: every worker it reached still owes a work-done: {left_out}. {advice}."
        )
    elif left_out:
        raise DadError(f"{this} reached no worker for role(s): {left_out}")


@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("delivery", default="")
def ack(delivery: str) -> None:
    """In a worker's pane: say that a task has arrived. Always exits 0."""
    try:
        if delivery:
            wire.call_as_pane("ack", delivery=delivery)
    except DadError as error:
        click.echo(f"The ack was not recorded, which does no harm: {error}", err=True)


@click.command("work-done")
@task_option
@file_option
@click.option("--done", is_flag=True, help="From the orchestrator: the whole run is complete.")
@click.option("--delivery", default="", metavar="ID", help="The task that this answers. Default: the latest.")
def work_done(task: str | None, task_file: str | None, done: bool, delivery: str) -> None:
    """In a role's pane: report on a task."""
    report = read_text(task, task_file, "--task and --task-file")
    try:
        wire.call_as_pane("work-done", report=report, done=done, delivery=delivery)
    except Unreachable as error:
        raise DadError(f"Failed to send work-done signal to daemon socket. Run it again: {error}") from None
    except DadError as error:
        refused = DadError(f"the daemon did not accept this work-done report: {error}")
        raise error if error.code == "no_pane" else refused from None


@click.group()
def pane() -> None:
    """In an orchestrator's pane: restart or start a worker."""


@pane.command()
@click.argument("role")
@click.option("--force", is_flag=True, help="Even if it has not exited.")
def restart(role: str, force: bool) -> None:
    """Replace a worker's agent, and drop the task that it owed."""
    _call("pane restart failed", "pane.restart", role=role, force=force)


@pane.command()
@click.argument("role")
def spawn(role: str) -> None:
    """Start a role that is in the project file but not running."""
    _call("pane spawn failed", "pane.spawn", role=role)
