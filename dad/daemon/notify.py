"""Telling a person who is away: once when something has needed them for a while, once when a run finishes."""

from dataclasses import dataclass

from dad.core.records import Attention
from dad.daemon import registry
from dad.daemon.deck import Deck
from dad.daemon.state import Table, Transaction
from dad.daemon.tables import ATTENTION
from dad.errors import DadError
from dad.local import notify

FINISHES = ("review", "finished")
FAULT = "notify"  # The item that says notifications fail, which is never itself sent.


@dataclass(frozen=True)
class Unsent:
    id: str
    item: Attention


UNSENT = Table("unsent", Unsent, public=False)


def queue(tx: Transaction, item: Attention) -> None:
    """Everything in the attention list is queued. Call this for news that needs nobody."""
    settings = tx.deck.settings.notify
    if settings.command and (settings.on_finish or item.kind not in FINISHES):
        tx.put(UNSENT, Unsent(item.id, item))


@ATTENTION.reacts
def follow(tx: Transaction, old: Attention | None, new: Attention | None) -> None:
    if old and not new:
        tx.delete(UNSENT, old.id)
    elif new and new.id != FAULT:
        reworded = old is not None and (old.kind, old.ref, old.since) == (new.kind, new.ref, new.since)
        if new.id in tx[UNSENT] or not reworded:
            queue(tx, new)


def _due(deck: Deck, unsent: Unsent) -> float:
    return unsent.item.since + (0 if unsent.item.kind in FINISHES else deck.settings.notify.after_secs)


def _fire(tx: Transaction, unsent: Unsent) -> None:
    tx.delete(UNSENT, unsent.id)
    if tx.deck.settings.notify.command:
        tx.after(lambda: tx.deck.spawn(_send(tx.deck, unsent.item)))


async def _send(deck: Deck, item: Attention) -> None:
    try:
        await notify.send(deck.settings.notify, item)
    except (DadError, OSError) as failure:
        with deck.change() as tx:
            tx.log("notify", item.agent, str(failure))
            title = "A notification could not be sent"
            tx.put(
                ATTENTION, Attention(id=FAULT, kind="notice", title=title, text=str(failure), since=tx.now)
            )
    else:
        with deck.change() as tx:
            tx.log("notify", item.agent, item.title)
            tx.delete(ATTENTION, FAULT)


registry.deadlines(registry.Deadline(UNSENT, _due, _fire))
