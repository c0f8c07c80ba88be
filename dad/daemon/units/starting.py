"""From the queue to running agents: worktree, setup, launch. Each step can be taken again after a crash."""

import logging
import os
import socket
from contextlib import suppress
from dataclasses import replace
from itertools import count

from dad.config.project import FILE_NAME
from dad.config.worktree import Worktree
from dad.core import attention, queue, units
from dad.core.units import Unit
from dad.daemon import launch, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import table
from dad.daemon.units.outcomes import fail
from dad.daemon.units.table import CAPS, KINDS, UNITS
from dad.errors import DadError
from dad.git import marker, merging, repository, worktrees
from dad.git.run import Git
from dad.tmux.control import TmuxError

log = logging.getLogger(__name__)


class Withdrawn(Exception):
    """The unit was cancelled while it was being prepared."""


def advance(tx: Transaction) -> None:
    def cap(pool: str) -> int:
        return CAPS[pool](tx.deck) or len(tx[UNITS])

    for unit in queue.advance(tx[UNITS].values(), lambda id: tx.state.find(UNITS, id), cap):
        tx.put(UNITS, unit)


@UNITS.reacts
def _follow_state(tx: Transaction, old: Unit | None, new: Unit | None) -> None:
    if new and (not old or old.state != new.state):
        tx.log("unit", new.agent, f"{new.name} is {new.state} {new.reason}".strip())
        if new.state == "preparing":
            tx.after(lambda: tx.deck.spawn(_start(tx.deck, new.id)))
        advance(tx)


@registry.on_start
def _resume(deck: Deck) -> None:
    for unit in deck[UNITS].values():
        if unit.state == "preparing":
            deck.spawn(_start(deck, unit.id))
    _apply_caps(deck)


@registry.on_settings
def _apply_caps(deck: Deck) -> None:
    with deck.change() as tx:
        advance(tx)


@registry.keeps_alive
def _has_work(deck: Deck) -> bool:
    return any(unit.state == "preparing" or unit.activity for unit in deck[UNITS].values())


def _current(deck: Deck, id: str) -> Unit:
    if (unit := table.get(deck, id)).state != "preparing":
        raise Withdrawn
    return unit


async def _start(deck: Deck, id: str) -> None:
    async with table.unit_locks[id]:
        try:
            await _take_steps(deck, id)
        except Withdrawn:
            pass
        except Exception as error:  # Whatever went wrong, it must not hold its slot in silence.
            if not isinstance(error, DadError | OSError):
                log.exception("could not start unit %s", id)
            if not deck.stopping and table.get(deck, id).state == "preparing":
                with deck.change() as tx:
                    fail(tx, id, str(error))


async def _take_steps(deck: Deck, id: str) -> None:
    unit = _current(deck, id)
    project, fault = await table.readable_project(unit.project)
    settings = project.worktree
    if fault:
        with deck.change() as tx:
            table.flag(tx, unit, "project", f"{unit.name} starts without [worktree] and [checks]", fault)
    git = Git(unit.project, await table.env_of(deck, unit))
    if not unit.in_place and not (unit.on_disk and os.path.isdir(unit.path)):
        async with table.worktree_locks[unit.repo]:
            await _make_worktree(deck, _current(deck, id), git, settings)
    if settings.setup.strip() and not unit.in_place and not _current(deck, id).set_up:
        await _set_up(deck, _current(deck, id), git, settings.setup)
    unit = _current(deck, id)
    begin = await KINDS[unit.kind].prepare(deck, unit, deck.database.text(f"task:{id}") or "")
    with deck.change() as tx:
        _current(deck, id)
        agent = begin(tx)
        tx.update(UNITS, id, state="running", agent=agent.id, run=agent.run, active_at=tx.now)


