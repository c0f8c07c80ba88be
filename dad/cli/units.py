"""`dad dispatch`, `queue`, `diff`, `check` and `land`."""

import os
import sys
from typing import Any

import click

from dad import paths, wire
from dad.cli.common import (
    call,
    directory,
    host,
    json_option,
    look,
    on_option,
    print_json,
    print_table,
    printable,
    read_text,
)
from dad.errors import DadError

Unit = dict[str, Any]
SETUP_PATIENCE = 20  # Seconds. An agent's shell tool gives up on a command that takes minutes.


def _env() -> dict[str, str] | None:
    return None if host() else dict(os.environ)


def _call(method: str, unit: str, **params: Any) -> Any:
    return call(method, unit=unit, dir=directory(None), **params)


@click.command()
@click.argument("name", required=False)
@click.option("--task", help="The unit's task. It must stand on its own.")
@click.option("--task-file", metavar="PATH", help="Read the task from a file, or from stdin with -.")
@click.option("--single", is_flag=True, help="Start one agent: default_command, or claude.")
@click.option("--orchestration", metavar="NAME", help="Start this orchestration; empty for the default.")
@click.option("--list-targets", is_flag=True, help="Print what can be dispatched here.")
@click.option("--base-branch", default="", metavar="BRANCH", help="Start from it, not from the current one.")
@click.option("--branch", default="", metavar="BRANCH", help="The new branch. Default: agent/dispatch-NAME.")
@click.option("--existing-branch", default="", metavar="BRANCH", help="Continue it instead of making one.")
@click.option("--after", multiple=True, metavar="UNIT", help="Wait for its report, and start from its work.")
@click.option("--require-checks", is_flag=True, help="Accept its report only once the checks pass.")
@click.option("--sandbox", is_flag=True, help="Confine it to its worktree.")
@json_option
def dispatch(
    name: str | None,
    task: str | None,
    task_file: str | None,
    list_targets: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Start an agent or an orchestration on a task, in a git worktree of its own."""
    in_pane = bool(paths.setting("PANE_ID"))
    if list_targets:
        if name or task or task_file or any(options.values()):
            raise click.UsageError("--list-targets cannot be combined with other arguments")
        ask = wire.call_as_pane if in_pane else call
        _print_targets(ask("dispatch.targets" if in_pane else "unit.targets", dir=directory(None)), as_json)
        return
    if name is None:
        raise click.UsageError("give the unit a NAME, such as fix-login")
    order = {
        "dir": directory(None),
        "name": name,
        "task": read_text(task, task_file, "--task and --task-file"),
        **options,
    }
    if in_pane:
        unit = wire.call_as_pane("dispatch", **order, env=_env())
        unit = wire.call_as_pane("dispatch.await_start", unit=unit["id"], timeout=SETUP_PATIENCE)
    else:
        unit = call("unit.dispatch", **order, env=_env())
        unit = call("unit.await_start", unit=unit["id"], timeout=SETUP_PATIENCE)
    if as_json:
        print_json(unit)
    else:
        click.echo(f"dispatch: {_outcome(unit)}")


def _print_targets(targets: list[dict[str, Any]], as_json: bool) -> None:
    from shlex import quote

    if as_json:
        print_json(targets)
        return
    click.echo("Available dispatch targets:\n  single            one agent (--single)")
    for target in targets:
        name = quote(target["name"])
        name = name if name.startswith("'") else f"'{name}'"
        mark = "  [default]" * target["default"]
        click.echo(f"  orchestration     {name} — {target['roles']} roles (--orchestration {name}){mark}")
    if targets:
        click.echo("\nAsk the user which they want before dispatching, then pass the matching flag.")


def _outcome(unit: Unit) -> str:
    name = unit["name"]
    if unit["state"] == "queued":
        return f"queued {name}: {unit['reason']}"
    if unit["state"] == "preparing":
        return f"{name} starts when its setup command ends; to watch: dad read {unit['setup_agent']}"
    what = f"orchestration '{unit['orchestration']}'" if unit["orchestration"] else "agent"
    where = f"on {unit['branch']}, from {unit['base']} at {unit['start_commit'][:8]}"
    return f"spawned isolated {what} for {name} in {unit['path']} {where}"


def new_in_worktree(dir: str, name: str, command: str, kind: str, prompt: str | None, **options: Any) -> str:
    """`dad new --worktree`: the agent's id, once it has started."""
    fields = {"dir": dir, "name": name, "command": command, "kind": kind, "prompt": prompt or None}
    unit = call("unit.new", **fields, **options, env=_env())
    unit = call("unit.await_start", unit=unit["id"], timeout=0)
    if unit["state"] == "preparing":
        click.echo(f"Setting up {unit['path']}; to watch: dad attach {unit['setup_agent']}", err=True)
        unit = call("unit.await_start", unit=unit["id"])
    return str(unit["agent"])


@click.group(invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Include past units.")
@json_option
@on_option
@click.pass_context
def queue(context: click.Context, everything: bool, as_json: bool) -> None:
    """List, cancel and start units."""
    if not context.invoked_subcommand:
        context.forward(list_units)


@queue.command("list")
@click.option("--all", "everything", is_flag=True, help="Include past units.")
@json_option
@on_option
def list_units(everything: bool, as_json: bool) -> None:
    """Units that wait, work or still have a worktree."""
    from dad.core import units
    from dad.core.records import revive

    found = look("unit.list", [], all=everything)
    if as_json:
        print_json(found)
        return
    if not found:
        click.echo("No units.")
        return
    rows = [
        (
            unit.id,
            unit.name,
            "held" if unit.held else unit.state,
            unit.branch,
            units.figures(unit),
            units.note(unit),
        )
        for unit in (revive(units.Unit, plain) for plain in found)
    ]
    print_table(("ID", "NAME", "STATE", "BRANCH", "CHANGES", "NOTE"), rows)


@queue.command()
@click.argument("units", nargs=-1, required=True)
@on_option
def cancel(units: tuple[str, ...]) -> None:
    """Take units out of the queue, or stop them. Unsaved work and branches stay."""
    for name in units:
        click.echo(f"cancelled {_call('unit.cancel', name)['name']}")


@queue.command()
@click.argument("unit")
@on_option
def start(unit: str) -> None:
    """Start a queued unit now, whatever it waits for, or try a failed one again."""
    started = _call("unit.start", unit, env=_env())
    click.echo(_outcome(call("unit.await_start", unit=started["id"], timeout=SETUP_PATIENCE)))


@click.command()
@click.argument("unit")
@click.option("--stat", is_flag=True, help="Only the commits, and the lines changed in each file.")
@json_option
@on_option
def diff(unit: str, stat: bool, as_json: bool) -> None:
    """Show all that a unit has changed, committed or not."""
    from dad.core import patches, units
    from dad.core.records import revive

    found = _call("unit.diff", unit, stat=stat)
    if as_json:
        print_json(found)
        return
    heading = units.heading(revive(units.Unit, found["unit"]))
    text = "\n".join([*heading, *patches.preface(found["commits"], found["report"]), found["patch"]])
    if sys.stdout.isatty():
        lines = printable(text.replace("\r\n", "\n")).splitlines()
        click.echo_via_pager(click.style(line, fg=patches.colour(line)) + "\n" for line in lines)
    else:
        click.echo(text, nl=False, color=True)  # As it is, so that `git apply` takes it.
    if found["truncated"]:
        raise DadError(f"the patch was cut at 4 MiB; use git diff on {found['unit']['branch']} for the rest")


@click.command()
@click.argument("unit")
@on_option
def check(unit: str) -> None:
    """Run the project's checks on a unit's commit."""
    checked = _call("unit.check", unit, env=_env())
    click.echo(f"checks passed on {checked['name']} at {checked['checked'][:8]}")


@click.command()
@click.argument("units", nargs=-1, required=True)
@click.option("--pr", is_flag=True, help="Push the branch and open a pull request instead of merging.")
@click.option("--hand-back", is_flag=True, help="Give a conflict or a failed check to the unit's agent.")
@on_option
def land(units: tuple[str, ...], pr: bool, hand_back: bool) -> None:
    """Check each unit's work merged with its base, then merge it. One that fails changes nothing."""
    failed = False
    for name in units:
        try:
            landing = _call("unit.land", name, pr=pr, hand_back=hand_back, env=_env())
        except DadError as error:
            click.echo(f"Error: {error}", err=True)
            failed = True
        else:
            click.echo(landing["summary"])
    sys.exit(failed)
