"""A run's checkout: its sandbox, what is in it, and whether any process is still at work there."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import psutil

from dad import paths, processes
from dad.core.team import standing
from dad.core.team.run import ENDED, MAY_COMMIT, TeamRun, Tree
from dad.daemon import closing, registry, sandboxing
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.team import table
from dad.daemon.team.table import TEAM_RUNS
from dad.daemon.units import table as units
from dad.errors import DadError
from dad.git.checks import clean_commit
from dad.sandbox import private_git
from dad.sandbox.box import Box
from dad.sandbox.reach import within

MARK = paths.PREFIX + "TEAM_RUN"
PATIENCE_SECONDS = 3
RECHECK_SECONDS = 15


def screenshots(run: TeamRun, *names: str) -> str:
    return paths.state("screenshots", run.id, *names)


async def box_of(deck: Deck, run: TeamRun) -> Box:
    box = await sandboxing.describe(deck, unit := units.get(deck, run.id), unit.path)
    if box.branch != run.branch:
        raise DadError(f"{box.top} is no longer on {run.branch}; switch it back", "moved")
    box = replace(box, isolated=run.sandbox)
    if run.mode == "security":
        return replace(box, access="read")
    return replace(box, access="commit" if run.stage in MAY_COMMIT else "edit")


async def look(deck: Deck, run: TeamRun) -> Tree:
    """Judged with the repository's own index and settings, which no agent can write."""
    box = await box_of(deck, run)
    if box.isolated:
        await sandboxing.collect(box)
    git = private_git.outside(box)
    try:
        return Tree(await clean_commit(git))
    except DadError as error:
        if error.code != "dirty":
            raise
        return Tree(await git.tip(run.branch), str(error))


def _survivors(run: TeamRun, worktree: str) -> list[int]:
    """With no sandbox a process can shed its mark. A person's own shell in the worktree has a terminal."""
    found = set(processes.tree((), lambda env: env.get(MARK) == run.mark))
    for process in psutil.process_iter() if worktree and not run.sandbox else ():
        with suppress(*processes.GONE):
            if within(process.cwd(), worktree) and not process.terminal() and not _is_ours(process):
                found.add(process)
    return sorted(process.pid for process in found if processes.runs(process))


def _is_ours(process: psutil.Process) -> bool:
    return psutil.Process() in process.parents()


async def survivors(deck: Deck, run: TeamRun, patience: float = 0) -> Sequence[int]:
    """The processes that outlived the run's closed panes. They put it in quarantine, and their end lifts that."""
    await closing.finished(deck, list(deck[closing.REMAINS]))
    unit, give_up = units.get(deck, run.id), asyncio.get_running_loop().time() + patience
    while found := await asyncio.to_thread(_survivors, run, "" if unit.in_place else unit.path):
        if asyncio.get_running_loop().time() >= give_up:
            break
        await asyncio.sleep(0.2)
    now = deck.find(TEAM_RUNS, run.id)
    if now and not any(seat.agent for seat in now.seats) and list(now.quarantine) != found:
        table.apply(deck, run.id, lambda run: replace(run, quarantine=found))
    return found


async def require_quiet(deck: Deck, run: TeamRun) -> None:
    if found := await survivors(deck, run, PATIENCE_SECONDS):
        raise DadError(standing.quarantine(replace(run, quarantine=found)), "quarantined")


async def _watch(deck: Deck, id: str) -> None:
    while (run := deck[TEAM_RUNS].get(id)) and run.quarantine and await survivors(deck, run):
        await asyncio.sleep(RECHECK_SECONDS)


async def _leave(deck: Deck, run: TeamRun) -> None:
    unit = units.get(deck, run.id)
    if await survivors(deck, run, PATIENCE_SECONDS) or not (unit.in_place and run.sandbox):
        return
    try:
        box = replace(await sandboxing.describe(deck, unit, unit.path), branch=run.branch)
        await sandboxing.dismantle(box, lambda: run.id in deck[TEAM_RUNS])
    except (DadError, OSError) as error:
        with deck.change() as tx:
            units.flag(tx, unit, "sandbox", f"{run.name} left something behind", str(error))


@TEAM_RUNS.reacts
def _follow(tx: Transaction, old: TeamRun | None, new: TeamRun | None) -> None:
    if not old or not new:
        return
    if new.status in ENDED and old.status not in ENDED:
        tx.after(lambda: tx.deck.spawn(_leave(tx.deck, new)))
    if new.quarantine and not old.quarantine:
        tx.after(lambda: tx.deck.spawn(_watch(tx.deck, new.id)))
    if old.quarantine and not new.quarantine and new.id in tx[units.UNITS]:
        tx.update(units.UNITS, new.id, kept="")  # Its removal, if one is due, is tried again.


@registry.on_start
def _resume(deck: Deck) -> None:
    for run in deck[TEAM_RUNS].values():
        if run.quarantine:
            deck.spawn(_watch(deck, run.id))
