"""Accepting messages, and what becomes of them. `courier.py` does the typing."""

import asyncio
import os
import re
import secrets
from dataclasses import dataclass, replace
from typing import Any

from dad.api.agents import AwaitMessage, CancelMessage, Send
from dad.core import mailbox, prompts
from dad.core.events import Event
from dad.core.records import BETWEEN_TURNS, OPEN, WAITING, Agent, Message
from dad.daemon import handoff, registry
from dad.daemon.deck import Deck
from dad.daemon.handoff import Written
from dad.daemon.state import State, Transaction
from dad.daemon.tables import AGENTS, MESSAGES
from dad.errors import DadError

LONGEST_QUEUE = 1000
MOVES_AWAY = re.compile(r"\b(cd|pushd)\s|\s(-C|--cd|--chdir)\b")  # Then a file needs its full path.


@dataclass(frozen=True)
class Draft:
    """A message that is ready to post: its file, if it needs one, has been written."""

    message: Message
    body: str = ""
    file: Written | None = None


def new_id() -> str:
    return f"d-{secrets.token_hex(4)}"


def line(text: str, *, id: str = "", to: str = "", kind: str = "notice", **fields: Any) -> Draft:
    """A line of dad's own words, short enough to type. Its id makes its receipt unmistakable."""
    id = id or new_id()
    return Draft(Message(id=id, to=to, text=f"{text} [delivery {id}]", kind=kind, **fields))


async def draft(recipient: Agent | str, text: str, kind: str = "prompt", **fields: Any) -> Draft:
    """Any text for an agent, or for one that is about to start in that directory. `prompt` is a person's own."""
    directory, to = (recipient, "") if isinstance(recipient, str) else (recipient.dir, recipient.id)
    id, by_person, stripped = new_id(), kind == "prompt", text.strip()
    plain = (
        Draft(Message(id=id, to=to, text=stripped, **fields))
        if by_person
        else line(stripped, id=id, to=to, kind=kind, **fields)
    )
    if mailbox.can_be_typed(plain.message.text, by_person):
        return plain
    name = f"{handoff.FOLDER}/message-{id}.md"
    file = await asyncio.to_thread(handoff.write, directory, name, text)
    return replace(
        line(prompts.pointer(name, by_person), id=id, to=to, kind=kind, file=name, **fields),
        body=text,
        file=file,
    )


def post(tx: Transaction, draft: Draft, to: str = "") -> Message:
    """Store a message. Give `to` if the draft was made before its agent was."""
    message = replace(draft.message, to=to or draft.message.to, accepted_at=tx.now)
    if draft.file:
        handoff.record(tx, draft.file)
    if draft.body:
        tx.put_text(f"message:{message.id}", draft.body)
    agent = tx[AGENTS].get(message.to)
    if agent and MOVES_AWAY.search(agent.command):
        here = f" {handoff.FOLDER}/"
        message = replace(
            message, text=message.text.replace(here, f" {agent.dir}/{here[1:]}", message.text.endswith("]"))
        )
    if not agent:
        message = replace(message, state="held", reason=mailbox.CLOSED)
    return tx.put(MESSAGES, message)


def queue(state: State, agent_id: str) -> list[Message]:
    """An agent's open messages in the order that they go: as accepted, but a superseding task or a briefing first."""
    waiting = (
        message for message in state[MESSAGES].values() if message.to == agent_id and message.state in OPEN
    )
    return sorted(
        waiting,
        key=lambda message: (not message.interrupts, message.state != "sent", message.kind != "context"),
    )


def with_transcript_size(message: Message, agent: Agent) -> Message:
    return replace(
        message, transcript_size=os.path.getsize(agent.transcript) if os.path.isfile(agent.transcript) else 0
    )


def withdraw(tx: Transaction, id: str, reason: str) -> None:
    """Cancel a message unless it is already on its way."""
    if (message := tx[MESSAGES].get(id)) and message.state in WAITING:
        tx.update(MESSAGES, id, state="cancelled", reason=reason)


@registry.serves(Send)
async def send(deck: Deck, call: Send) -> Message:
    agent = deck.agent(call.agent)
    if len(queue(deck, agent.id)) >= LONGEST_QUEUE:
        raise DadError(f"{agent.name} already has {LONGEST_QUEUE} messages waiting", "too_many")
    prompt = await draft(agent, call.text)
    with deck.change() as tx:
        return tx.answer(post(tx, prompt))


