"""How a unit ends, and who hears of it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from dad.core import attention, prompts, unit_prompts, units
from dad.core.records import Agent
from dad.core.units import HOLDS_A_SLOT, STOPPED, Unit
from dad.daemon import delegations, handoff, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Table, Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import table
from dad.daemon.units.table import KINDS, UNITS
from dad.errors import DadError
from dad.git.run import printable


@dataclass(frozen=True)
class LongReport:
    """A report that is accepted, but whose file has yet to be written for the dispatcher."""

    id: str  # The message's.
    unit: str
    text: str


LONG_REPORTS = Table("unit-reports", LongReport, public=False)


def finish(tx: Transaction, id: str, report: str) -> None:
    """Mark a unit done, which frees its slot and its dependants, and pass its report on."""
    unit = tx.update(UNITS, id, state="done", reason="", active_at=tx.now)
    tx.put_text(f"report:{id}", report)
    table.flag(tx, unit, "review", f"{unit.name} is ready for review", report[:2000])
    if not unit.dispatcher:
        return
    if len(line := unit_prompts.completed(unit, report)) <= prompts.ROOM:
        mailbox.post(tx, mailbox.line(line, kind="report", sender=unit.agent), unit.dispatcher)
    else:
        long = tx.put(LONG_REPORTS, LongReport(mailbox.new_id(), id, report))
        tx.after(lambda: tx.deck.spawn(_pass_on(tx.deck, long)))


def fail(tx: Transaction, id: str, reason: str) -> None:
    """Mark a unit failed, which frees its slot and holds its dependants."""
    tx.update(UNITS, id, state="failed", reason=printable(reason))


async def _pass_on(deck: Deck, report: LongReport) -> None:
    unit = table.get(deck, report.unit)
    name, file = f"{handoff.FOLDER}/report-{unit.name}-{report.id}.md", None
    if dispatcher := deck[AGENTS].get(unit.dispatcher):
        with suppress(DadError):
            file = await asyncio.to_thread(handoff.write, dispatcher.dir, name, report.text)
    line = unit_prompts.completed(unit, report.text, name if file else f"the output of `dad diff {unit.id}`")
    draft = mailbox.line(line, id=report.id, kind="report", sender=unit.agent, file=name if file else "")
    with deck.change() as tx:
        mailbox.post(tx, replace(draft, body=report.text, file=file), unit.dispatcher)
        tx.delete(LONG_REPORTS, report.id)


@registry.on_start
def _resume(deck: Deck) -> None:
    for report in deck[LONG_REPORTS].values():
        deck.spawn(_pass_on(deck, report))


def _led_by(tx: Transaction, agent: Agent) -> Unit | None:
    unit = table.of_agent(tx.state, agent)
    return unit if unit and unit.agent == agent.id and not KINDS[unit.kind].steers_itself else None


@delegations.on_final_report
def _reported(tx: Transaction, agent: Agent, text: str) -> bool:
    if unit := _led_by(tx, agent):
        finish(tx, unit.id, text)
    return bool(unit)


@AGENTS.reacts
def _follow_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if not old or not new or units.has_ended(old) == units.has_ended(new) or not (unit := _led_by(tx, new)):
        return
    if not units.has_ended(new):
        if unit.state == "failed":
            tx.update(UNITS, unit.id, state="running", reason="")
    elif unit.state == "running" and not unit.pool:
        tx.update(UNITS, unit.id, state="done")  # Nobody asked it for a report.
    elif unit.state == "running":
        how = new.detail or attention.describe_exit(new.exit_code or 0)
        fail(tx, unit.id, f"its agent {how} without reporting")


@UNITS.reacts
def _announce(tx: Transaction, old: Unit | None, new: Unit | None) -> None:
    if not new or (old and (old.state, old.held) == (new.state, new.held)):
        return
    advice = f"`dad queue start {new.name}` starts it now, and `dad queue cancel {new.name}` drops it."
    table.flag(tx, new, "held", f"{new.name} is {new.reason}" if new.held else "", advice)
    table.flag(tx, new, "failed", f"{new.name} failed" if new.state == "failed" else "", new.reason)
    if new.state in HOLDS_A_SLOT or new.state == "landed":
        table.flag(tx, new, "review")
    if (new.held or new.state in STOPPED) and new.dispatcher in tx[AGENTS]:
        mailbox.post(tx, mailbox.line(unit_prompts.stopped(new)), new.dispatcher)
