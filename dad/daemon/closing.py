"""Ending what belonged to an agent once its record has gone."""

import asyncio
import shutil
from contextlib import suppress
from dataclasses import dataclass

from dad import paths, processes
from dad.core.records import Agent
from dad.daemon import environment, launch, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Table, Transaction
from dad.daemon.tables import AGENTS, RUNS
from dad.tmux.control import TmuxError


@dataclass(frozen=True)
class Remains:
    """A closed agent whose processes may still run. It is stored, so that a crash does not spare them."""

    id: str
    token_hash: str
    environment: str


REMAINS = Table("remains", Remains, public=False)


@AGENTS.reacts
def _closed(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and not new:
        tx.log("closed", old.id, old.name)
        remains = tx.put(REMAINS, Remains(old.id, old.token_hash, environment.key_of(old)))
        tx.after(lambda: tx.deck.spawn(_clear(tx.deck, remains)))


@registry.on_start
def _resume(deck: Deck) -> None:
    for remains in deck[REMAINS].values():
        deck.spawn(_clear(deck, remains))


async def _stop_processes(deck: Deck, agent_id: str, token_hash: str) -> None:
    pane, doomed = None, []
    async with deck.pane_lock:
        with suppress(TmuxError):
            pane = next(iter(await deck.tmux.panes(agent_id)), None)
        doomed = await asyncio.to_thread(launch.tree_of, pane, token_hash)
        if pane:
            with suppress(TmuxError):
                await deck.tmux.run(["kill-pane", "-t", pane.id])
    if left := await asyncio.to_thread(processes.end, doomed):
        with deck.change() as tx:
            tx.log("survivors", agent_id, f"these processes would not end: {left}")


async def _clear(deck: Deck, remains: Remains) -> None:
    await _stop_processes(deck, remains.id, remains.token_hash)
    await asyncio.to_thread(shutil.rmtree, paths.pane_dir(remains.id), ignore_errors=True)
    if remains.environment not in deck[RUNS]:
        with suppress(TmuxError):
            await environment.forget(deck, remains.environment)
    with deck.change() as tx:
        tx.delete(REMAINS, remains.id)


async def finished(deck: Deck, ids: list[str]) -> None:
    """Wait until the processes of these closed agents have ended."""
    await deck.until(lambda: not any(id in deck[REMAINS] for id in ids))
