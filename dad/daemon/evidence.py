"""Filling in what events leave out, from transcripts and screens. An idle agent is left alone."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from dad.agents import injection
from dad.agents.adapter import Adapter
from dad.agents.registry import by_kind
from dad.agents.transcripts import Reader
from dad.api.deck import Entry
from dad.api.usage import Evidence, Why
from dad.core import evidence, status
from dad.core.events import Activity, Box, Event
from dad.core.records import Agent
from dad.daemon import events, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS
from dad.errors import DadError

SOONEST, LATEST = 0.5, 2  # Seconds between looks, which grow with the agent's silence.
LINGER_SECONDS = 2  # A turn's last words reach the transcript after its end, and a queued turn follows it.
_watches: dict[str, "Watch"] = {}


async def look(deck: Deck, agent: Agent, adapter: Adapter) -> tuple[Box, Activity]:
    box = adapter.read_box(await deck.tmux.capture(agent.tmux_pane))
    return box, await asyncio.to_thread(adapter.activity, agent, box)


class Watch:
    def __init__(self, deck: Deck, agent_id: str) -> None:
        self.deck, self.id = deck, agent_id
        self.reader: Reader | None = None
        self.doubt = evidence.Doubt()
        self.running = False
        self.stirred_at = 0.0

    def stir(self) -> None:
        self.stirred_at = time.monotonic()
        if not self.running:
            self.running = True
            self.deck.spawn(self.run())

    async def run(self) -> None:
        try:
            while True:
                quiet = time.monotonic() - self.stirred_at
                await asyncio.sleep(SOONEST if self.doubt.kind else min(max(quiet / 30, SOONEST), LATEST))
                agent = self.deck[AGENTS].get(self.id)
                if not agent or not (adapter := by_kind(agent.kind)):
                    return
                began = time.monotonic()
                with suppress(DadError):  # Its pane has gone, or the disk is full.
                    await self.read(agent, adapter)
                    await self.check(adapter)
                agent = self.deck[AGENTS].get(self.id, agent)
                wanted = evidence.is_mid_turn(agent) or (not adapter.reports and agent.status != "Exited")
                if not (wanted or self.doubt.kind or began < self.stirred_at + LINGER_SECONDS):
                    return
        finally:
            self.running = False

    async def read(self, agent: Agent, adapter: Adapter) -> None:
        if not adapter.read_row or not agent.transcript:
            return
        if not self.reader or (self.reader.adapter, self.reader.path) != (adapter, agent.transcript):
            self.reader = Reader(adapter, agent.transcript)
        for event in await asyncio.to_thread(self.reader.news):
            now = self.deck[AGENTS].get(self.id)
            if not now or (now.launch, now.transcript) != (agent.launch, agent.transcript):
                return
            if event.usage or (evidence.is_mid_turn(now) and now.turns == agent.turns):
                self.apply(now, event)

    async def check(self, adapter: Adapter) -> None:
        agent, doubt, self.doubt = (
            self.deck[AGENTS].get(self.id),
            self.doubt,
            evidence.Doubt(seen=self.doubt.seen),
        )
        if not agent or not agent.pid or agent.status in ("Starting", "Exited", "NoAgent"):
            return
        if adapter.reports and time.time() < agent.active_at + SOONEST / 2:
            return  # It is speaking for itself.
        box, activity = await look(self.deck, agent, adapter)
        events.drain(self.deck, self.id)
        if self.deck[AGENTS].get(self.id) != agent:
            return
        self.doubt, event = evidence.weigh(doubt, agent, activity, box, time.time(), adapter.reports)
        if not adapter.reports:
            event = self.receipt(box) or event
        if event:
            self.apply(agent, replace(event, approvable=event.approvable and bool(adapter.approve_keys)))

    def receipt(self, box: Box) -> Event | None:
        """With no events to go by, a message has arrived once Enter has taken it out of the box."""
        for message in mailbox.queue(self.deck, self.id)[:1]:
            if (
                message.step in ("entered", "offered")
                and box.state != "absent"
                and not box.holds(message.text)
            ):
                return Event("prompt", text=message.text, source="screen")
        return None

    def apply(self, agent: Agent, event: Event) -> None:
        if status.step(agent, event, time.time()) not in (None, agent):
            with self.deck.change() as tx:
                events.apply(tx, agent, event)


def _stir(deck: Deck, agent_id: str) -> None:
    if agent_id in deck[AGENTS]:
        if agent_id not in _watches:
            _watches[agent_id] = Watch(deck, agent_id)
        _watches[agent_id].stir()


@registry.on_start
def _resume(deck: Deck) -> None:
    for agent in deck[AGENTS].values():
        if agent.kind:
            _stir(deck, agent.id)


@AGENTS.reacts
def _on_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and not new:
        _watches.pop(old.id, None)
        tx.after(lambda: injection.forget(old))
    elif old and new and new.kind and (old.status, old.active_at) != (new.status, new.active_at):
        tx.after(lambda: _stir(tx.deck, new.id))


@registry.serves(Why)
async def why(deck: Deck, call: Why) -> Evidence:
    agent = deck.agent(call.agent)
    box, activity = Box("absent"), ""
    if (adapter := by_kind(agent.kind)) and agent.pid and agent.status != "Exited":
        box, activity = await look(deck, agent, adapter)
    journal = [Entry(*row) for row in deck.database.journal(None, agent.id, call.limit)]
    return Evidence(agent, status.open_items(agent), box, activity, mailbox.queue(deck, agent.id), journal)
