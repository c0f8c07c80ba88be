"""Telling from a pane's processes and screen what its events cannot: which agent it is, and when it is ready."""

import asyncio
import os
import re
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from dad import processes
from dad.agents.adapter import Adapter
from dad.agents.registry import adapters, by_kind, recognise
from dad.agents.screen import plain
from dad.core import mailbox
from dad.core.events import Box, Event
from dad.core.records import Agent
from dad.daemon import kit, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, MESSAGES
from dad.errors import DadError
from dad.tmux.deck import Glance

LAUNCHER_SECONDS = 30  # How long an unknown command may take to turn into an agent.
SILENCE_SECONDS = 30  # How long an agent may take to say that it has started, if its box is there.
BLANK_SECONDS = (
    5  # Until then, an unknown program that has drawn nothing may still be about to ask something.
)
QUESTION = re.compile(r"(?i)[\[(]y(es)?(/no?)?[\])]|pass(word|phrase)[^:]*:\s*$")
BYPASSED = "Its launcher bypasses dad's shim: hand-off commands ask permission, and it cannot be resumed."
SILENT = "It sends no events, so its status is not live. Check that its hooks are not turned off."


@dataclass(frozen=True)
class Sight:
    agent: Agent
    box: Box
    touched: bool = False


def is_unsettled(agent: Agent) -> bool:
    """Whether only watching it will tell what it becomes."""
    unknown = agent.status == "NoAgent" and not agent.kind and bool(agent.command)
    young = time.time() < agent.launched_at + LAUNCHER_SECONDS
    return agent.status == "Starting" or agent.request.startswith("screen-") or (unknown and young)


async def look(deck: Deck, agent_id: str) -> Sight | None:
    """See an agent as it is now, and bring its record up to date. None if it changed while we looked."""
    before = deck[AGENTS].get(agent_id)
    if before and before.status == "Exited":
        return Sight(before, Box("absent"))
    if not before or not before.pid:
        return None
    glance = await deck.tmux.glance(before.tmux_pane)
    running, listens = None, ""
    if (
        not before.kind
        or before.status == "NoAgent"
        or before.inner_pid
        or processes.is_shell(glance.program)
    ):
        running = await asyncio.to_thread(processes.foreground, before.pid)
        listens = (
            "keys" if processes.reads_keys(glance.tty) else "line" * processes.waits_for_line(before.pid)
        )
        glance = await deck.tmux.glance(
            before.tmux_pane
        )  # After those, since a program asks before it listens.
    agent = deck[AGENTS].get(agent_id)
    if not agent or (agent.launch, agent.status, agent.since) != (before.launch, before.status, before.since):
        return None
    if running is not None:
        agent = _by_processes(agent, running)
    adapter = by_kind(agent.kind)
    box = adapter.read_box(glance.screen) if adapter else _unknown_box(agent, glance, listens)
    if running == {}:
        box = Box("absent", mailbox.SHELL)
    moved = _by_screen(agent, adapter, box) if adapter else agent
    arrived = box.state == "ready" and (
        not adapter or (moved.status != agent.status and moved.status == "Idle")
    )
    if moved != deck[AGENTS][agent_id] or (arrived and os.path.exists(kit.ticket(agent_id))):
        with deck.change() as tx:
            moved = tx.put(AGENTS, _take_ticket(tx, moved) if arrived else moved)
    return Sight(moved, box, glance.touched)


def _by_processes(agent: Agent, running: dict[int, list[str]]) -> Agent:
    # An agent that is a script has its interpreter's name first.
    named = ((pid, recognise(shlex.quote(word))) for pid, argv in running.items() for word in argv[:2])
    pid, adapter = next(((pid, adapter) for pid, adapter in named if adapter), (0, None))
    now = time.time()
    if agent.status == "NoAgent":
        leaving = agent.active_at and now < agent.since + 1
        return (
            replace(agent, kind=adapter.kind, status="Starting", since=now)
            if adapter and not leaving
            else agent
        )
    if agent.status != "Starting" and not adapter and (not running or agent.inner_pid not in (0, *running)):
        return replace(
            agent, status="NoAgent", since=now, tool="", detail="", request="", tracking={}, inner_pid=0
        )
    if agent.inner_pid not in running and (pid or agent.active_at):
        return replace(agent, inner_pid=pid or processes.newest_outermost(running))
    return agent


def _unknown_box(agent: Agent, glance: Glance, listens: str) -> Box:
    """A program that dad does not know has no box to read, so the keys typed in its pane stand for one."""
    rows = plain(glance.screen)
    asked = "".join(rows[glance.screen.cursor[1] :][:1])
    if QUESTION.search(asked) or any(
        each.read_box(glance.screen).state == "dialog" for each in adapters().values()
    ):
        return Box("dialog", asked)
    drawn = any(rows) or time.time() > agent.launched_at + BLANK_SECONDS
    if listens == "line" or (listens and drawn):
        return Box("ready", "…" if glance.touched else "")
    return Box("absent", "the program is not reading its terminal")


@registry.on_event
def _on_start(tx: Transaction, agent: Agent, event: Event) -> None:
    if event.kind == "started" and not agent.wrapper:
        tx.after(lambda: tx.deck.spawn(_locate(tx.deck, agent)))


async def _locate(deck: Deck, agent: Agent) -> None:
    """Find the process of an agent that has just spoken and, if it was started by hand, its directory."""
    with suppress(DadError):
        if not agent.command and (directory := await deck.tmux.option(agent.tmux_pane, "pane_current_path")):
            with deck.change() as tx:
                tx.update(AGENTS, agent.id, dir=directory)
        for _ in range(10):  # A look is void if an event comes during it.
            if await look(deck, agent.id):
                return


def _by_screen(agent: Agent, adapter: Adapter, box: Box) -> Agent:
    """Agents send nothing while a start-up dialog is open, and some send nothing before their first prompt."""
    now = time.time()
    if agent.status != "Starting" and not agent.request.startswith("screen-"):
        return agent
    if box.state == "dialog":
        since = agent.since if agent.request else now
        return replace(
            agent, status="WaitingForInput", detail=box.text, request=f"screen-{agent.launch}", since=since
        )
    if agent.request:
        return replace(agent, status="Starting", detail="", request="", since=now)
    silent = adapter.announces_start and not agent.active_at
    if box.state != "ready" or (silent and now < agent.since + SILENCE_SECONDS):
        return agent
    return replace(agent, status="Idle", since=now, limits=SILENT if silent else agent.limits)


@registry.on_event
def _no_longer_silent(tx: Transaction, agent: Agent, event: Event) -> None:
    if agent.limits == SILENT and event.source == "hook":
        tx.update(AGENTS, agent.id, limits="")


def _take_ticket(tx: Transaction, agent: Agent) -> Agent:
    """If no shim has taken the first prompt by the time the program is ready, none will."""
    try:
        os.unlink(kit.ticket(agent.id))
    except OSError:
        return agent
    for message in list(tx[MESSAGES].values()):
        if message.to == agent.id and message.state == "sent" and message.step == "offered":
            tx.update(MESSAGES, message.id, state="queued", step="", attempts=message.attempts - 1)
    return replace(agent, limits=BYPASSED) if agent.kind and agent.command else agent