def _find(deck: Deck, id: str) -> Message:
    if not (message := deck.find(MESSAGES, id)):
        raise DadError(f"there is no message {id}", "not_found")
    return message


@registry.serves(AwaitMessage)
async def await_message(deck: Deck, call: AwaitMessage) -> Message:
    def over() -> bool:
        message = deck[MESSAGES].get(call.id)
        agent = message and deck[AGENTS].get(message.to)
        return not agent or (agent.status == "Exited" and not (message and message.fresh))

    await deck.until(over, call.timeout)
    message = _find(deck, call.id)
    if message.reason or message.state in OPEN:
        fate = "is stored, and waits" if message.state in OPEN else "got no answer"
        raise DadError(f"message {message.id} {fate}: {message.reason or mailbox.EXITED}", "undelivered")
    return message


@registry.serves(CancelMessage)
async def cancel(deck: Deck, call: CancelMessage) -> Message:
    if (message := _find(deck, call.id)).state not in OPEN:
        raise DadError(f"message {message.id} is already {message.state}", "too_late")
    with deck.change() as tx:
        return tx.answer(tx.update(MESSAGES, message.id, state="cancelled", reason="cancelled by the user"))


@registry.on_event
def _receipt(tx: Transaction, agent: Agent, event: Event) -> None:
    if event.kind == "prompt":
        for message in queue(tx.state, agent.id)[:1]:
            if mailbox.is_receipt(message, event.text):
                tx.put(MESSAGES, mailbox.confirmed(message, agent, tx.now))


@AGENTS.reacts
def _follow_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if not old or (new and (new.status, new.launch) == (old.status, old.launch)):
        return
    cut_short = mailbox.CLOSED if not new else mailbox.EXITED if new.status in ("Exited", "NoAgent") else ""
    if new and new.launch != old.launch:
        cut_short = "the agent was restarted"
    for message in [each for each in tx[MESSAGES].values() if each.to == old.id]:
        if message.state == "confirmed":
            if cut_short or (new and new.status in BETWEEN_TURNS):
                tx.update(
                    MESSAGES, message.id, answered_at=tx.now, reason=cut_short or (new.detail if new else "")
                )
        elif not new:
            # Somebody's words are kept for a person to see; dad's own have lost their point.
            state = {"report": "held", "prompt": "failed"}.get(message.kind, "cancelled")
            tx.update(MESSAGES, message.id, state=state, reason=mailbox.CLOSED, step="")
        elif message.state == "sent" and new.launch != old.launch == message.launch:
            unsure = message.step != "pasted" and old.transcript  # Then the courier reads that to find out.
            tx.put(
                MESSAGES, replace(message, transcript=old.transcript) if unsure else mailbox.requeued(message)
            )


@MESSAGES.reacts
def _journal(tx: Transaction, old: Message | None, new: Message | None) -> None:
    if new and (not old or (old.state, old.step, old.reason) != (new.state, new.step, new.reason)):
        tx.log("message", new.to, f"{new.id} ({new.kind}) {new.state} {new.reason or new.step}".strip())


def _overdue_at(deck: Deck, message: Message) -> float | None:
    if message.state not in ("held", "sent") or message.overdue:
        return None
    return mailbox.overdue_at(message, deck[AGENTS].get(message.to), deck.settings.draft_defer_cap_ms / 1000)


def _report_hold(tx: Transaction, message: Message) -> None:
    tx.update(MESSAGES, message.id, overdue=True)
    recipient = tx[AGENTS].get(message.to)
    # A worker has nothing to do about its report's wait, and telling it would only start another turn.
    if recipient and message.sender in tx[AGENTS] and message.kind != "report":
        post(
            tx,
            line(prompts.held_notice(recipient.name, message.reason or "no receipt has come")),
            message.sender,
        )


registry.deadlines(registry.Deadline(MESSAGES, _overdue_at, _report_hold))


@registry.on_time_jump
def _shift(tx: Transaction, seconds: float) -> None:
    for message in list(tx[MESSAGES].values()):
        sent_at = message.sent_at and min(message.sent_at + seconds, tx.now)
        tx.update(
            MESSAGES, message.id, accepted_at=min(message.accepted_at + seconds, tx.now), sent_at=sent_at
        )
    for agent in list(tx[AGENTS].values()):
        tx.update(AGENTS, agent.id, since=min(agent.since, tx.now), active_at=min(agent.active_at, tx.now))
