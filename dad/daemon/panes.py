"""Keeping the records true to tmux: exits, panes made or killed natively, and a server that is new."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dad import processes
from dad.agents.registry import by_kind
from dad.api.agents import AdoptPane
from dad.core import names
from dad.core.records import Agent
from dad.core.runs import Run
from dad.daemon import events, launch, recognition, registry, restore
from dad.daemon.closing import REMAINS
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, RUNS
from dad.errors import DadError
from dad.tmux.deck import Pane

log = logging.getLogger(__name__)
# A machine that is shutting down ends its agents first, and those must come back.
SETTLING_SECONDS = 10
_programs: dict[str, str] = {}
_watched: set[int] = set()


async def follow(deck: Deck) -> None:
    while True:
        await deck.panes_changed.wait()
        deck.panes_changed.clear()
        try:
            await reconcile(deck)
        except DadError as error:
            log.warning("could not look at the panes: %s", error)
            await asyncio.sleep(1)
            deck.panes_changed.set()
        await asyncio.sleep(0.02)  # A burst of changes needs one more look, not one each.


async def reconcile(deck: Deck) -> None:
    async with deck.pane_lock:
        if deck.stopping:
            return
        panes = await deck.tmux.panes()
        for pane in panes:
            if pane.agent not in deck[AGENTS] and pane.agent not in deck[REMAINS]:
                with suppress(DadError):  # It may have gone again.
                    await _adopt(deck, pane)
                deck.panes_changed.set()
        by_id = {pane.id: pane for pane in panes}
        for agent in list(deck[AGENTS].values()):
            if (own := by_id.get(agent.tmux_pane)) and own.dead and agent.status != "Exited":
                events.drain(deck, agent.id)  # Its last words come before its end.
        with deck.change() as tx:
            for agent in list(tx[AGENTS].values()):
                if agent.server != deck.tmux.identity and agent.tmux_pane:
                    restore.bring_back(tx, agent)
                elif agent.pid:
                    _compare(tx, agent, by_id.get(agent.tmux_pane))
        for pane in panes:
            if pane.naming in ("renamed", "stale") and (named := deck[AGENTS].get(pane.agent)):
                await deck.tmux.rename(pane.id, named.name)
    for agent in deck[AGENTS].values():
        if launch.is_owed(agent):
            deck.spawn(launch.carry_out(deck, agent.id))
        elif agent.status != "Exited":
            _watch(deck, agent.pid, deck.panes_changed.set)
            if agent.inner_pid and agent.status != "NoAgent":
                _watch_inner(deck, agent)
    if any(pane.dead and pane.exit_code is None for pane in panes):
        await deck.tmux.collect_exits()
        deck.panes_changed.set()
        await asyncio.sleep(0.05)


def _compare(tx: Transaction, agent: Agent, pane: Pane | None) -> None:
    if pane is None:
        _programs.pop(agent.id, None)
        tx.delete(AGENTS, agent.id)
        return
    agent = tx.update(AGENTS, agent.id, tmux_window=pane.window, pid=pane.pid)
    if pane.naming == "renamed" and (name := names.for_agent(pane.window_name)):
        tx.update(AGENTS, agent.id, name=name)
    if pane.exit_code is not None and agent.status != "Exited":
        _exited(tx, agent, pane.exit_code)
    elif not pane.dead and agent.status == "Exited" and not agent.detail:  # Respawned with plain tmux.
        tx.update(AGENTS, agent.id, status="NoAgent", exit_code=None, settled=False, since=tx.now)
    if not pane.dead and _programs.get(agent.id) != pane.program:
        _programs[agent.id] = pane.program
        if agent.status == "NoAgent" or processes.is_shell(pane.program):
            tx.after(lambda: tx.deck.spawn(recognition.look(tx.deck, agent.id)))


def _exited(tx: Transaction, agent: Agent, code: int) -> None:
    tx.log("exited", agent.id, f"status {code}")
    unstarted = (
        agent.status in ("Starting", "NoAgent") and tx.now < agent.launched_at + recognition.LAUNCHER_SECONDS
    )
    if agent.resume and agent.command and code > 0 and unstarted and not agent.tracking.get("turn"):
        restore.start_over(tx, agent)
        return
    quiet = {"tool": "", "detail": "", "request": "", "approvable": False, "background": False}
    tx.update(AGENTS, agent.id, status="Exited", exit_code=code, since=tx.now, **quiet)


registry.deadlines(
    registry.Deadline(
        AGENTS,
        lambda deck, agent: (
            agent.since + SETTLING_SECONDS if agent.status == "Exited" and not agent.settled else None
        ),
        lambda tx, agent: tx.update(AGENTS, agent.id, settled=True),
    )
)


def _watch_inner(deck: Deck, agent: Agent) -> None:
    _watch(deck, agent.inner_pid, lambda: deck.spawn(recognition.look(deck, agent.id)))


@AGENTS.reacts
def _on_inner(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and new and new.inner_pid not in (0, old.inner_pid):
        tx.after(lambda: _watch_inner(tx.deck, new))


def _watch(deck: Deck, pid: int, then: Callable[[], object]) -> None:
    """Learn of an exit at once. Without pidfd, tmux's subscription tells within a second."""
    if pid in _watched or not hasattr(os, "pidfd_open"):
        return
    loop = asyncio.get_running_loop()

    def ended(handle: int) -> None:
        loop.remove_reader(handle)
        os.close(handle)
        loop.call_later(0.02, _watched.discard, pid)
        then()

    try:
        handle = os.pidfd_open(pid)
    except OSError:
        loop.call_later(0.02, then)
        return
    _watched.add(pid)
    loop.add_reader(handle, ended, handle)


