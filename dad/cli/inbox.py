"""What needs you, from a shell."""

import time
from collections import Counter
from typing import Any

import click

from dad import paths, wire
from dad.cli.common import call, json_option, look, on_option, print_json, print_table, printable
from dad.core.durations import age
from dad.errors import DadError

request_option = click.option(
    "--request", default="", metavar="REF", help="Only if this request, from `dad inbox`, is the open one."
)
COUNTED = {"Thinking": "working", "Working": "working", "Compacting": "working", "Idle": "idle"}


@click.command()
@click.option("--dismiss", metavar="ITEM", multiple=True, help="Take this item off the list.")
@click.option("--cancel", metavar="REF", multiple=True, help="Withdraw this held message.")
@json_option
@on_option
def inbox(dismiss: tuple[str, ...], cancel: tuple[str, ...], as_json: bool) -> None:
    """List what needs you, oldest first."""
    for id in dismiss:
        call("inbox.dismiss", id=id)
    for id in cancel:
        call("message.cancel", id=id)
    items = look("inbox.list", [])
    if as_json:
        print_json(items)
    elif items:
        print_table(("ITEM", "AGENT", "REF", "AGE", "WHAT"), map(_row, items))
    else:
        click.echo("Nothing needs you.")


def _row(item: dict[str, Any]) -> tuple[str, ...]:
    what = f"{item['title']}: {item['text']}" if item["text"] else item["title"]
    return item["id"], item["agent"], item["ref"], age(time.time() - item["since"]), what


@click.command()
@click.argument("agent")
@request_option
@on_option
def approve(agent: str, request: str) -> None:
    """Allow, once, what an agent is asking permission for."""
    click.echo(printable(f"Approved {call('inbox.approve', agent=agent, request=request)}"))


@click.command()
@click.argument("agent")
@request_option
@on_option
def deny(agent: str, request: str) -> None:
    """Refuse what an agent is asking permission for."""
    click.echo(printable(f"Denied {call('inbox.deny', agent=agent, request=request)}"))


@click.command("status-line")
@click.option("--tmux", "styled", is_flag=True, help="Colour the count that needs you, in tmux's notation.")
def status_line(styled: bool) -> None:
    """Print one short line for a status bar. It starts no daemon, and prints nothing without one."""
    request = wire.encode("subscribe", {"tables": ["agents", "attention"]})
    try:
        tables = wire.send(paths.attach_socket(), request, timeout=2)
    except DadError:
        return
    counts = Counter(COUNTED.get(agent["status"]) for agent in tables["agents"])
    parts = [f"{counts[word]} {word}" for word in ("working", "idle") if counts[word]]
    if count := len(tables["attention"]):
        needs = f"◆ {count} need{'s' * (count == 1)} you"
        parts.insert(0, f"#[fg=magenta,bold]{needs}#[default]" if styled else needs)
    click.echo(" · ".join(parts))
