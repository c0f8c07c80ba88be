"""Why an agent has its status, and what agents have used."""

import re
import time
from datetime import datetime
from typing import Any

import click

from dad.cli.common import call, json_option, look, on_option, print_json, print_table, printable

UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
BOXES = {"ready": "its input box", "busy": "a turn under way", "dialog": "a dialog", "absent": "no input box"}


def _clock(moment: float) -> str:
    return time.strftime("%T" if abs(time.time() - moment) < 43200 else "%F %T", time.localtime(moment))


@click.command()
@click.argument("agent")
@click.option("--lines", "-n", type=click.IntRange(0, 5000), default=20, help="How much history to show.")
@json_option
@on_option
def why(agent: str, lines: int, as_json: bool) -> None:
    """Show the evidence for an agent's status, and its last transitions."""
    found = call("agent.why", agent=agent, limit=lines)
    if as_json:
        return print_json(found)
    card, box = found["agent"], found["box"]
    facts = [
        ("Detail", card["detail"]),
        ("Resets", card["resets_at"] and _clock(card["resets_at"])),
        ("Agent", card["kind"] or "not one that dad knows"),
        ("Last event", _clock(card["active_at"]) if card["active_at"] else "none since it started"),
        *(("Open", item) for item in found["open"]),
        ("Background", card["background"] and "its last turn left work running"),
        ("Screen", card["kind"] and BOXES[box["state"]] + (box["text"] and f": {box['text']}")),
        ("Appears", found["activity"]),
        *(("Message", f"{each['id']} {each['state']} {each['reason']}") for each in found["messages"]),
        ("Limits", card["limits"]),
        ("Transcript", card["transcript"]),
    ]
    report = [f"{card['name']} is {card['status']} since {_clock(card['since'])}"]
    report += [f"  {name:<11} {' '.join(fact.split())}" for name, fact in facts if fact]
    report += ["", *(f"{_clock(each['at'])}  {each['kind']:<13} {each['text']}" for each in found["journal"])]
    return click.echo(printable("\n".join(report).rstrip()))


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> float:
    if span := re.fullmatch(r"(\d{1,9})([mhdw])", text or ""):
        return time.time() - int(span[1]) * UNITS[span[2]]
    try:
        return (
            datetime.fromisoformat(time.strftime("%F") if text == "today" else text).timestamp()
            if text
            else 0
        )
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give a span such as 12h or 7d, a date such as 2027-01-31, or today"
        ) from None


def _cells(total: dict[str, Any]) -> list[str]:
    tokens, cost, context = total["tokens"], total["cost_usd"], total["context_percent"]
    return [
        total["name"],
        ", ".join(total["models"]) or "unknown",
        "unknown" if tokens is None else f"{tokens:,}",
        "unknown" if cost is None else f"${cost:,.2f}" + "+" * (not total["complete"]),
        "" if context is None else f"{context:.0f}%",
    ]


@click.command()
@click.option("--since", callback=_moment, metavar="WHEN", help="A span (12h, 7d), a date, or today.")
@click.option(
    "--by", type=click.Choice(["agent", "run", "project", "model", "day"]), default="agent", show_default=True
)
@json_option
@on_option
def usage(since: float, by: str, as_json: bool) -> None:
    """Show tokens used, and cost where the agent reports it.

    A cost that ends in + leaves out conversations whose cost is unknown.
    """
    totals = look("usage.read", [], since=since, by=by)
    if as_json:
        print_json(totals)
    elif not totals:
        click.echo("No usage has been recorded" + " since then" * bool(since) + ".")
    else:
        heading = [by.upper(), "MODEL", "TOKENS", "COST", *["CONTEXT"] * (by == "agent")]
        print_table(heading, (_cells(total)[: len(heading)] for total in totals))
