"""Keeping the attention list in step with agents and messages. An item that is dismissed stays away."""

from dad.core import attention
from dad.core.records import Agent, Attention, Message
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION, MESSAGES


def show(tx: Transaction, old: Attention | None, new: Attention | None) -> None:
    if new and new != old:
        tx.put(ATTENTION, new)
    elif old and not new:
        tx.delete(ATTENTION, old.id)


@AGENTS.reacts
def _of_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    show(tx, attention.of_agent(old) if old else None, attention.of_agent(new) if new else None)


@MESSAGES.reacts
def _of_message(tx: Transaction, old: Message | None, new: Message | None) -> None:
    if new:
        agent = tx[AGENTS].get(new.to)
        show(tx, attention.of_message(old, agent) if old else None, attention.of_message(new, agent))
