"""`dad worktree`. It works with no daemon."""

import asyncio
import os
from contextlib import suppress
from dataclasses import asdict

import click

from dad import wire
from dad.cli.common import json_option, print_json, print_table
from dad.errors import DadError, Unreachable
from dad.git.removal import Kept, password
from dad.local import worktrees


@click.group()
def worktree() -> None:
    """List and remove this repository's worktrees. Branches always stay."""


@worktree.command("list")
@json_option
def list_worktrees(as_json: bool) -> None:
    """Every linked worktree, and whether it can go."""
    found = asyncio.run(worktrees.survey(os.getcwd()))
    if as_json:
        print_json({"schema_version": 1, "worktrees": list(map(asdict, found))})
    elif found:
        rows = [(each.path, each.branch, each.pr_state, each.verdict, each.reason) for each in found]
        print_table(("PATH", "BRANCH", "PR", "VERDICT", "REASON"), rows)
    else:
        click.echo("No linked worktrees.")


@worktree.command()
@click.option(
    "--yes", is_flag=True, expose_value=False, help="Changes nothing: only dad's worktrees ever go."
)
def reclaim() -> None:
    """Remove dad's worktrees whose work has landed or been merged, and that hold nothing unsaved."""
    found = asyncio.run(worktrees.survey(os.getcwd()))
    for each in found:
        try:
            if each.verdict != "remove":
                raise Kept(each.path, each.reason)
            _remove(each.path)
        except Kept as kept:
            click.echo(kept)
    if not found:
        click.echo("No linked worktrees.")


@worktree.command()
@click.argument("name")
@click.option(
    "--discard",
    is_flag=False,
    flag_value="",
    metavar="[BRANCH]",
    help="Give up its unsaved files. Asks for the branch's name if it is not given.",
)
def remove(name: str, discard: str | None) -> None:
    """Remove one of dad's worktrees, named by its unit, branch or path."""
    checkout = asyncio.run(worktrees.find(os.getcwd(), name))
    try:
        _remove(checkout.path)
    except Kept as kept:
        if not kept.discardable:
            raise
        if discard is None:
            raise DadError(f"{kept}. To give that up: dad worktree remove {name} --discard") from None
        if not discard:
            click.echo(f"This destroys, in {checkout.path}: {kept.reason}")
            discard = click.prompt(f"Type {password(checkout)} to go on")
        _remove(checkout.path, discard)


def _remove(path: str, discard: str | None = None) -> None:
    asyncio.run(worktrees.remove(os.getcwd(), path, discard))
    click.echo(f"removed {path}")
    with suppress(Unreachable):
        wire.call("unit.refresh")
