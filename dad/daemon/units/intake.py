"""Accepting a unit. All that can be known to be wrong is refused here, before anything is made."""

import os
from collections.abc import Mapping
from dataclasses import replace

from dad.config.project import FILE_NAME
from dad.core import queue, units
from dad.core.units import Unit
from dad.daemon import environment, launch
from dad.daemon.deck import Deck
from dad.daemon.units import kinds
from dad.daemon.units.table import UNITS, find, readable_project, sandboxes
from dad.errors import DadError
from dad.git import repository
from dad.git.run import Git

BRANCH_PREFIX = "agent/dispatch-"


def on_branch(wish: Unit, base_branch: str, branch: str, existing_branch: str) -> Unit:
    """Apply the three branch options."""
    if branch and existing_branch:
        raise DadError("give --branch or --existing-branch, not both", "invalid")
    return replace(
        wish, base=base_branch or wish.base, branch=branch or existing_branch, existing=bool(existing_branch)
    )


async def submit(deck: Deck, wish: Unit, task: str, env: Mapping[str, str] | None) -> Unit:
    """Store a unit, which then starts when the queue lets it. The stored unit answers the current request.

    `wish` needs a name and a project; its path, branch and base get the usual defaults.
    """
    unit = await _completed(deck, wish)
    if unit.kind == "agent" and (task or unit.command):  # With neither, it is a shell.
        unit = replace(unit, command=await kinds.usable_command(deck, unit.command, env))
    with deck.change() as tx:
        require_a_place(deck, unit)
        unit = tx.put(UNITS, replace(unit, id=f"u{tx.next_id('unit')}", created_at=tx.now, active_at=tx.now))
        tx.put_text(f"task:{unit.id}", task)
        if env is not None:
            tx.after(lambda: environment.remember(deck, unit.id, env))
        tx.react()
        return tx.answer(tx[UNITS][unit.id])


async def _completed(deck: Deck, wish: Unit) -> Unit:
    name, git = units.clean_name(wish.name), Git(launch.require_directory(wish.project))
    repo = await repository.locate(git)
    path = os.path.realpath(wish.path) if wish.path else f"{repo.top}-dispatch-{name}"
    unit = replace(
        wish,
        name=name,
        project=git.dir,
        repo=repo.common,
        path=path,
        dir=os.path.normpath(os.path.join(path, repo.prefix)),
        branch=wish.branch or BRANCH_PREFIX + name,
        base=await repository.base_branch(git, wish.base),
        after=list(dict.fromkeys([(await find(deck, other, git.dir)).id for other in wish.after])),
    )
    if unit.in_place:
        branch = await repository.base_branch(git)
        unit = replace(unit, path=repo.top, dir=git.dir, branch=branch, start_commit=await git.tip(branch))
    elif unit.branch == unit.base:
        raise DadError(f"{unit.base} is the base branch; a unit needs a branch of its own", "invalid")
    else:
        require_a_place(deck, unit)
        await repository.require_room(git, unit.repo, unit.path, unit.branch, unit.existing)
    if unit.orchestration and not await _gets_project_file(git, unit):
        raise DadError(f"{FILE_NAME} is not committed on {unit.base}; commit it, or pass --single", "invalid")
    project, fault = await readable_project(unit.project)
    checks = project.checks
    if unit.require_checks and not checks.commands:
        raise DadError(fault or "--require-checks needs a [checks] table in .dot-agent-deck.toml", "invalid")
    if unit.sandbox and not sandboxes:
        raise DadError("no sandbox is available", "no_sandbox")
    return replace(unit, require_checks=unit.require_checks or (checks.required and bool(unit.pool)))


async def _gets_project_file(git: Git, unit: Unit) -> bool:
    """An orchestration is read from its own worktree, which has the file if it is committed or ignored."""
    committed = f"refs/heads/{unit.branch if unit.existing else unit.base}:./{FILE_NAME}"
    return await git.succeeds("cat-file", "-e", committed) or await git.succeeds("check-ignore", FILE_NAME)


def require_a_place(deck: Deck, unit: Unit) -> None:
    """A queued unit has no branch or worktree yet, so git cannot know that they are spoken for."""
    waiting = [other for other in deck[UNITS].values() if other.state == "queued"]
    if len(waiting) >= queue.LONGEST_QUEUE:
        raise DadError(f"the queue is at its limit of {queue.LONGEST_QUEUE} units", "too_many")
    for other in deck[UNITS].values():
        rivals = other.id != unit.id and other.repo == unit.repo and not (other.in_place or unit.in_place)
        if rivals and (other.name == unit.name or other.branch == unit.branch):
            raise DadError(
                f"branch {other.branch} already exists from an earlier dispatch, {other.name}, "
                f"which is {other.state}; use another name"
                if other.on_disk
                else f"{other.name} is already {other.state} for branch {other.branch}; use another name",
                "exists",
            )
