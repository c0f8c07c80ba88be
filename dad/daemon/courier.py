"""Carrying out the mailbox's moves. An agent has a courier only while it is starting or has mail."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from dataclasses import replace

from dad.agents.registry import by_kind
from dad.core import mailbox as rules
from dad.core.mailbox import Habits, Move
from dad.core.records import OPEN, WAITING, Agent, Message
from dad.daemon import events, handoff, launch, mailbox, recognition, registry
from dad.daemon.deck import Deck
from dad.daemon.recognition import Sight
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, MESSAGES
from dad.errors import DadError

log = logging.getLogger(__name__)
SOONEST, LATEST = 0.003, 0.5  # Seconds between looks, which grow while nothing happens.
DRAW_SECONDS = 0.25  # For an agent to draw a key that has just been typed.
BLIND_ENTER_SECONDS = 0.15
_couriers: dict[str, "Courier"] = {}


def wake(deck: Deck, agent_id: str) -> None:
    if agent_id not in _couriers:
        _couriers[agent_id] = Courier(deck, agent_id)
        deck.spawn(_couriers[agent_id].work())
    _couriers[agent_id].woken.set()


@registry.on_start
def _wake_all(deck: Deck) -> None:
    for agent_id in deck[AGENTS]:
        wake(deck, agent_id)


@AGENTS.reacts
def _on_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and (not new or new.status == "Starting" or (new.status, new.pid) != (old.status, old.pid)):
        if old.id in _couriers or (new and (recognition.is_unsettled(new) or new.pid != old.pid)):
            tx.after(lambda: wake(tx.deck, old.id))


@MESSAGES.reacts
def _on_message(tx: Transaction, old: Message | None, new: Message | None) -> None:
    if new and (not old or old.to != new.to or (old.state in OPEN) != (new.state in OPEN)):
        tx.after(lambda: wake(tx.deck, new.to))


class Courier:
    def __init__(self, deck: Deck, agent_id: str) -> None:
        self.deck, self.id = deck, agent_id
        self.woken = asyncio.Event()
        self.refused = ""  # A message that the agent's own route would not take.
        self.mended = ""
        self.untouched = ""  # The message that was pasted last, until a person presses a key.

    def has_work(self) -> bool:
        agent = self.deck[AGENTS].get(self.id)
        return bool(agent and (recognition.is_unsettled(agent) or mailbox.queue(self.deck, self.id)))

    async def work(self) -> None:
        pause = SOONEST
        try:
            while self.has_work() and not self.deck.stopping:
                self.woken.clear()
                try:
                    move = await self.step()
                except DadError as error:
                    log.warning("mail for agent %s must wait: %s", self.id, error)
                    move, pause = Move("hold"), LATEST
                pause = await self.rest(move, pause)
        finally:
            del _couriers[self.id]

    async def rest(self, move: Move, pause: float) -> float:
        """Wait as long as the move asks, or until woken. Returns the next pause."""
        if move.action not in ("hold", "watch", "sleep"):
            return SOONEST
        with suppress(TimeoutError):
            await asyncio.wait_for(self.woken.wait(), None if move.action == "sleep" else pause)
            return SOONEST
        return min(pause * 1.2, LATEST) if move.action == "hold" else min(max(pause * 2, LATEST), 10 * LATEST)

    def habits(self, agent: Agent, message: Message) -> Habits:
        adapter, settings = by_kind(agent.kind), self.deck.settings
        return Habits(
            receipts=bool(adapter),
            injects=bool(adapter and adapter.inject) and self.refused != message.id,
            enter_gap=adapter.enter_gap if adapter else 0,
            retries=[wait / 1000 for wait in settings.delegate_retry_schedule_ms],
            untouched=self.untouched == message.id,
            buffer=settings.delegate_readiness_buffer_ms / 1000,
        )

    async def step(self) -> Move:
        agent = self.deck[AGENTS][self.id]
        if launch.is_owed(agent):
            return Move("sleep")
        sight = await recognition.look(self.deck, self.id)
        waiting = mailbox.queue(self.deck, self.id)
        if sight and not waiting and sight.agent.status == "NoAgent":
            return Move("watch")
        if not sight or not waiting:
            return Move("hold")
        if sight.touched:
            self.untouched = ""
        message, habits = waiting[0], self.habits(sight.agent, waiting[0])
        move = rules.next_move(message, sight.agent, sight.box, habits, time.time())
        if not habits.receipts and message.step == "pasted" and message.launch == sight.agent.launch:
            return await self.enter_blind(message, sight)
        leftover = move.reason == rules.DRAFT and rules.is_leftover(
            sight.box, self.deck.history(MESSAGES, self.id, 20)
        )
        if (leftover or move.action in ("paste", "enter", "restart")) and sight.touched and habits.receipts:
            await self.deck.tmux.clear_touched(sight.agent.tmux_pane)
            await asyncio.sleep(DRAW_SECONDS)
            return move
        if leftover:
            self.hold(move.reason)
            await self.deck.tmux.erase_unless_touched(sight.agent.tmux_pane)
            await asyncio.sleep(DRAW_SECONDS)
            return move
        if move.action in ("paste", "inject", "restart") and await self.mend_file(message, sight.agent):
            return move  # That took time, so look again.
        await self.make(move, message, sight.agent, habits)
        return move

    async def mend_file(self, message: Message, agent: Agent) -> bool:
        """An agent may have cleaned the working tree while the message waited."""
        if (
            not message.file
            or self.mended == message.id
            or os.path.lexists(os.path.join(agent.dir, message.file))
        ):
            return False
        self.mended = message.id
        if text := self.deck.database.text(f"message:{message.id}"):
            await asyncio.to_thread(handoff.write, agent.dir, message.file, text)
        return True

    async def make(self, move: Move, message: Message, agent: Agent, habits: Habits) -> None:
        match move.action:
            case "hold" | "sleep":
                self.hold(move.reason)
            case "paste":
                self.untouched = message.id
                before, message = message, rules.sent(message, agent, "pasted", time.time())
                self.save(mailbox.with_transcript_size(message, agent))
                if not await self.deck.tmux.paste_unless_touched(agent.tmux_pane, message.text):
                    self.undo(before)
            case "enter":
                await self.enter(message, agent, final=rules.is_command(message))
            case "inject":
                await self.inject(message, agent)
            case "verify":
                await self.verify(message, agent, habits)
            case "restart":
                with self.deck.change() as tx:
                    tx.update(MESSAGES, message.id, fresh=False)
                    launch.again(tx, agent)
            case "again":
                self.save(rules.requeued(message))
            case "fail":
                self.save(replace(message, state="failed", reason=move.reason))

    def save(self, message: Message) -> Message:
        with self.deck.change() as tx:
            return tx.put(MESSAGES, message)

    def undo(self, before: Message) -> None:
        """Take back a step that was recorded but not made."""
        if (now := self.deck[MESSAGES].get(before.id)) and now.state == "sent":
            self.save(before)

    def hold(self, reason: str) -> None:
        """Everything behind the first message waits for the same reason."""
        changed = []
        for message in mailbox.queue(self.deck, self.id):
            if message.state in WAITING:
                now = replace(message, state="held", reason=reason) if reason else message
            else:  # An agent that is busy with a message that was just sent is no obstacle to it.
                now = replace(message, reason="" if reason in (rules.STARTING, rules.WORKING) else reason)
            changed += [now] * (now != message)
        if changed:
            with self.deck.change() as tx:
                for message in changed:
                    tx.put(MESSAGES, message)

    async def enter(self, message: Message, agent: Agent, final: bool) -> None:
        entered = self.save(replace(message, step="entered", reason="", sent_at=time.time()))
        if not await self.deck.tmux.enter_unless_touched(agent.tmux_pane):
            self.undo(message)
        elif final and self.deck[MESSAGES].get(message.id) == entered:
            self.save(replace(entered, state="unconfirmed"))

    async def enter_blind(self, message: Message, sight: Sight) -> Move:
        """An unknown program shows no box to check, so Enter follows unless a person has typed."""
        if sight.agent.status == "Exited":
            await self.make(Move("again"), message, sight.agent, Habits(receipts=False))
        elif sight.touched or sight.box.state != "ready":
            self.hold(
                rules.MIXED
                if sight.touched
                else rules.DIALOG
                if sight.box.state == "dialog"
                else sight.box.text
            )
        elif time.time() >= message.sent_at + BLIND_ENTER_SECONDS:
            await self.enter(message, sight.agent, final=True)
        return Move("hold")

    async def inject(self, message: Message, agent: Agent) -> None:
        adapter = by_kind(agent.kind)
        assert adapter and adapter.inject
        self.save(rules.sent(message, agent, "injected", time.time()))
        if not await adapter.inject(agent, message.text):
            self.refused = message.id
            self.undo(message)

    async def verify(self, message: Message, agent: Agent, habits: Habits) -> None:
        """No receipt has come. Only the transcript can show that it is safe to send the message again."""
        adapter, told = by_kind(agent.kind), replace(agent, transcript=message.transcript or agent.transcript)
        found = (
            await asyncio.to_thread(adapter.has_prompt, told, message.text)
            if adapter and adapter.has_prompt
            else None
        )
        if (
            found
            and 0 < message.transcript_size == mailbox.with_transcript_size(message, told).transcript_size
        ):
            found = False
        events.drain(self.deck, self.id)
        if self.deck[MESSAGES].get(message.id) != message or self.deck[AGENTS].get(self.id) != agent:
            return
        if rules.is_orphaned(message, agent):
            taken = replace(
                rules.confirmed(message, agent, time.time()), answered_at=time.time(), reason=rules.EXITED
            )
            self.save(taken if found else rules.requeued(message))
        elif found:
            self.save(rules.confirmed(message, agent, time.time()))
        elif not agent.active_at or rules.is_command(message):
            self.save(replace(message, state="unconfirmed"))
        elif found is None:
            self.save(replace(message, state="failed", reason="it was typed, but the agent gave no receipt"))
        else:
            await self.make(rules.retry(message, habits), message, agent, habits)
