"""Listing and dismissing what needs a person, and answering a permission request for them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dad.agents.adapter import Adapter
from dad.agents.registry import by_kind
from dad.api.inbox import Approve, Deny, Dismiss, ListInbox, Reply
from dad.core.events import Box
from dad.core.records import Agent, Attention, Message
from dad.daemon import mailbox
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION
from dad.errors import DadError

PATIENCE = 5  # Seconds for a dialog to be drawn after its event, or to go after its key.
DEAF_SECONDS = 0.25  # Agents ignore keys for a moment after they draw a dialog.
SURELY_DRAWN = 2

_claimed: set[tuple[str, str]] = set()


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
    return await _decide(deck, _asking(deck, call.agent, call.request), allow=True)


@serves(Deny)
async def deny(deck: Deck, call: Deny) -> str:
    return await _decide(deck, _asking(deck, call.agent, call.request), allow=False)


async def _decide(deck: Deck, agent: Agent, allow: bool) -> str:
    if not agent.approvable:
        raise _only_in_pane(agent)
    asked = f"{agent.tool}: {agent.detail}" if agent.tool else agent.detail
    async with _answering(deck, agent, allow) as tx:
        tx.log("approve" if allow else "deny", agent.id, tx.answer(asked))
    return asked


@serves(Reply)
async def reply(deck: Deck, call: Reply) -> Message:
    agent = _asking(deck, call.agent, call.request)
    draft = await mailbox.draft(agent, call.text)
    async with _answering(deck, agent, allow=False) as tx:
        return tx.answer(mailbox.post(tx, draft))


def _asking(deck: Deck, name: str, request: str) -> Agent:
    agent = deck.agent(name)
    if request and request != agent.request:
        raise _stale(agent)
    if agent.status != "WaitingForInput":
        raise DadError(f"{agent.name} is not asking for anything", "not_waiting")
    return agent


@asynccontextmanager
async def _answering(deck: Deck, agent: Agent, allow: bool) -> AsyncIterator[Transaction]:
    """Find the dialog, commit the block, and then press the key: a call retried after a crash presses nothing."""
    adapter = by_kind(agent.kind)
    keys = adapter and (adapter.approve_keys if allow else adapter.deny_keys)
    if not (adapter and keys and agent.tmux_pane):
        raise _only_in_pane(agent)
    if (claim := (agent.id, agent.request)) in _claimed:
        raise DadError(f"{agent.name}'s request is being answered already", "stale")
    _claimed.add(claim)
    try:
        box = await _open_dialog(deck, agent, adapter)
        if allow and box.over_draft:
            raise DadError(f"{agent.name} takes no answer until you send or clear your draft there", "draft")
        with deck.change() as tx:
            yield tx
        await deck.tmux.press(agent.tmux_pane, *keys)
        await _closed(deck, agent, adapter)
    finally:
        _claimed.remove(claim)


def _only_in_pane(agent: Agent) -> DadError:
    return DadError(f"{agent.name} has a question that only its own pane can answer", "not_approvable")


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
        if not box or box.state != "dialog":
            return
    raise DadError(f"{agent.name} still shows a dialog; look at its pane", "unconfirmed")
