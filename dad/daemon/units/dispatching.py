"""The methods that dispatch units and manage the queue."""

from contextlib import suppress
from dataclasses import replace

from dad.api import units as api
from dad.core import names, queue, units
from dad.core.records import Agent
from dad.core.units import STOPPED, Unit
from dad.daemon import agents, environment, launch
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.units import intake, kinds, leaving, table
from dad.daemon.units.table import UNITS
from dad.errors import DadError
from dad.git.repository import locate
from dad.git.run import Git


async def _dispatch(deck: Deck, order: api.Order, wish: Unit, env: dict[str, str] | None) -> Unit:
    wish = intake.on_branch(wish, order.base_branch, order.branch, order.existing_branch)
    wish = replace(
        wish, after=order.after, require_checks=order.require_checks, sandbox=wish.sandbox or order.sandbox
    )
    wish = await kinds.shaped(deck, wish, order.single, order.orchestration)
    return await intake.submit(deck, wish, order.task, env)


@serves(api.Dispatch)
async def dispatch(deck: Deck, call: api.Dispatch) -> Unit:
    return await _dispatch(deck, call, Unit(name=call.name, project=call.dir), call.env)


def _is_a_person(pane: Agent) -> bool:
    """Someone at a plain shell in the deck, who may have changed directory and wants no report typed there."""
    return not (pane.command or pane.kind or pane.wrapper)


def _project_of(deck: Deck, pane: Agent, claimed: str) -> str:
    """An agent's word is not taken for where it is, nor a unit's worktree for the project's commands."""
    unit = table.of_agent(deck, pane)
    return claimed if _is_a_person(pane) else unit.project if unit else pane.dir


@serves(api.DispatchFromPane)
async def dispatch_from_pane(deck: Deck, call: api.DispatchFromPane) -> Unit:
    pane = deck.agent(call.pane)
    wish = Unit(name=call.name, project=_project_of(deck, pane, call.dir))
    if _is_a_person(pane):
        return await _dispatch(deck, call, wish, call.env)
    if pane.wrapper and (call.branch or call.existing_branch):
        raise DadError("a sandboxed agent cannot choose a unit's branch", "invalid")
    if parent := table.of_agent(deck, pane):
        await table.collect(deck, parent)
    wish = replace(wish, dispatcher=pane.id, sandbox=bool(pane.wrapper), base=parent.branch if parent else "")
    return await _dispatch(deck, call, wish, await environment.of_client(deck, environment.key_of(pane)))


async def _targets(directory: str) -> list[api.Target]:
    teams = (await table.project_of(launch.require_directory(directory))).teams
    default = max(teams, key=lambda team: team.default, default=None)
    return [api.Target(team.name, len(team.roles), team is default) for team in teams]


@serves(api.ListTargets)
async def list_targets(deck: Deck, call: api.ListTargets) -> list[api.Target]:
    return await _targets(call.dir)


@serves(api.ListTargetsFromPane)
async def list_targets_from_pane(deck: Deck, call: api.ListTargetsFromPane) -> list[api.Target]:
    return await _targets(_project_of(deck, deck.agent(call.pane), call.dir))


async def started(deck: Deck, id: str, timeout: float | None) -> Unit:
    """The unit once it is past being prepared, or has been at its setup for `timeout`. Raises if it failed."""
    await deck.until(lambda: (unit := table.get(deck, id)).state != "preparing" or unit.setup_agent)
    with suppress(DadError):
        await deck.until(lambda: table.get(deck, id).state != "preparing", timeout)
    await agents.launched(deck, table.members(deck, table.get(deck, id)))
    if (unit := table.get(deck, id)).state in STOPPED:
        raise DadError(
            f"{unit.name} {'failed' if unit.state == 'failed' else 'was cancelled'}: {unit.reason}"
        )
    return unit


@serves(api.AwaitStart)
async def await_start(deck: Deck, call: api.AwaitStart) -> Unit:
    return await started(deck, (await table.find(deck, call.unit)).id, call.timeout)


@serves(api.AwaitStartFromPane)
async def await_start_from_pane(deck: Deck, call: api.AwaitStartFromPane) -> Unit:
    if table.get(deck, call.unit).dispatcher != call.pane and not _is_a_person(deck.agent(call.pane)):
        raise DadError(f"this pane did not dispatch {call.unit}", "not_found")
    return await started(deck, call.unit, call.timeout)


@serves(api.NewInWorktree)
async def new_in_worktree(deck: Deck, call: api.NewInWorktree) -> Unit:
    command = launch.command_for(call.command, call.kind)
    name = call.name or call.branch or call.existing_branch or await _unused_name(deck, call.dir)
    wish = Unit(
        name=name,
        project=call.dir,
        pool="",
        command=command,
        options={"kind": call.kind},
        sandbox=call.sandbox,
    )
    wish = intake.on_branch(wish, call.base_branch, call.branch, call.existing_branch)
    return await intake.submit(deck, wish, call.prompt or "", call.env)


async def _unused_name(deck: Deck, directory: str) -> str:
    git = Git(launch.require_directory(directory))
    await locate(git)
    branches = await git("for-each-ref", "--format=%(refname)", f"refs/heads/{intake.BRANCH_PREFIX}*")
    taken = {branch.partition(intake.BRANCH_PREFIX)[2] for branch in branches.split()}
    return names.unused("work", taken | {unit.name for unit in deck[UNITS].values()})


@serves(api.ListUnits)
async def list_units(deck: Deck, call: api.ListUnits) -> list[Unit]:
    return deck.history(UNITS) if call.all else list(deck[UNITS].values())


@serves(api.CancelUnit)
async def cancel(deck: Deck, call: api.CancelUnit) -> Unit:
    unit = await table.find(deck, call.unit, call.dir)
    if unit.state in units.SUCCEEDED or unit.state == "cancelled":
        raise DadError(f"{unit.name} is already {unit.state}", "too_late")
    with deck.change() as tx:
        leaving.close(tx, unit, "you cancelled it")
        return tx.answer(tx.update(UNITS, unit.id, state="cancelled", reason="at the user's request"))


@serves(api.StartUnit)
async def start(deck: Deck, call: api.StartUnit) -> Unit:
    unit = await table.find(deck, call.unit, call.dir)
    if unit.state != "queued" and unit.state not in STOPPED:
        raise DadError(f"{unit.name} is already {unit.state}", "too_late")
    with deck.change() as tx:
        if unit.state == "queued":
            return tx.answer(tx.put(UNITS, queue.started(unit)))
        intake.require_a_place(deck, unit)
        leaving.close(tx, unit, "")
        tx.update(UNITS, unit.id, state="queued", reason="", closed=False, kept="")
        table.flag(tx, unit, "kept")
        if env := call.env:
            tx.after(lambda: environment.remember(deck, unit.id, env))
        tx.react()
        return tx.answer(tx[UNITS][unit.id])
