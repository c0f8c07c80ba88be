"""The table of units, the ways to find one, and the places where another feature plugs in."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from dad.config import project
from dad.config.project import Project
from dad.core import units
from dad.core.records import Agent, Attention
from dad.core.units import Unit
from dad.daemon import environment
from dad.daemon.deck import Deck
from dad.daemon.registry import Hooks
from dad.daemon.state import State, Table, Transaction
from dad.daemon.tables import AGENTS, ATTENTION
from dad.errors import DadError
from dad.git.repository import locate
from dad.git.run import Git

UNITS = Table("units", Unit, live=units.is_live, owner=lambda unit: unit.repo)

# Starts a unit's agents, in the transaction that marks it running, and gives the one to show.
Begin = Callable[[Transaction], Agent]


@dataclass(frozen=True)
class Kind:
    """What starts in a unit. `prepare` gets the unit and its task once the worktree is set up.

    It may be called again after a crash, so it should leave all that counts to the `Begin` that it returns.
    """

    prepare: Callable[[Deck, Unit, str], Awaitable[Begin]]
    # Its agents' exits and reports mean nothing by themselves; the feature calls `finish` or `fail`.
    steers_itself: bool = False


KINDS: dict[str, Kind] = {}
# Each pool's size. 0 is no limit.
CAPS: dict[str, Callable[[Deck], int]] = {"dispatch": lambda deck: deck.settings.max_running_units}
# Gives the arguments that confine a command to one checkout of a unit with `sandbox` set.
sandboxes: Hooks[Callable[[Deck, Unit, str], Awaitable[Sequence[str]]]] = Hooks()
# Brings a sandboxed unit's commits into the repository. True means that its worktree is about to go.
collects: Hooks[Callable[[Deck, Unit, bool], Awaitable[None]]] = Hooks()

# By repository: git's record of worktrees is not safe to read while one is added or removed.
worktree_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
# By unit: preparing, checking, landing and removing take turns.
unit_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


def get(state: State, id: str) -> Unit:
    if not (unit := state.find(UNITS, id)):
        raise DadError(f"there is no unit {id}", "not_found")
    return unit


def of_agent(state: State, agent: Agent) -> Unit | None:
    return next((unit for unit in state[UNITS].values() if _is_member(unit, agent)), None)


def members(state: State, unit: Unit) -> list[Agent]:
    return [agent for agent in state[AGENTS].values() if _is_member(unit, agent)]


def _is_member(unit: Unit, agent: Agent) -> bool:
    return agent.id in (unit.agent, unit.setup_agent) or bool(unit.run and unit.run == agent.run)


async def find(deck: Deck, wanted: str, directory: str = "") -> Unit:
    """The unit that an id, a name, a branch or an agent means. A live one comes before a past one."""
    if unit := deck.find(UNITS, wanted):
        return unit
    if wanted in deck[AGENTS] and (unit := of_agent(deck, deck[AGENTS][wanted])):
        return unit
    known = [*deck.history(UNITS), *deck[UNITS].values()]
    by_repo = {unit.repo: unit for unit in known if units.slug(wanted) == unit.name or wanted == unit.branch}
    if len(by_repo) > 1 and directory:
        with suppress(DadError, KeyError):
            return by_repo[(await locate(Git(directory))).common]
    found = [unit for unit in by_repo.values() if units.is_live(unit)] or list(by_repo.values())
    if len(found) > 1:
        candidates = ", ".join(f"{unit.id} (in {unit.project})" for unit in found)
        raise DadError(f"{wanted!r} could be any of: {candidates}", "ambiguous")
    return found[0] if found else _of_named_agent(deck, wanted)


def _of_named_agent(deck: Deck, wanted: str) -> Unit:
    try:
        agent = deck.agent(wanted)
    except DadError:
        raise DadError(f"no unit is called {wanted!r}; `dad queue` lists them", "not_found") from None
    if not (unit := of_agent(deck, agent)):
        raise DadError(
            f"{agent.name} has no worktree of its own; `dad new --worktree` gives one", "not_found"
        )
    return unit


async def project_of(directory: str) -> Project:
    if not os.path.exists(os.path.join(directory, project.FILE_NAME)):
        return Project()
    return await asyncio.to_thread(project.load, directory)


async def readable_project(directory: str) -> tuple[Project, str]:
    """For what must go on while the file is being mended: an empty project then, and the fault."""
    try:
        return await project_of(directory), ""
    except DadError as error:
        return Project(), str(error)


async def env_of(deck: Deck, unit: Unit) -> dict[str, str]:
    """The environment of whoever dispatched it."""
    return await environment.of_client(deck, unit.id)


async def wrapper_of(deck: Deck, unit: Unit, checkout: str) -> Sequence[str]:
    if not unit.sandbox:
        return ()
    if not sandboxes:
        raise DadError("no sandbox is available", "no_sandbox")
    return await sandboxes[0](deck, unit, checkout)


async def collect(deck: Deck, unit: Unit, final: bool = False) -> None:
    if unit.sandbox and unit.on_disk:
        for hook in collects:
            await hook(deck, unit, final)


def flag(tx: Transaction, unit: Unit, topic: str, title: str = "", text: str = "") -> None:
    """Put the unit's item on a topic in the attention list; with no title, take it away."""
    id = f"unit-{unit.id}-{topic}"
    if not title:
        tx.delete(ATTENTION, id)
        return
    kind = {"review": "review", "failed": "error"}.get(topic, "notice")
    about = {"agent": unit.agent or unit.setup_agent, "run": unit.run, "ref": unit.id}
    tx.put(ATTENTION, Attention(id=id, kind=kind, title=title, text=text, since=tx.now, **about))
