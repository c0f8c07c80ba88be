"""Team runs: starting, watching and steering them."""

import os
import sys
from typing import Any

import click

from dad import wire
from dad.cli.common import (
    call,
    directory,
    json_option,
    look,
    on_option,
    print_json,
    print_table,
    printable,
    read_text,
)
from dad.cli.handoff import file_option, task_option
from dad.errors import DadError

LARGEST_SCREENSHOTS = 5 << 20
run_argument = click.argument("run")
dir_option = click.option("--dir", "--cwd", "folder", help="The project. Default: the current directory.")
sandbox_option = click.option(
    "--sandbox/--no-sandbox", default=True, help="With no sandbox, agents can reach all that you can."
)
correction_option = click.option(
    "-d", "--description", "correction", help="A correction: what to do differently."
)


class StartsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_task = args and args[0] not in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, ["start", *args] if is_task else args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.commands["start"].format_options(ctx, formatter)
        self.format_commands(ctx, formatter)


@click.group(cls=StartsByDefault, subcommand_metavar="[TASK-ID] | COMMAND ...")
def team() -> None:
    """Take a task through planning, work, checks and review, in a sandbox.

    `dad team TASK-ID` and `dad team -d TEXT` start a run, and print its id.
    """


@team.command()
@click.argument("task", default="")
@click.option("-d", "--description", help="What to do. With TASK, more to know; with --resume, a correction.")
@click.option("--solo", default="", metavar="ROLE", help="One role does it all, and nothing is pushed.")
@click.option("--name", default="", help="Default: from the task.")
@click.option("--base-branch", default="", help="Start from this branch. Default: the current one.")
@click.option("--branch", default="", help="The new branch's name. Default: team/NAME.")
@click.option("--existing-branch", default="", help="Work on this branch.")
@click.option("--worktree/--no-worktree", default=True, help="With none, work here on the current branch.")
@sandbox_option
@click.option(
    "--child-strategy", type=click.Choice(["inline", "branch"]), default="inline",
    help="Do a task's children in this run, or in a run each.",
)  # fmt: skip
@click.option("--profile", type=click.Choice(["auto", "small", "standard"]), help="Default: the project's.")
@click.option("--screenshots/--no-screenshots", default=None, help="Default: the project's.")
@click.option("--resume", "--resume-worktree", "resumed", metavar="RUN", help="Carry a run on instead.")
@click.option("--wait", is_flag=True, help="Follow it to its end. Exit 1 if it pauses or is cancelled.")
@click.option("--phased", is_flag=True, hidden=True, expose_value=False)
@dir_option
@on_option
def start(resumed: str | None, wait: bool, folder: str | None, **order: Any) -> None:
    """Start a run on a tracker's TASK or a description, and print its id."""
    if not resumed:
        started = call("team.start", dir=directory(folder), env=dict(os.environ), **order)
    elif order["branch"] or order["base_branch"] or order["existing_branch"] or not order["worktree"]:
        raise click.UsageError("a resumed run keeps its branch, so --resume takes no branch options")
    else:
        started = [call("team.resume", run=resumed, correction=order["description"], env=dict(os.environ))]
    for run in started:
        click.echo(run["id"])
        where = f"{run['name']} works in {run['dir']}, on {run['branch']}"
        click.echo(printable("; it ".join(filter(None, [where, run["reason"]]))), err=True)
    if wait:
        from dad.cli.team_board import follow_to_end

        follow_to_end([run["id"] for run in started])


@team.command()
@run_argument
@click.option("--follow", is_flag=True, help="Keep printing what happens.")
@json_option
@on_option
def show(run: str, follow: bool, as_json: bool) -> None:
    """Print a run's hand-offs, gates and outcomes."""
    from dad.cli import team_board

    if as_json:
        print_json(call("team.get", run=run))
    elif follow:
        team_board.follow_for_ever(run)
    else:
        team_board.Board().show(call("team.get", run=run))


def _report(run: dict[str, Any]) -> None:
    click.echo(f"{run['name']} is {run['status']} in {run['phase']}.")
    if run["quarantine"]:
        click.echo(f"It is quarantined until these processes end: {', '.join(map(str, run['quarantine']))}")


@team.command()
@run_argument
@correction_option
@on_option
def pause(run: str, correction: str | None) -> None:
    """Stop a run's agents, and keep its place."""
    _report(call("team.pause", run=run, correction=correction))


