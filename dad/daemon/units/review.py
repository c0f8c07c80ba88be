"""The figures and conflict warnings on a unit's card. They are worked out when something changes.

A commit shows as a change among the repository's branches, and an edit as an agent's tool call, so the
files of a worktree are never watched.
"""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import asdict
from itertools import combinations

from dad.api.units import Diff, GetDiff, Refresh
from dad.core import units
from dad.core.records import Agent
from dad.core.units import Unit
from dad.daemon import registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import table
from dad.daemon.units.table import UNITS
from dad.errors import DadError
from dad.git import changes, merging
from dad.git.repository import admin_dirs
from dad.git.run import Git

# After each look, rest this many times as long, so that a huge repository costs a bounded share of one core.
REST = 3
LONGEST_REST = 5
WATCH_STEP_MS = 200


class Reviewer:
    """Follows one repository for as long as it has units on disk."""

    def __init__(self, deck: Deck, repo: str) -> None:
        self.deck, self.repo = deck, repo
        self.git = Git(repo, prefix=["nice"])
        self.edited: set[str] = set()
        self.wanted = asyncio.Event()
        self.measured: dict[
            str, tuple[str, str]
        ] = {}  # The head and the base that each unit was last seen at.
        self.trials: dict[tuple[str, str], list[str]] = {}

    def units(self) -> list[Unit]:
        return [unit for unit in self.deck[UNITS].values() if unit.repo == self.repo and unit.on_disk]

    async def follow(self) -> None:
        watching = self.deck.spawn(self._watch_branches())
        try:
            while self.units():
                await self.wanted.wait()
                self.wanted.clear()
                began = time.monotonic()
                await self._look()
                await asyncio.sleep(min((time.monotonic() - began) * REST, LONGEST_REST))
        finally:
            watching.cancel()
            del _reviewers[self.repo]

    async def _watch_branches(self) -> None:
        from watchfiles import awatch

        places = filter(os.path.isdir, (f"{self.repo}/refs/heads", f"{self.repo}/reftable"))
        self.wanted.set()  # That look comes once the watch is in place, so nothing falls between them.
        async for _ in awatch(*places, watch_filter=None, step=WATCH_STEP_MS, rust_timeout=0):
            self.wanted.set()

    async def _look(self) -> None:
        self._notice_removals()
        with suppress(DadError):  # The repository itself has gone.
            listing = await self.git(
                "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
            )
            tips = dict(line.split(" ") for line in listing.splitlines())
            present = [unit for unit in self.units() if unit.branch in tips]
            await self._find_conflicts(present, tips)
            for unit in present:
                await self._measure(unit, (tips[unit.branch], tips.get(unit.base, "")))

    def _notice_removals(self) -> None:
        if gone := [unit for unit in self.units() if not os.path.lexists(unit.path)]:
            known = admin_dirs(self.repo)
            with self.deck.change() as tx:
                for unit in gone:
                    if unit.path not in known:
                        tx.update(UNITS, unit.id, on_disk=False, kept="", conflicts={})

    async def _measure(self, unit: Unit, at: tuple[str, str]) -> None:
        if unit.id in self.edited or self.measured.get(unit.id) != at:
            self.edited.discard(unit.id)
            self.measured[unit.id] = at
            with suppress(DadError, OSError):  # It is being removed, or shares no history with its base.
                await refresh_figures(self.deck, self.git, unit)

    async def _find_conflicts(self, present: list[Unit], tips: dict[str, str]) -> None:
        known, self.trials = self.trials, {}

        async def clash(ours: str, theirs: str) -> list[str]:
            pair = tips[ours], tips[theirs]
            if pair not in known:
                known[pair] = []
                with suppress(DadError):  # Unrelated histories.
                    known[pair] = (await merging.try_merge(self.git, *pair)).conflicts
            return self.trials.setdefault(pair, known[pair])

        found: dict[str, dict[str, list[str]]] = {unit.id: {} for unit in present}
        working = [
            unit for unit in present if unit.base in tips and units.has_work_to_land(unit, tips[unit.branch])
        ]
        for unit in working:
            if files := await clash(unit.base, unit.branch):
                found[unit.id][unit.base] = files
        for one, other in combinations(working, 2):
            # What one of them has only inherited from the base is no quarrel between the two.
            with_base = [set(found[unit.id].get(unit.base, ())) for unit in (one, other)]
            if one.base == other.base:
                files = [
                    file
                    for file in await clash(one.branch, other.branch)
                    if file not in with_base[0] ^ with_base[1]
                ]
                if files:
                    found[one.id][other.name] = found[other.id][one.name] = files
        with self.deck.change() as tx:
            for id, conflicts in found.items():
                tx.update(UNITS, id, conflicts={rival: files[:20] for rival, files in conflicts.items()})


_reviewers: dict[str, Reviewer] = {}


def look_again(deck: Deck, unit: Unit) -> None:
    if unit.repo not in _reviewers:
        _reviewers[unit.repo] = Reviewer(deck, unit.repo)
        deck.spawn(_reviewers[unit.repo].follow())
    _reviewers[unit.repo].edited.add(unit.id)
    _reviewers[unit.repo].wanted.set()


async def refresh_figures(deck: Deck, git: Git, unit: Unit) -> Unit:
    figures = asdict(await changes.measure(git, unit))
    with deck.change() as tx:
        if any(getattr(table.get(deck, unit.id), name) != value for name, value in figures.items()):
            tx.update(UNITS, unit.id, **figures, active_at=tx.now)
    return table.get(deck, unit.id)


@registry.on_start
def _look_at_all(deck: Deck) -> None:
    for unit in deck[UNITS].values():
        if unit.on_disk:
            look_again(deck, unit)


@registry.serves(Refresh)
async def refresh(deck: Deck, call: Refresh) -> None:
    _look_at_all(deck)


@AGENTS.reacts
def _after_edits(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and new and old.status != new.status and (unit := table.of_agent(tx.state, new)) and unit.on_disk:
        tx.after(lambda: look_again(tx.deck, unit))


@UNITS.reacts
def _show(tx: Transaction, old: Unit | None, new: Unit | None) -> None:
    if not old or not new:
        return
    if (old.on_disk, old.landed) != (new.on_disk, new.landed):
        tx.after(lambda: look_again(tx.deck, new))
    if old.conflicts.keys() != new.conflicts.keys():
        title = f"{new.name} conflicts with {units.some(list(new.conflicts))}" if new.conflicts else ""
        table.flag(tx, new, "conflict", title, "\n".join(units.conflict_lines(new)))
    if agent := tx[AGENTS].get(new.agent or new.setup_agent):
        badges = {**agent.badges, **units.badges(new)}
        tx.update(AGENTS, agent.id, badges={name: text for name, text in badges.items() if text})


@registry.serves(GetDiff)
async def diff(deck: Deck, call: GetDiff) -> Diff:
    unit = await table.find(deck, call.unit, call.dir)
    await table.collect(deck, unit)
    git = Git(unit.repo)
    unit, (commits, patch, truncated) = await asyncio.gather(
        refresh_figures(deck, git, unit), changes.log_and_patch(git, unit, call.stat)
    )
    return Diff(unit, deck.database.text(f"report:{unit.id}") or "", commits, patch, truncated)
