"""Printing a team run as it goes. It is also what the first pane of a run's tab shows."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import indent
from typing import Any

import click

from dad import wire
from dad.cli.common import call, host, printable
from dad.core.records import revive
from dad.core.team import standing
from dad.core.team.run import Entry, Outcome, Seat, TeamRun
from dad.errors import DadError, Unreachable

HEADING = ("ID", "NAME", "STATUS", "PHASE", "TOKENS", "OUTCOME", "TASK")
LISTS = ("acceptance", "steps", "done", "omitted", "manual_steps", "findings", "evidence", "screenshots")
COLOURS = {"done": "green", "paused": "yellow", "cancelled": "red"}


def _revived(plain: dict[str, Any]) -> TeamRun:
    return replace(
        revive(TeamRun, plain),
        seats=[revive(Seat, each) for each in plain["seats"]],
        ledger=[revive(Entry, each) for each in plain["ledger"]],
        outcomes=[revive(Outcome, each) for each in plain["outcomes"]],
    )


def row(plain: dict[str, Any]) -> Sequence[str]:
    run = _revived(plain)
    status = run.status + " (quarantined)" * bool(run.quarantine) + " (archived)" * run.archived
    tokens = "" if run.tokens is None else f"{run.tokens:,}"
    title = f"{run.task} {run.title}"[:60]
    return run.id, run.name, status, run.phase, tokens, standing.badges(run)["outcome"], title


def _entry(entry: Entry) -> str:
    output = entry.output
    verdict = output.get("verdict") or {True: "passed", False: "failed", None: ""}[output.get("passed")]
    moved = entry.after[:8] if entry.before == entry.after else f"{entry.before[:8]}..{entry.after[:8]}"
    who = "checks" if entry.stage == "checks" else entry.role
    heading = click.style(f"{entry.phase} · {who}", bold=True) + click.style(f"  {moved}  ", dim=True)
    heading += click.style(verdict, fg="red" if verdict in ("failed", "rejected") else "green")
    lines = [f"{name.replace('_', ' ')}: {item}" for name in LISTS for item in output.get(name, ())]
    lines += [f"open: {item}" for item in output.get("open_items", ())]
    return f"{heading}\n{indent(printable(chr(10).join([output['summary'], *lines])), '  ')}\n"


class Board:
    """Prints what is new since it last printed."""

    def __init__(self) -> None:
        self.entries = -1
        self.said: list[str] = []

    def show(self, plain: dict[str, Any]) -> None:
        run = _revived(plain)
        if self.entries < 0:
            click.secho(printable(f"{run.task} {run.title}".strip()), bold=True)
            place = (
                f"{run.id} · {run.branch} from {run.base} · {'sandboxed' if run.sandbox else 'no sandbox'}"
            )
            click.secho(printable(f"{place} · {run.dir}\n"), dim=True)
        for entry in run.ledger[max(self.entries, 0) :]:
            click.echo(_entry(entry))
        now = list(self._standing(run))
        for line in now:
            if line not in self.said:
                click.secho(printable(line), fg=COLOURS.get(run.status, "blue"))
        self.entries, self.said = len(run.ledger), now

    def _standing(self, run: TeamRun) -> Iterator[str]:
        yield from (f"Correction: {text}" for text in run.corrections)
        yield from standing.receipts(run)
        if run.status != "running":
            yield from (f"Still open: {text}" for text in run.open_items.values())
        if (
            run.status != "running"
            or run.stage in standing.DOING
            or any(not seat.output for seat in run.seats)
        ):
            yield "  ".join(
                filter(None, [f"▸ {standing.progress(run)}", standing.gate_marks(run), run.reason])
            )
        if run.quarantine:
            yield standing.quarantine(run)
        if run.status == "paused":
            yield f"To go on: dad team --resume {run.id} [-d CORRECTION]"


def follow_to_end(ids: Sequence[str]) -> None:
    unfinished = []
    for id in ids:
        board, run = Board(), call("team.get", run=id)
        board.show(run)
        while run["status"] in ("queued", "running"):
            board.show(run := call("team.get", run=id, after=run["updated_at"]))
        if run["status"] != "done":
            unfinished.append(f"{run['name']} is {run['status']}")
    if unfinished:
        raise DadError("; ".join(unfinished))


def follow_for_ever(name: str) -> None:
    """It waits out a daemon's absence, and starts none: the daemon may have been stopped on purpose."""
    board, after, ask = Board(), None, call if host() else wire.call
    while True:
        try:
            board.show(run := ask("team.get", run=name, after=after))
            name, after = run["id"], run["updated_at"]
        except Unreachable:
            time.sleep(0.5)
