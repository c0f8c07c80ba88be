"""Landing a unit: merge out of sight, check the result, and only then move the base or open a pull request."""

import asyncio
import os
from collections import defaultdict
from dataclasses import replace

from dad.api.units import Land, Landing
from dad.core import unit_prompts, units
from dad.core.units import Unit
from dad.daemon import mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.tables import AGENTS
from dad.daemon.units import checks, kinds, starting, table
from dad.daemon.units.table import UNITS
from dad.errors import DadError
from dad.git import changes, marker, merging, removal, repository, worktrees
from dad.git.checks import check_commit, clean_commit
from dad.git.run import Git
from dad.trackers.github import GitHub

ATTEMPTS = 3
THE_AGENTS_TO_FIX = ("conflict", "check_failed", "dirty")
SCRATCH = "landing"  # The marker's unit in a worktree that exists only to run checks.
_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


@registry.serves(Land)
async def land(deck: Deck, call: Land) -> Landing:
    unit = await table.find(deck, call.unit, call.dir)
    if unit.in_place:
        raise DadError(f"{unit.name} works on {unit.branch} itself, so there is nothing to land", "invalid")
    if not unit.head or unit.state == "preparing":
        raise DadError(f"{unit.name} has not started, so there is nothing to land", "invalid")
    git = Git(unit.project, call.env)
    try:
        async with _turns[unit.repo], table.unit_locks[unit.id]:
            with checks.busy(deck, unit, "landing"):
                await table.collect(deck, unit)
                return await (_propose if call.pr else _merge)(deck, table.get(deck, unit.id), git)
    except DadError as error:
        first, newline, output = str(error).partition("\n")
        if error.code in THE_AGENTS_TO_FIX and unit.agent in deck[AGENTS]:
            if call.hand_back:
                await _hand_back(deck, unit, error)
            first += (
                "; its agent has been asked to fix that"
                if call.hand_back
                else "; --hand-back asks its agent to fix that"
            )
        raise DadError(f"{unit.name} did not land: {first}{newline}{output}", error.code) from None


async def _head(unit: Unit, git: Git) -> str:
    if unit.on_disk and os.path.isdir(unit.path):
        return await clean_commit(await checks.git_in(unit))
    return await changes.head_of(git, unit)


async def _merge(deck: Deck, unit: Unit, git: Git) -> Landing:
    head = await _head(unit, git)
    for _ in range(ATTEMPTS):
        base = await git.tip(await repository.base_branch(git, unit.base))
        if await git.contains(base, head):
            if head == unit.start_commit and not unit.existing:
                raise DadError("it has no commits", "empty")
            await _record(deck, unit, git, head)
            return Landing(f"{unit.name} is already on {unit.base}", base)
        await _require_dependencies_landed(deck, unit, git, base)
        merged = await merging.merge(git, base, head, unit.base, unit.branch)
        checked = await _check(deck, unit, git, merged, head)
        if await git.tip(unit.base) == base:
            await merging.fast_forward(replace(git, hooks=not unit.sandbox), unit.repo, unit.base, merged)
            await _record(deck, unit, git, head)
            return Landing(f"landed {unit.name} on {unit.base} at {merged[:8]} ({checked})", merged)
    raise DadError(f"{unit.base} kept moving while the checks ran", "moved")


async def _require_dependencies_landed(deck: Deck, unit: Unit, git: Git, base: str) -> None:
    """It was started on top of their work, which must not slip in unreviewed."""
    if unit.existing or await git.contains(base, unit.start_commit):
        return
    for other in filter(None, (deck.find(UNITS, id) for id in unit.after)):
        if other.repo == unit.repo and (tip := await git.tip(other.branch)):
            inherited = await git("merge-base", tip, unit.start_commit)
            if not (other.pull_request or other.landed) and not await git.contains(base, inherited):
                raise DadError(f"it builds on {other.name}; land that first", "order")


async def _record(deck: Deck, unit: Unit, git: Git, head: str) -> None:
    with deck.change() as tx:
        tx.update(
            UNITS, unit.id, state="landed", reason="", landed=head, head=head, conflicts={}, active_at=tx.now
        )
    if (checkout := await repository.checkout_at(git, unit.repo, unit.path)) and marker.read(checkout):
        marker.write(checkout, landed=head)