@team.command()
@run_argument
@correction_option
@on_option
def resume(run: str, correction: str | None) -> None:
    """Carry a run on. After a correction it plans anew."""
    _report(call("team.resume", run=run, correction=correction, env=dict(os.environ)))


@team.command()
@run_argument
@on_option
def cancel(run: str) -> None:
    """End a run. Its branch stays, and so does any unsaved work."""
    _report(call("team.cancel", run=run))


@team.command()
@task_option
@file_option
@click.option(
    "--screenshot",
    "pictures",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="May be repeated.",
)
def handoff(task: str | None, task_file: str | None, pictures: tuple[str, ...]) -> None:
    """In a role's pane: end your part, with the TOML that your brief asks for."""
    from base64 import b64encode
    from pathlib import Path

    text = read_text(task, task_file, "--task and --task-file")
    if sum(map(os.path.getsize, pictures)) > LARGEST_SCREENSHOTS:
        raise DadError(f"the screenshots are over the limit of {LARGEST_SCREENSHOTS >> 20} MiB in all")
    encoded = {
        f"{number}-{file.name}": b64encode(file.read_bytes()).decode()
        for number, file in enumerate(map(Path, pictures), 1)
    }
    wire.call_as_pane("team.handoff", handoff=text, screenshots=encoded)
    click.echo("Accepted. Your part is done, so stop here.")


@team.command()
@click.option("--retire", metavar="ID", help="Keep this lesson out of later prompts.")
@dir_option
@json_option
@on_option
def lessons(retire: str | None, folder: str | None, as_json: bool) -> None:
    """List what runs have learned about this project."""
    found = (
        [call("team.retire_lesson", lesson=retire)]
        if retire
        else look("team.lessons", [], dir=directory(folder))
    )
    columns = ("id", "state", "scope", "run", "text", "evidence")
    if as_json:
        print_json(found)
    elif found:
        print_table([name.upper() for name in columns], ([each[name] for name in columns] for each in found))
    else:
        click.echo("No lessons yet. A run proposes them in its summary.")


@team.command()
@dir_option
@json_option
def roles(folder: str | None, as_json: bool) -> None:
    """List the roles that this project has."""
    from dad.local.team import roles_of

    found = roles_of(directory(folder))
    if as_json:
        print_json(list(map(vars, found)))
        return
    rows = (
        (
            role.name,
            (", ".join(role.areas) or ("standard tasks" if role.skips_small else "always")) * role.reviews,
            role.description[:80],
        )
        for role in found
    )
    print_table(("ROLE", "REVIEWS", "FOR"), rows)


@team.command()
@dir_option
def init(folder: str | None) -> None:
    """Set a project up for team runs, step by step."""
    from dad.cli.team_setup import guide

    guide(directory(folder))


@click.group(invoke_without_command=True)
@click.option("--all", "archived", is_flag=True, help="Include the archived ones.")
@json_option
@on_option
@click.pass_context
def runs(context: click.Context, archived: bool, as_json: bool) -> None:
    """List team runs, live and past."""
    if context.invoked_subcommand:
        return
    found = look("team.list", [], archived=archived)
    if as_json:
        print_json(found)
    elif found:
        from dad.cli.team_board import HEADING, row

        print_table(HEADING, map(row, found))
    else:
        click.echo('No team runs. `dad team -d "..."` starts one.')


@runs.command()
@run_argument
@on_option
def archive(run: str) -> None:
    """Close a run that has ended, and leave it out of the list."""
    click.echo(f"Archived {call('team.archive', run=run)['name']}.")


@runs.command()
@run_argument
@on_option
def delete(run: str) -> None:
    """Close a run that has ended, and delete its record. Its branch stays."""
    call("team.delete", run=run)
    click.echo(f"Deleted {printable(run)}.")


@click.command("security-check")
@click.option("-d", "--dir", "folder", help="Default: the current directory.")
@click.option(
    "--wait/--no-wait", default=True, help="Print the findings when they are in, or just the run's id."
)
@sandbox_option
@on_option
def security_check(folder: str | None, wait: bool, sandbox: bool) -> None:
    """Have four read-only auditors look for security weaknesses."""
    from dad.cli.team_board import follow_to_end

    run = call("team.security_check", dir=directory(folder), sandbox=sandbox, env=dict(os.environ))
    click.echo(run["id"], file=sys.stderr if wait else None)
    if wait:
        follow_to_end([run["id"]])
