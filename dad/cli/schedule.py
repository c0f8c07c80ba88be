"""`dad schedule`."""

import json
import os
import time
from collections.abc import Callable
from typing import Any

import click

from dad import wire
from dad.cli.common import json_option, look, print_json, print_table, printable
from dad.errors import DadError, Unreachable

name_option = click.option("--name", required=True, help="The schedule's name.")


def field_options(required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    flag: dict[str, Any] = {"type": bool, "metavar": "true|false"}
    options = [
        name_option,
        click.option("--cron", required=required, help='When it runs, such as "0 9 * * MON-FRI".'),
        click.option("--working-dir", required=required, help="Where it runs; created if need be."),
        click.option("--command", help="Starts the agent, such as claude."),
        click.option("--prompt", required=required, help="What the agent is asked to do."),
        click.option("--shape", help="single, orchestration or orchestration:NAME. Empty: by the directory."),
        click.option("--new-tab-per-fire", **flag, help="Start a new agent for every run."),
        click.option("--enabled", **flag, help="false pauses it."),
        click.option("--timezone", help="Such as Europe/Berlin. Empty: this machine's."),
        click.option("--catch-up", **flag, help="Run once for the times missed in sleep or downtime."),
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.get("working_dir", "") and fields["working_dir"].split("/")[0] in (".", ".."):
        # In the file a relative path starts at the home directory, which nobody means by a dot.
        fields["working_dir"] = os.path.abspath(fields["working_dir"])
    return {key: value for key, value in fields.items() if value is not None}


def _tell_daemon() -> None:
    from dad.config.schedules import path

    try:
        _warn(wire.call("schedule.reload")["warnings"])
    except Unreachable:
        click.echo(
            f"note: wrote {path()} but could not reload the daemon (none is running); "
            "it will load when you next run `dad`, or at each login after `dad service install`",
            err=True,
        )


def _call_running(method: str, **params: Any) -> Any:
    try:
        return wire.call(method, **params)
    except Unreachable as error:
        raise DadError(f"no daemon is running ({error}); `dad daemon restart` starts one") from None


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(f"warning: {printable(warning)}", err=True)


@click.group()
def schedule() -> None:
    """Run prompts on a timetable."""


@schedule.command()
@field_options(required=True)
@click.option("--repo", metavar="OWNER/NAME", help="Start an agent for each open issue of this repository.")
@click.option("--max-per-run", type=int, help="With --repo: how many issues a run starts. Default: 3.")
@click.option("--label", help="With --repo: only issues with this label.")
@click.option("--query", help="With --repo: only issues that this search finds.")
def add(**options: Any) -> None:
    """Add a schedule."""
    from dad.local import schedules

    fields = _given(options)
    issues = {key: fields.pop(key) for key in ("repo", "max_per_run", "label", "query") if key in fields}
    if "repo" in issues:
        fields["issue_dispatch"] = issues
    elif not fields.get("command", "").strip():
        raise DadError("--command is required: give the one that starts your agent, such as claude")
    elif issues:
        _warn(["--max-per-run, --label and --query have no effect without --repo"])
    schedules.add(fields)
    _tell_daemon()


def _update(name: str, **changes: Any) -> None:
    from dad.local import schedules

    schedules.update(name, _given(changes))
    _tell_daemon()


@schedule.command()
@field_options(required=False)
def update(name: str, **changes: Any) -> None:
    """Change the fields that you give."""
    _update(name, **changes)


@schedule.command()
@name_option
def enable(name: str) -> None:
    """Resume a schedule."""
    _update(name, enabled=True)


@schedule.command()
@name_option
def disable(name: str) -> None:
    """Pause a schedule."""
    _update(name, enabled=False)


@schedule.command()
@name_option
def remove(name: str) -> None:
    """Delete a schedule. Its agents keep running."""
    from dad.local import schedules

    schedules.remove(name)
    _tell_daemon()


@schedule.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Print each schedule: when it runs, and what it opens."""
    from dad.config import schedules
    from dad.local.schedules import describe

    loaded = schedules.load()
    _warn(loaded.warnings)
    rows = [describe(each, time.time()) for each in loaded.schedules.values()]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        click.echo(
            f'{"enabled" if row["enabled"] else "disabled":8}  {row["name"]}  cron="{row["cron"]}"'
            f"  next={row['next']}  shape={row['shape'] or 'config-derived'}  dir={row['directory']}"
            f"  when={json.dumps(row['when'])}  opens={json.dumps(row['opens'], ensure_ascii=False)}"
        )
    if not rows:
        click.echo("No schedules.")


@schedule.command("run-now")
@name_option
def run_now(name: str) -> None:
    """Run a schedule at once. Needs a running daemon."""
    try:
        fire = _call_running("schedule.run", name=name)
    except DadError as failure:
        raise DadError(f"run-now failed: {failure}", failure.code) from None
    click.echo(f"skipped {name}: {fire['reason']}" if fire["state"] == "skipped" else f"ran {name}")


@schedule.command()
def reload() -> None:
    """Print the schedules that the daemon runs, after it reads the file again."""
    answer = _call_running("schedule.reload")
    _warn(answer["warnings"])
    click.echo(f"reloaded; registered: {', '.join(answer['registered'])}")


@schedule.command()
@click.option("--name", help="Only this schedule.")
@click.option("--limit", default=20, type=click.IntRange(1, 1000), show_default=True, help="How many.")
@json_option
def history(name: str | None, limit: int, as_json: bool) -> None:
    """Print how each run went, and why any was skipped."""
    fires = look("schedule.history", [], name=name, limit=limit)
    if as_json:
        print_json(fires)
    elif fires:
        print_table(("TIME", "SCHEDULE", "CAUSE", "OUTCOME", "REASON"), map(_history_row, fires))
    else:
        click.echo("No runs yet.")


def _history_row(fire: dict[str, Any]) -> tuple[str, ...]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(fire["due_at"]))
    outcome = fire["state"] + f" x{fire['count']}" * (fire["count"] > 1)
    return when, fire["schedule"], fire["cause"], outcome, fire["reason"]