async def _adopt(deck: Deck, pane: Pane) -> Agent:
    """Give a card to a pane that has none: one made with plain tmux, or one that a lost database knew."""
    tagged = await deck.tmux.option(pane.id, "@dad_record")
    directory = await deck.tmux.option(pane.id, "pane_current_path")
    with deck.change() as tx:
        if tagged:
            agent = _recover(tx, json.loads(tagged))
        else:
            run = pane.run if pane.run in tx[RUNS] else ""
            chosen = pane.naming != "shared" and pane.window_name not in ("dad", pane.program)
            name = pane.window_name if chosen else ""
            agent = launch.create(tx, dir=directory or "/", name=name, run=run, pid=pane.pid)
        where = {"tmux_pane": pane.id, "tmux_window": pane.window, "server": deck.tmux.identity}
        agent = tx.update(AGENTS, agent.id, pid=pane.pid, launched_at=tx.now, **where)
    await deck.tmux.tag(pane.id, launch.tags(deck, agent))
    return agent


def _recover(tx: Transaction, tagged: dict[str, object]) -> Agent:
    agent = AGENTS.codec.validate_python(tagged["agent"])
    tx.skip_past("agent", agent.id)
    if tagged["run"] and agent.run not in tx[RUNS]:
        run: Run = tx.put(RUNS, RUNS.codec.validate_python(tagged["run"]))
        tx.skip_past("run", run.id.removeprefix("r"))
    tx.log("adopted", agent.id, agent.name)
    # Its next event, or its screen, says what it is doing; it may have had any number of turns.
    return tx.put(
        AGENTS, replace(agent, pid=1, turns=1, status="Starting" if by_kind(agent.kind) else "NoAgent")
    )


@registry.serves(AdoptPane)
async def adopt_pane(deck: Deck, call: AdoptPane) -> dict[str, str]:
    await reconcile(deck)
    async with deck.pane_lock:
        agent = next((agent for agent in deck[AGENTS].values() if agent.tmux_pane == call.tmux_pane), None)
        if agent is None:
            raise DadError(f"the deck has no pane {call.tmux_pane}", "not_found")
        process = await launch.prepare(deck, agent.id)
        await deck.tmux.tag(agent.tmux_pane, process.tags)
    return dict(process.env)
