"""Looking at, stopping and replacing the daemon."""

import os
import sys
from typing import Any

import click

from dad import __version__, paths, wire
from dad.cli.common import json_option, print_json, printable
from dad.errors import DadError, Unreachable
from dad.local import startup

PATIENCE_SECONDS = 3


def _ask(method: str) -> Any:
    return wire.send(paths.attach_socket(), wire.encode(method, {}), timeout=PATIENCE_SECONDS)


@click.group()
def daemon() -> None:
    """Inspect, stop or restart the daemon."""


@daemon.command()
def serve() -> None:
    """Run the daemon in the foreground."""
    from dad.daemon import main

    main.serve(None)


def _row(agent: dict[str, Any]) -> dict[str, Any]:
    row = {
        "agent_id": agent["id"],
        "pane_id": agent["id"],
        "label": agent["name"],
        "cwd": agent["dir"],
        "role": agent["role"] + (" (orchestrator)" if agent["lead"] else ""),
        "status": agent["status"],
        "active_tool": agent["tool"] and {"name": agent["tool"]},
        "tmux_pane": agent["tmux_pane"],
        "pid": agent["pid"],
    }
    return {key: value for key, value in row.items() if value}


@daemon.command()
@json_option
def status(as_json: bool) -> None:
    """List the agents. It starts no daemon, and exits 1 if there is none."""
    try:
        deck = _ask("daemon.status")
    except Unreachable as error:
        click.echo(f"daemon status: unavailable ({error})", err=True)
        sys.exit(1)
    rows = [_row(agent) for agent in deck["agents"]]
    if as_json:
        print_json({"schema_version": 2, "agents": rows, "daemon_pid": deck["daemon_pid"]})
        return
    lines = ["PANE\tAGENT\tROLE\tSTATUS\tTOOL\tLABEL\tCWD" if rows else "no managed agents"]
    for row in rows:
        row["tool"] = row.get("active_tool", {}).get("name", "-")
        cells = (
            row.get(key, "-") for key in ("pane_id", "agent_id", "role", "status", "tool", "label", "cwd")
        )
        lines.append("\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in cells))
    click.echo(printable("\n".join(lines)))


@daemon.command()
@click.option("--force", is_flag=True, help="Stop running agents too. The next start restores them.")
def stop(force: bool) -> None:
    """Stop the daemon. It refuses while agents run."""
    if not startup.stop_daemon(force):
        click.echo("no daemon running")


@daemon.command()
@click.option("--force", is_flag=True, hidden=True)
def restart(force: bool) -> None:
    """Replace the daemon with one of this build and this environment. No agent stops."""
    startup.restart_daemon()
    startup.ensure_daemon()


@daemon.command()
def endpoint() -> None:
    """Print the attach socket's path, if a daemon answers there."""
    _ask("daemon.ping")
    click.echo(paths.attach_socket())


@daemon.command()
def hello() -> None:
    """Print this build's versions as JSON. It contacts no daemon."""
    print_json(
        {
            "ok": True,
            "server_version": wire.PROTOCOL,
            "build_version": f"{__version__}+{wire.build():.0f}",
            "version": __version__,
        }
    )


@click.group()
def snapshot() -> None:
    """Manage the saved deck."""


@snapshot.command()
def clear() -> None:
    """Have the next start restore nothing. Running agents are left alone."""
    try:
        os.makedirs(paths.state(), 0o700, exist_ok=True)
        with open(paths.fresh_start(), "w"):
            pass
    except OSError as error:
        raise DadError(f"cannot write to {paths.state()}: {error.strerror}") from None
    click.echo(
        "Cleared the local saved-session snapshot. "
        "The next `dot-agent-deck` startup will begin from an empty dashboard."
    )
