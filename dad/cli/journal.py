"""The journal of what has happened on the deck."""

import time
from collections.abc import Iterator
from typing import Any

import click

from dad import wire
from dad.cli.common import call, host, json_option, look, on_option, print_json, printable
from dad.errors import DadError

Entry = dict[str, Any]
NEWEST, PAGE = 100, 5000
AWAY = ("unreachable", "stopped", "host_unreachable", "host_stopped")
RETRY_SECONDS = 0.2


def _stored(after: int | None, agent: str) -> Iterator[Entry]:
    limit = NEWEST if after is None else PAGE
    while True:
        yield from (entries := look("journal.read", [], after=after, agent=agent, limit=limit))
        if len(entries) < PAGE:
            return
        after = entries[-1]["seq"]


def _live(after: int | None, agent: str) -> Iterator[Entry]:
    """It waits for a daemon that has gone, but starts no other: that would undo `daemon stop`."""
    asked = {"agent": agent, "wait": True} | ({"host": host()} if host() else {})
    while True:
        try:
            entries = wire.call("journal.read", after=after, limit=NEWEST if after is None else PAGE, **asked)
        except DadError as error:
            if error.code not in AWAY:
                raise
            time.sleep(RETRY_SECONDS)
        else:
            yield from entries
            after = entries[-1]["seq"]


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing entries, through restarts of the daemon.")
@click.option(
    "--after",
    type=click.IntRange(0, 1 << 62),
    metavar="SEQ",
    help="Start after this sequence number. Default: the last 100.",
)
@click.option("--agent", default="", metavar="AGENT", help="Only this agent's.")
@json_option
@on_option
def events(follow: bool, after: int | None, agent: str, as_json: bool) -> None:
    """Print the journal. With --json, one object a line."""
    if follow or after:
        newest = sum(entry["seq"] for entry in call("journal.read", agent=agent, limit=1))
        if after and not agent and after > newest:
            raise DadError(f"this deck's journal ends at {newest}, before {after}", "not_found")
    for entry in (_live if follow else _stored)(after, agent):
        if after and not agent and (lost := entry["seq"] - after - 1):
            click.echo(f"warning: the {lost} entries after {after} are no longer kept", err=True)
        after = entry["seq"]
        if as_json:
            print_json(entry)
        else:
            when = time.strftime("%F %T", time.localtime(entry["at"]))
            text = " ".join(entry["text"].split())
            click.echo(printable(f"{after} {when} {entry['agent'] or '-':>3} {entry['kind']:<11} {text}"))