async def _propose(deck: Deck, unit: Unit, git: Git) -> Landing:
    head, remote = await _head(unit, git), await merging.remote_of(git, unit.base)
    github = GitHub(unit.project, git.env)
    await github.pull_requests("open", unit.branch)  # If gh cannot be used, nothing is pushed.
    base = await merging.fetch_tip(git, remote, unit.base)
    if await git.contains(base, head) or (head == unit.start_commit and not unit.existing):
        raise DadError(f"it has no commits that {remote}/{unit.base} lacks", "empty")
    await _require_dependencies_landed(deck, unit, git, base)
    merged = await merging.merge(git, base, head, f"{remote}/{unit.base}", unit.branch)
    checked = await _check(deck, unit, git, merged, head)
    subjects = (await git("log", "--format=%s", "--no-merges", "--reverse", f"{base}..{head}")).splitlines()
    body = unit_prompts.pull_request(deck.database.text(f"report:{unit.id}") or "", subjects, checked)
    await merging.push(git, remote, head, unit.branch)
    try:
        url = await github.open_pull_request(
            unit.branch, unit.base, subjects[0] if len(subjects) == 1 else unit.name, body
        )
    except DadError as error:
        raise DadError(f"{unit.branch} was pushed, but {error}", error.code) from None
    with deck.change() as tx:
        tx.update(UNITS, unit.id, pull_request=url, active_at=tx.now)
    return Landing(f"pull request for {unit.name}: {url} ({checked})", head, url)


async def _check(deck: Deck, unit: Unit, git: Git, merged: str, head: str) -> str:
    """Run the checks on the merged commit, and say which ran."""
    project = await table.project_of(unit.project)
    if not (commands := project.checks.commands):
        return "the project has no [checks]"
    if merged == head and unit.on_disk and os.path.isdir(unit.path):
        runner = await checks.runner_for(deck, unit, unit.path, project.checks, git.env)
        await check_commit(await checks.git_in(unit), merged, runner, commands)
    else:
        path = units.scratch_path(unit)
        plan = starting.plan_for(unit, project.worktree, merged)
        plan = replace(plan, path=path, dir=units.dir_within(unit, path), branch="", existing=False)
        await clear_scratch(unit)
        try:
            async with table.worktree_locks[unit.repo]:
                await worktrees.make(
                    git, replace(plan, marker=marker.Marker(SCRATCH, sandboxed=unit.sandbox))
                )
            setup = {"setup": project.worktree.setup} if project.worktree.setup.strip() else {}
            await (await checks.runner_for(deck, unit, path, project.checks, git.env)).run(setup | commands)
        finally:
            await clear_scratch(unit)
    return f"{', '.join(commands)} passed"


async def clear_scratch(unit: Unit) -> None:
    git, path = Git(unit.repo), units.scratch_path(unit)
    checkout = await repository.checkout_at(git, unit.repo, path)
    if checkout and (
        checkout.lock == marker.UNFINISHED or (marker.read(checkout) or marker.Marker()).unit == SCRATCH
    ):
        async with table.worktree_locks[unit.repo]:
            await removal.remove(git, unit.repo, path, removal.password(checkout), patience=10)


@registry.on_start
def _clear_after_crash(deck: Deck) -> None:
    async def clear(unit: Unit) -> None:
        async with table.unit_locks[unit.id]:
            await clear_scratch(unit)

    for unit in deck[UNITS].values():
        if unit.activity:
            deck.spawn(clear(unit))
            checks.show_activity(deck, unit, "")


async def _hand_back(deck: Deck, unit: Unit, error: DadError) -> None:
    agent = deck[AGENTS][unit.agent]
    request = unit_prompts.hand_back(unit, str(error), kinds.shell_of(agent.command))
    draft = await mailbox.draft(agent, request, kind="notice")
    with deck.change() as tx:
        mailbox.post(tx, draft)
        if unit.agent in tx[AGENTS]:
            tx.update(UNITS, unit.id, state="running", reason="")
