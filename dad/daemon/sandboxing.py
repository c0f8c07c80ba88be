"""Giving agents and commands their sandboxes, and bringing out what they commit."""

import asyncio
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from dad import paths
from dad.config.project import FILE_NAME
from dad.core.records import BETWEEN_TURNS, Agent
from dad.core.units import Unit, dir_within
from dad.daemon import registry
from dad.daemon.deck import Deck
from dad.daemon.handoff import FOLDER
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import table
from dad.errors import DadError
from dad.git import repository
from dad.git.run import Git
from dad.sandbox import confine, private_git
from dad.sandbox.box import Box
from dad.sandbox.reach import within

AT_REST = {*BETWEEN_TURNS, "Exited"}
_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


async def require(top: str) -> None:
    for ours in (os.path.expanduser("~"), paths.state()):
        if within(os.path.realpath(ours), top):
            raise DadError(f"no sandbox is available for {top}, because it holds {ours}", "no_sandbox")
    await asyncio.to_thread(confine.require, top)


async def describe(deck: Deck, unit: Unit, top: str) -> Box:
    """The sandbox for one of a unit's checkouts."""
    common = unit.repo
    checkout = await repository.checkout_at(Git(common), common, top)
    if not checkout:
        raise DadError(f"{top} is no longer a checkout of its repository", "not_found")
    allowed, file = deck.settings.sandbox, os.path.join(os.path.realpath(unit.project), FILE_NAME)
    # dad writes there from outside. At the top, nothing can stand in for the checkout or its `.git`.
    files = Path(os.path.realpath(dir_within(unit, top)), FOLDER)
    pinned = [str(each) for each in (files, *files.parents) if Path(checkout.path) in each.parents]
    return Box(
        unit=unit.id,
        top=checkout.path,
        common=common,
        admin=checkout.admin,
        branch=checkout.branch,
        state=paths.state(),
        hidden=[paths.config_dir(), paths.run()],
        pinned=pinned if len(pinned) > 1 else [],
        guarded=[file] * within(file, checkout.path),
        read=[os.path.normpath(os.path.expanduser(path)) for path in allowed.read],
        write=[os.path.normpath(os.path.expanduser(path)) for path in allowed.write],
        pass_env=allowed.pass_env,
    )


async def collect(box: Box) -> None:
    """Make the sandbox's git directory if it has none, and bring its branch into step with the repository's."""
    async with _turns[box.place]:
        if os.path.exists(box.private_git):
            await private_git.collect(box)
        else:
            await require(box.top)
            await private_git.make(box)


async def dismantle(box: Box, is_wanted: Callable[[], bool]) -> None:
    """In the user's own checkout, no worktree's removal takes the private git directory away."""
    async with _turns[box.place]:
        if os.path.exists(box.private_git):
            await private_git.collect(box)
            await private_git.rescue(box)
            if not is_wanted():
                await asyncio.to_thread(shutil.rmtree, box.place)


@table.sandboxes
async def _for_unit(deck: Deck, unit: Unit, checkout: str) -> Sequence[str]:
    box = await describe(deck, unit, checkout)
    await collect(box)
    return box.wrapper


@table.collects
async def _from_unit(deck: Deck, unit: Unit, final: bool) -> None:
    if os.path.isdir(unit.path):
        box = replace(await describe(deck, unit, unit.path), branch=unit.branch)
        if os.path.exists(box.private_git):
            await collect(box)
            await (private_git.rescue(box) if final else private_git.refresh(box, unit.base))


@AGENTS.reacts
def _after_each_turn(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and new and new.wrapper and old.status not in (new.status, "Starting") and new.status in AT_REST:
        if unit := table.of_agent(tx.state, new):
            tx.after(lambda: tx.deck.spawn(_catch_up(tx.deck, unit)))


@registry.on_start
def _after_absence(deck: Deck) -> None:
    for unit in deck[table.UNITS].values():
        if unit.sandbox and unit.agent:
            deck.spawn(_catch_up(deck, unit))


async def _catch_up(deck: Deck, unit: Unit) -> None:
    if table.KINDS[unit.kind].steers_itself:
        return
    title, failure = "", ""
    try:
        await table.collect(deck, unit)
    except (DadError, OSError) as error:
        title, failure = f"The commits of {unit.name} are still in its sandbox", str(error)
    with deck.change() as tx:
        if not (unit := table.get(deck, unit.id)).closed:
            table.flag(tx, unit, "sandbox", title, failure)
