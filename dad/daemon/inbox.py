"""Listing and dismissing what needs a person, and answering a permission request for them."""

import asyncio
import time
from collections.abc import AsyncIterator

from dad.agents.adapter import Adapter
from dad.agents.registry import by_kind
from dad.api.inbox import Approve, Deny, Dismiss, ListInbox
from dad.core.events import Box, Event
from dad.core.records import Agent, Attention
from dad.daemon import events
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.tables import AGENTS, ATTENTION
from dad.errors import DadError

PATIENCE = 5  # Seconds for a dialog to be drawn after its event, or to go after its key.
DEAF_SECONDS = 0.25  # Agents ignore keys for a moment after they draw a dialog.
SURELY_DRAWN = 2

_answering: set[tuple[str, str]] = set()


@serves(ListInbox)
async def list_inbox(deck: Deck, call: ListInbox) -> list[Attention]:
    remote = map(ATTENTION.codec.validate_python, deck.mirrored[ATTENTION.name].values())
    return sorted([*deck[ATTENTION].values(), *remote], key=lambda item: item.since)


@serves(Dismiss)
async def dismiss(deck: Deck, call: Dismiss) -> None:
    if not (item := deck[ATTENTION].get(call.id)):
        raise DadError(f"there is no item {call.id!r} in the inbox", "not_found")
    if item.kind in ("approval", "question"):
        raise DadError(f"{item.title}, and waits until it is answered", "invalid")
    with deck.change() as tx:
        tx.delete(ATTENTION, item.id)
        tx.answer(None)


@serves(Approve)
async def approve(deck: Deck, call: Approve) -> str:
    return await _answer(deck, deck.agent(call.agent), call.request, allow=True)


@serves(Deny)
async def deny(deck: Deck, call: Deny) -> str:
    return await _answer(deck, deck.agent(call.agent), call.request, allow=False)


async def _answer(deck: Deck, agent: Agent, request: str, allow: bool) -> str:
    adapter = by_kind(agent.kind)
    keys = adapter and (adapter.approve_keys if allow else adapter.deny_keys)
    if request and request != agent.request:
        raise _stale(agent)
    if agent.status != "WaitingForInput":
        raise DadError(f"{agent.name} is not asking for permission", "not_waiting")
    if not (agent.approvable and adapter and keys and agent.tmux_pane):
        raise DadError(f"{agent.name} has a question that only its own pane can answer", "not_approvable")
    if (claim := (agent.id, agent.request)) in _answering:
        raise DadError(f"{agent.name}'s request is being answered already", "stale")
    asked = f"{agent.tool}: {agent.detail}" if agent.tool else agent.detail
    _answering.add(claim)
    try:
        box = await _open_dialog(deck, agent, adapter)
        if allow and getattr(box, "over_draft", False):
            raise DadError(f"{agent.name} takes no answer until you send or clear your draft there", "draft")
        # Stored before the key, so that a call retried across a crash cannot answer the next request.
        with deck.change() as tx:
            tx.log("approve" if allow else "deny", agent.id, tx.answer(asked))
        await deck.tmux.press(agent.tmux_pane, *keys)
        await _closed(deck, agent, adapter)
    finally:
        _answering.remove(claim)
    return asked


def _stale(agent: Agent) -> DadError:
    return DadError(f"that request of {agent.name}'s is no longer open; nothing was answered", "stale")


async def _looks(deck: Deck, agent: Agent, adapter: Adapter) -> AsyncIterator[Box | None]:
    """Its input box, again and again for a while; None once the request is over."""
    give_up = time.monotonic() + PATIENCE
    while time.monotonic() < give_up:
        box = adapter.read_box(await deck.tmux.capture(agent.tmux_pane))
        now = deck[AGENTS].get(agent.id)
        yield box if now and now.status == "WaitingForInput" and now.request == agent.request else None
        await asyncio.sleep(0.03)


async def _open_dialog(deck: Deck, agent: Agent, adapter: Adapter) -> Box:
    absent_at = time.time() if time.time() - agent.since < SURELY_DRAWN else 0
    async for box in _looks(deck, agent, adapter):
        if not box:
            raise _stale(agent)
        if box.state != "dialog":
            absent_at = time.time()
        elif time.time() - absent_at > DEAF_SECONDS:
            return box
    raise DadError(f"{agent.name} shows no permission dialog; nothing was typed", "no_dialog")


async def _closed(deck: Deck, agent: Agent, adapter: Adapter) -> None:
    """The key is never pressed again: it could land on the next dialog."""
    async for box in _looks(deck, agent, adapter):
        if box and box.state != "dialog":
            with deck.change() as tx:  # Some agents say nothing until the tool has finished.
                events.apply(tx, tx[AGENTS][agent.id], Event("answered", source="screen"))
        if not box or box.state != "dialog":
            return
    raise DadError(f"{agent.name} still shows a dialog; look at its pane", "unconfirmed")