def plan_for(unit: Unit, settings: Worktree, commit: str) -> worktrees.Plan:
    mark = marker.Marker(unit.id, unit.name, unit.sandbox, settings.disposable)
    return worktrees.Plan(
        common=unit.repo,
        path=unit.path,
        commit=commit,
        branch=unit.branch,
        existing=unit.existing,
        project=unit.project,
        dir=unit.dir,
        copy=[*settings.files, FILE_NAME],
        marker=mark,
    )


async def _make_worktree(deck: Deck, unit: Unit, git: Git, settings: Worktree) -> None:
    checkout = await repository.checkout_at(git, unit.repo, unit.path)
    mark = checkout and checkout.lock is None and marker.read(checkout)
    if not (mark and mark.unit == unit.id and os.path.isdir(unit.path)):
        # One that is tried again after its worktree has gone carries on with its branch.
        returning = bool(unit.head and await git.tip(unit.branch))
        plan = replace(plan_for(unit, settings, unit.start_commit), existing=unit.existing or returning)
        if unit.start_commit:  # An earlier attempt got at least this far.
            await worktrees.undo(git, plan)
        await repository.require_room(git, unit.repo, unit.path, unit.branch, plan.existing)
        commit = unit.start_commit if returning else await _starting_point(deck, unit, git)
        with deck.change() as tx:
            unit = tx.update(UNITS, unit.id, start_commit=commit, set_up=False)
        await worktrees.make(git, replace(plan, commit=commit))
    with deck.change() as tx:
        port = _free_port(deck, settings.first_port)
        tx.update(UNITS, unit.id, on_disk=True, head=unit.start_commit, port=port)


async def _starting_point(deck: Deck, unit: Unit, git: Git) -> str:
    """The base as it is now, with the work of the units that this one waited for."""
    if unit.existing:
        return await git.tip(unit.branch)
    commit = await git.tip(await repository.base_branch(git, unit.base))
    for other in filter(None, (deck.find(UNITS, id) for id in unit.after)):
        if (
            other.repo == unit.repo
            and other.state in units.SUCCEEDED
            and (tip := await git.tip(other.branch))
        ):
            commit = await merging.merge(git, commit, tip, unit.branch, other.branch)
    return commit


def _free_port(deck: Deck, first: int) -> int:
    taken = {unit.port for unit in deck[UNITS].values() if unit.on_disk}
    for port in count(first):
        with suppress(OSError), socket.socket() as probe:
            if port not in taken:
                probe.bind(("127.0.0.1", port))
                break
    return port


async def _set_up(deck: Deck, unit: Unit, git: Git, command: str) -> None:
    """Run the setup command in a pane, where it can be watched and answered, and outlives the daemon."""
    if not (checkout := await repository.checkout_at(git, unit.repo, unit.path)):
        raise DadError(f"{unit.path} has been removed")
    if unit.setup_agent not in deck[AGENTS]:
        await worktrees.note_edits(git, checkout)
        wrapper = await table.wrapper_of(deck, unit, unit.path)
        with deck.change() as tx:
            _current(deck, unit.id)
            pane = launch.create(
                tx,
                dir=unit.dir,
                name=f"{unit.name} (setup)",
                command=command,
                env=git.env,
                variables=units.variables(unit) | {units.IN_SETUP: "1"},
                wrapper=wrapper,
            )
            unit = tx.update(UNITS, unit.id, setup_agent=pane.id)
    await deck.until(lambda: not (pane := deck[AGENTS].get(unit.setup_agent)) or units.has_ended(pane))
    _current(deck, unit.id)
    await worktrees.seal(git, checkout)
    _current(deck, unit.id)
    pane = deck[AGENTS][unit.setup_agent]
    if pane.exit_code:
        last = pane.detail
        with suppress(TmuxError):
            last = last or units.last_line(await deck.tmux.text(pane.tmux_pane, 50))
        how = attention.describe_exit(pane.exit_code)
        raise DadError(f"its setup command {how}: {last} (`dad read {pane.id}` shows the rest)")
    with deck.change() as tx:
        tx.update(UNITS, unit.id, set_up=True, setup_agent="")
        tx.delete(AGENTS, pane.id)
