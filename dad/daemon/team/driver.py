"""Taking a running run through its stages. Any stage can be taken again, so a new daemon just starts over."""

import asyncio
import logging
import os
import shlex
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dad import paths
from dad.agents import files
from dad.config.project import Project
from dad.core import names
from dad.core.records import Agent
from dad.core.runs import Run
from dad.core.team import phases, standing
from dad.core.team.run import TeamRun
from dad.core.units import Unit, slug, variables
from dad.daemon import handoff, launch, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, RUNS
from dad.daemon.team import publishing, seats, table, workspace
from dad.daemon.team.table import KIND, TEAM_RUNS
from dad.daemon.units import table as units
from dad.errors import DadError
from dad.git.checks import CheckFailed, Runner
from dad.git.run import Git, printable

log = logging.getLogger(__name__)
_drivers: dict[str, asyncio.Task[None]] = {}


def board(tx: Transaction, run: TeamRun, env: Mapping[str, str] | None) -> Agent:
    """The first pane of the run's tab. It stays while roles come and go, so its card is the run's."""
    unit = units.get(tx.state, run.id)
    if unit.agent in tx[AGENTS]:
        return tx[AGENTS][unit.agent]
    name = names.unused(run.name, {other.name for other in tx[RUNS].values()})
    tab = tx[RUNS].get(unit.run) or tx.put(
        RUNS, Run(id=f"r{tx.next_id('run')}", name=name, orchestration="", dir=run.dir, created_at=tx.now)
    )
    agent = launch.create(
        tx, dir=run.project, name=f"{run.name} (run)", env=env, run=tab.id,
        command=shlex.join([paths.program(), "team", "show", run.id, "--follow"]),
        badges={name: text for name, text in standing.badges(run).items() if text},
    )  # fmt: skip
    tx.update(units.UNITS, run.id, agent=agent.id, run=tab.id)
    return agent


async def _prepare(deck: Deck, unit: Unit, task: str) -> units.Begin:
    env = await units.env_of(deck, unit)
    return lambda tx: board(
        tx, table.save(tx, replace(table.get(deck, unit.id), status="running", reason="")), env
    )


units.KINDS[KIND] = units.Kind(_prepare, steers_itself=True)
units.CAPS[KIND] = lambda deck: deck.settings.max_team_runs


@TEAM_RUNS.reacts
def _follow_status(tx: Transaction, old: TeamRun | None, new: TeamRun | None) -> None:
    if old and new and old.status != new.status:
        tx.after(lambda: _steer(tx.deck, new.id))


@registry.on_start
def _resume(deck: Deck) -> None:
    for id in deck[TEAM_RUNS]:
        _steer(deck, id)


def _steer(deck: Deck, id: str) -> None:
    if driver := _drivers.pop(id, None):
        driver.cancel()
    if (run := deck[TEAM_RUNS].get(id)) and run.status == "running":
        _drivers[id] = deck.spawn(_drive(deck, id))


async def _drive(deck: Deck, id: str) -> None:
    steps = {"open": _open, "checks": _check, "publish": publishing.publish}
    try:
        while (run := table.get(deck, id)).status == "running":
            await steps.get(run.stage, seats.hold)(deck, run)
    except Exception as error:  # Whatever went wrong, it must not hold its slot in silence.
        if not isinstance(error, DadError | OSError):
            log.exception("team run %s failed", id)
        if not deck.stopping:
            table.apply(deck, id, phases.pause, printable(str(error) or repr(error)))


async def _open(deck: Deck, run: TeamRun) -> None:
    tree, unit = await workspace.look(deck, run), units.get(deck, run.id)
    if tree.dirty and unit.in_place and run.mode == "team":
        raise DadError(tree.dirty, "dirty")  # They are the user's, and must not end up in the run's commits.
    if run.tracker and not run.task and run.mode == "team":
        await publishing.create_task(deck, run)
    fork = await Git(unit.repo)("merge-base", f"refs/heads/{run.base}", tree.commit)
    fetched = [await _fetch(deck, run, number, *file) for number, file in enumerate(unit.options["files"], 1)]
    table.apply(deck, run.id, lambda run: phases.opened(replace(run, attachments=fetched), tree, fork))


async def _fetch(deck: Deck, run: TeamRun, number: int, name: str, url: str) -> str:
    stem, suffix = os.path.splitext(name)
    file = f"{seats.folder(run)}/attachment-{number}-{slug(stem)[:40]}{suffix and '.' + slug(suffix[1:9])}"
    try:
        data = await (await publishing.tracker_of(deck, run)).download(url)
    except DadError as error:
        return f"{name} could not be fetched: {error}"
    await asyncio.to_thread(handoff.write, run.dir, file, data)
    return f"{name} is in {file}"


def checks_of(project: Project, directory: str) -> dict[str, str]:
    """The project's `[checks]`, or else the scripts of those names in its package.json."""
    scripts = files.document(Path(directory, "package.json")).get("scripts") or {}
    return project.checks.commands or {
        name: f"npm run {name}" for name in ("build", "lint", "test") if name in scripts
    }


async def _check(deck: Deck, run: TeamRun) -> None:
    project, unit = await units.project_of(run.project), units.get(deck, run.id)
    commands, before, failure = checks_of(project, run.project), await workspace.look(deck, run), ""
    tree = before
    if not before.dirty:
        env, box = await units.env_of(deck, unit) | variables(unit), await workspace.box_of(deck, run)
        try:
            await Runner(
                dir=run.dir, env=env, wrapper=box.wrapper, minutes=project.checks.timeout_minutes
            ).run(commands)
        except CheckFailed as error:
            failure = str(error)
        tree = await workspace.look(deck, run)
        if tree != before and not failure:
            failure = f"the checks prove nothing, since the work changed while they ran: {tree.dirty or 'a new commit'}"
    table.apply(deck, run.id, phases.checked, tree, commands, failure, time.time())
