"""When a unit's panes close, its worktree goes too, unless that would lose something. Age only reminds."""

import os
from contextlib import suppress

from dad.api.units import Closing, PreviewClose
from dad.core import names
from dad.core.records import Agent
from dad.core.runs import Run
from dad.core.units import UNFINISHED, Unit, is_live
from dad.daemon import closing, environment, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, RUNS
from dad.daemon.units import table
from dad.daemon.units.table import UNITS
from dad.errors import DadError
from dad.git import removal
from dad.git.repository import checkout_at
from dad.git.run import Git
from dad.tmux.control import TmuxError

REMINDER_DAYS = 14
PATIENCE_SECONDS = 3


def close(tx: Transaction, unit: Unit, reason: str) -> Unit:
    """End a unit's panes. If it had not finished, it is cancelled for this reason."""
    for agent in table.members(tx.state, unit):
        tx.delete(AGENTS, agent.id)
    tx.delete(RUNS, unit.run)
    if unit.state in UNFINISHED:
        tx.update(UNITS, unit.id, state="cancelled", reason=reason, held=False)
    for topic in ("review", "failed", "project"):
        table.flag(tx, unit, topic)
    return tx.update(UNITS, unit.id, agent="", setup_agent="", run="", closed=True)


@AGENTS.reacts
def _agent_closed(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and not new and (unit := table.of_agent(tx.state, old)):
        if not unit.run or not table.members(tx.state, unit):
            close(tx, unit, "it was closed before it reported")
        elif old.id == unit.agent and unit.state == "running" and not table.KINDS[unit.kind].steers_itself:
            tx.update(UNITS, unit.id, state="failed", reason="its orchestrator was closed")


@RUNS.reacts
def _run_closed(tx: Transaction, old: Run | None, new: Run | None) -> None:
    if old and not new:
        for unit in [unit for unit in tx[UNITS].values() if unit.run == old.id]:
            close(tx, unit, "it was closed before it reported")


def _is_leaving(unit: Unit) -> bool:
    return unit.closed and unit.on_disk and not unit.kept


@UNITS.reacts
def _follow(tx: Transaction, old: Unit | None, new: Unit | None) -> None:
    if not old or not new:
        return
    if _is_leaving(new) and not _is_leaving(old):
        tx.after(lambda: tx.deck.spawn(_remove(tx.deck, new.id)))
    if old.on_disk and not new.on_disk:
        table.flag(tx, new, "kept")
    if is_live(old) and not is_live(new):
        tx.after(lambda: tx.deck.spawn(_forget_environment(tx.deck, new.id)))


@registry.on_start
def _resume(deck: Deck) -> None:
    for unit in filter(_is_leaving, deck[UNITS].values()):
        deck.spawn(_remove(deck, unit.id))


@registry.keeps_alive
def _is_removing(deck: Deck) -> bool:
    return any(map(_is_leaving, deck[UNITS].values()))


async def _forget_environment(deck: Deck, id: str) -> None:
    with suppress(TmuxError):
        await environment.forget(deck, id)


async def _remove(deck: Deck, id: str) -> None:
    await closing.finished(deck, list(deck[closing.REMAINS]))
    async with table.unit_locks[id]:
        if not _is_leaving(unit := table.get(deck, id)):
            return
        kept = ""
        try:
            await table.collect(deck, unit, final=True)
            async with table.worktree_locks[unit.repo]:
                await removal.remove(Git(unit.repo), unit.repo, unit.path, patience=PATIENCE_SECONDS)
        except DadError as error:
            kept = error.reason if isinstance(error, removal.Kept) else str(error)
        with deck.change() as tx:
            if kept and os.path.lexists(unit.path):
                table.flag(
                    tx, tx.update(UNITS, id, kept=kept), "kept", f"Kept {unit.path}", _advice(unit, kept)
                )
            else:
                tx.update(UNITS, id, on_disk=False, conflicts={})


def _advice(unit: Unit, why: str) -> str:
    return f"{why}\nWhen you have what you need: dad worktree remove {unit.name}"


@registry.serves(PreviewClose)
async def preview_close(deck: Deck, call: PreviewClose) -> Closing | None:
    run = None if call.target in deck[AGENTS] else names.find_run(call.target, deck[RUNS])
    if run:
        unit = next((unit for unit in deck[UNITS].values() if unit.run == run.id), None)
    elif (unit := table.of_agent(deck, deck.agent(call.target))) and len(table.members(deck, unit)) > 1:
        return None
    if not unit or not (checkout := await checkout_at(Git(unit.repo), unit.repo, unit.path)):
        return None
    return Closing(unit.path, await removal.unsaved(Git(unit.repo), checkout))


def _reminder_due(deck: Deck, unit: Unit) -> float | None:
    return max(unit.active_at, unit.reminded_at) + REMINDER_DAYS * 86400 if unit.on_disk else None


def _remind(tx: Transaction, unit: Unit) -> None:
    tx.update(UNITS, unit.id, reminded_at=tx.now)
    title = f"{unit.name} has not changed for {(tx.now - unit.active_at) // 86400:.0f} days"
    table.flag(tx, unit, "kept", title, _advice(unit, f"Its worktree is still at {unit.path}."))


registry.deadlines(registry.Deadline(UNITS, _reminder_due, _remind))
