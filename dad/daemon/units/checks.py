"""Checks that dad runs itself, on request and before a report is accepted."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from dad.api.runs import WorkDone
from dad.api.units import CheckUnit
from dad.config.worktree import Checks
from dad.core import units
from dad.core.records import Agent
from dad.core.units import Unit
from dad.daemon import delegations, environment, registry
from dad.daemon.deck import Deck
from dad.daemon.tables import RUNS
from dad.daemon.units import table
from dad.daemon.units.table import KINDS, UNITS
from dad.errors import DadError
from dad.git.checks import CheckFailed, Runner, check_commit, clean_commit
from dad.git.repository import checkout_at
from dad.git.run import Git

_directory_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


def show_activity(deck: Deck, unit: Unit, activity: str) -> None:
    with deck.change() as tx:
        tx.update(UNITS, unit.id, activity=activity)


@contextmanager
def busy(deck: Deck, unit: Unit, activity: str) -> Iterator[None]:
    show_activity(deck, unit, activity)
    try:
        yield
    finally:
        show_activity(deck, unit, "")


async def runner_for(
    deck: Deck, unit: Unit, top: str, checks: Checks, env: Mapping[str, str] | None
) -> Runner:
    """Runs commands in one of a unit's checkouts as its agents would: with its variables, in its sandbox."""
    return Runner(
        dir=units.dir_within(unit, top),
        env={**(env or await table.env_of(deck, unit)), **units.variables(unit)},
        wrapper=await table.wrapper_of(deck, unit, top),
        minutes=checks.timeout_minutes,
        announce=lambda name: show_activity(deck, unit, f"running {name}"),
    )


async def git_in(unit: Unit) -> Git:
    """git in the unit's worktree, which must still be on the unit's branch."""
    git = Git(unit.repo)
    checkout = await checkout_at(git, unit.repo, unit.path) if unit.on_disk else None
    if not checkout:
        raise DadError(f"{unit.name} has no worktree", "not_found")
    if checkout.branch != unit.branch:
        where = f"on {checkout.branch}" if checkout.branch else "on no branch"
        raise DadError(f"the worktree is {where}; bring the work back to {unit.branch} first", "dirty")
    return checkout.git(git)


async def _configured(directory: str) -> Checks:
    if not (checks := (await table.project_of(directory)).checks).commands:
        raise DadError(f"{directory}/.dot-agent-deck.toml has no [checks] to run", "no_checks")
    return checks


async def check(deck: Deck, unit: Unit, env: Mapping[str, str] | None = None, git: Git | None = None) -> Unit:
    """Run the project's checks in a unit's clean worktree and record the verdict. Raises `CheckFailed`."""
    async with table.unit_locks[unit.id]:
        await table.collect(deck, unit)
        checks, git = await _configured(unit.project), git or await git_in(unit)
        commit = await clean_commit(git)
        with busy(deck, unit, "checking"):
            try:
                await check_commit(
                    git, commit, await runner_for(deck, unit, unit.path, checks, env), checks.commands
                )
            except CheckFailed:
                _record(deck, unit, commit, "failed")
                raise
            _record(deck, unit, commit, "passed")
    return table.get(deck, unit.id)


def _record(deck: Deck, unit: Unit, commit: str, verdict: str) -> None:
    with deck.change() as tx:
        tx.log("checks", unit.agent, f"{verdict} on {unit.name} at {commit}")
        tx.update(UNITS, unit.id, checked=commit, checks=verdict)


@registry.serves(CheckUnit)
async def check_unit(deck: Deck, call: CheckUnit) -> Unit:
    return await check(deck, await table.find(deck, call.unit, call.dir), call.env)


async def _check_in_place(deck: Deck, agent: Agent, directory: str) -> None:
    async with _directory_locks[directory]:
        checks, git = await _configured(directory), Git(directory, prefix=agent.wrapper)
        commit = await clean_commit(git)
        env = {**await environment.of_client(deck, environment.key_of(agent)), **agent.variables}
        runner = Runner(dir=directory, env=env, wrapper=agent.wrapper, minutes=checks.timeout_minutes)
        await check_commit(git, commit, runner, checks.commands)
    with deck.change() as tx:
        tx.log("checks", agent.id, f"passed at {commit}")


async def _role_requires_checks(agent: Agent, deck: Deck, directory: str) -> bool:
    run = deck[RUNS].get(agent.run)
    if not run or not agent.role:
        return False
    project, fault = await table.readable_project(directory)
    if fault:  # A broken file opens no gate.
        return any(task.require_checks for task in delegations.owed_by(deck, agent.id))
    teams = [team for team in project.teams if team.name == run.orchestration]
    return any(role.require_checks for team in teams for role in team.roles if role.name == agent.role)


@delegations.before_work_done
async def _gate(deck: Deck, agent: Agent, call: WorkDone) -> None:
    unit = table.of_agent(deck, agent)
    if unit and KINDS[unit.kind].steers_itself:
        return
    required = unit and unit.require_checks and unit.agent == agent.id and (call.done or not agent.lead)
    if required or await _role_requires_checks(agent, deck, unit.project if unit else agent.dir):
        try:
            await (check(deck, unit) if unit else _check_in_place(deck, agent, agent.dir))
        except DadError as error:
            raise DadError(f"put this right, then report again: {error}", error.code) from None
