"""Programs that have no built-in adapter: their own status reports, and faults in the user's adapters."""

import os

from dad.agents import custom
from dad.api.usage import SetStatus, TakeSeed
from dad.core import mailbox as rules
from dad.core.events import Event, Kind
from dad.core.records import WAITING, Agent, Attention
from dad.daemon import events, kit, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION, MESSAGES

MEANINGS: dict[str, list[Kind]] = {
    "running": ["answered", "busy"],
    "waiting": ["ask"],
    "finished": ["busy", "turn_end"],  # Only a turn clears an Error.
    "error": ["error"],
}


@registry.serves(SetStatus)
async def set_status(deck: Deck, call: SetStatus) -> None:
    with deck.change() as tx:
        agent = tx[AGENTS][call.pane]
        kinds = MEANINGS[call.type]
        if call.type == "finished" and agent.status != "Error":
            kinds = kinds[1:]
        for kind in kinds:
            events.apply(tx, tx[AGENTS][call.pane], Event(kind, text=call.text, source="program"))


@registry.serves(TakeSeed)
async def take_seed(deck: Deck, call: TakeSeed) -> str:
    with deck.change() as tx:
        agent = tx[AGENTS][call.pane]
        for message in mailbox.queue(deck, agent.id)[:1]:
            if message.state in WAITING or (message.step == "offered" and _take_ticket(agent)):
                tx.put(MESSAGES, rules.confirmed(message, agent, tx.now))
                return tx.answer(message.text)
        return ""


def _take_ticket(agent: Agent) -> bool:
    try:
        os.unlink(kit.ticket(agent.id))
    except OSError:
        return False
    return True


@AGENTS.reacts
def _show_faults(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if new and not old:
        if faults := custom.load()[1]:
            title = "An agent adapter is not in use"
            tx.put(
                ATTENTION,
                Attention(id="adapters", kind="notice", title=title, text="\n".join(faults), since=tx.now),
            )
        else:
            tx.delete(ATTENTION, "adapters")
