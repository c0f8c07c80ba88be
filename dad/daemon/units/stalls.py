"""A unit whose agent ends its turn without reporting would hold its slot and its dependants in silence."""

from dad.core import unit_prompts
from dad.core.records import Agent
from dad.core.units import Unit
from dad.daemon import mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import State, Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import table
from dad.daemon.units.table import UNITS


def _owing(state: State, agent: Agent) -> Unit | None:
    """The unit that waits for this idle agent's report. An orchestrator is idle whenever its team works."""
    unit = table.of_agent(state, agent) if agent.status == "Idle" and not agent.background else None
    return unit if unit and unit.pool and (unit.kind, unit.state) == ("agent", "running") else None


def _due(deck: Deck, agent: Agent) -> float | None:
    unit, wait = _owing(deck, agent), deck.settings.turn_end_notice_ms / 1000
    return agent.since + wait if unit and wait and agent.turns and unit.stalled_at < agent.since else None


def _notice(tx: Transaction, agent: Agent) -> None:
    if unit := _owing(tx.state, agent):
        tx.update(UNITS, unit.id, stalled_at=tx.now)
        table.flag(tx, unit, "stalled", f"{unit.name} has stopped without reporting", agent.last_message)
        # Only once: by the second time, a person is probably talking to it.
        if not unit.stalled_at and unit.dispatcher in tx[AGENTS]:
            mailbox.post(tx, mailbox.line(unit_prompts.stalled(unit)), unit.dispatcher)


registry.deadlines(registry.Deadline(AGENTS, _due, _notice))


@AGENTS.reacts
def _moved_on(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and new and old.status != new.status and (unit := _owing(tx.state, old)):
        table.flag(tx, unit, "stalled")


@UNITS.reacts
def _ended(tx: Transaction, old: Unit | None, new: Unit | None) -> None:
    if old and new and old.state != new.state:
        table.flag(tx, new, "stalled")
