"""Schedules that start a unit for each open GitHub issue."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from dad.config.schedules import Schedule
from dad.core.records import Attention
from dad.core.units import Unit
from dad.daemon.deck import Deck
from dad.daemon.schedules.firing import dispatches_issues, log_problem
from dad.daemon.tables import ATTENTION
from dad.daemon.units import intake, kinds
from dad.daemon.units.table import UNITS
from dad.errors import DadError
from dad.git.exclude import exclude
from dad.git.repository import locate
from dad.git.run import Git
from dad.trackers.github import GitHub, is_address_of

FOLDER = ".worktrees"
BRANCH = re.compile(r"agent/issue-(\d+)")


@dispatches_issues
async def dispatch_issues(deck: Deck, schedule: Schedule) -> list[Unit]:
    wanted = schedule.issue_dispatch
    assert wanted
    github = GitHub(repo=wanted.repo)
    proposed = [pull.branch for pull in await github.pull_requests("open")]
    git = Git(os.path.join(schedule.directory, re.sub(r"[/\\]|^\.(?=\.?$)", "-", schedule.name)))
    problems = await _get_repository(github, git)
    repo = (await locate(git)).common
    taken = [unit.branch for unit in deck[UNITS].values() if unit.repo == repo]
    taken += [f"agent/{path.name}" for path in Path(git.dir, FOLDER).glob("*")]
    claimed = {int(found[1]) for found in map(BRANCH.fullmatch, [*proposed, *taken]) if found}
    numbers = await github.open_issues(wanted.max_per_run + len(claimed), wanted.label, wanted.query)
    started = []
    for number in [number for number in numbers if number not in claimed][: wanted.max_per_run]:
        try:
            started.append(await _dispatch(deck, schedule, git, number))
        except DadError as error:
            problems.append(f"issue #{number} failed: {error}")
    _show(deck, schedule, problems)
    return started


async def _get_repository(github: GitHub, git: Git) -> list[str]:
    """Clone it or bring it up to date. A failed refresh is only reported: the run goes on with what is there."""
    if not os.path.lexists(git.dir):
        # Under another name until it is whole, so that a clone that was cut short is never taken for one.
        partial = f"{git.dir}.dad-cloning"
        await asyncio.to_thread(shutil.rmtree, partial, ignore_errors=True)
        await github.clone(partial)
        os.rename(partial, git.dir)
        return []
    origin = (await git.attempt("config", "remote.origin.url")).out.strip()
    if (await locate(git)).prefix != "." or not is_address_of(github.repo, origin):
        raise DadError(f"{git.dir} is not a clone of {github.repo}; move it away, or rename the schedule")
    refreshed = await git.attempt("pull", "--ff-only", "--no-rebase", "--no-autostash", "--quiet")
    return [f"could not refresh {git.dir}: {refreshed.complaint}"] if refreshed.code else []


async def _dispatch(deck: Deck, schedule: Schedule, git: Git, number: int) -> Unit:
    await asyncio.to_thread(exclude, git.dir, f"{FOLDER}/")
    name = f"issue-{number}"
    wish = Unit(
        name=name,
        project=git.dir,
        path=os.path.join(git.dir, FOLDER, name),
        branch=f"agent/{name}",
        existing=bool(await git.tip(f"agent/{name}")),
        command=schedule.command,
    )
    task = schedule.prompt.replace("{{issue_number}}", str(number))
    return await intake.submit(deck, await kinds.shaped(deck, wish, False, None), task, None)


def _show(deck: Deck, schedule: Schedule, problems: list[str]) -> None:
    id = f"issues-{schedule.name}"
    for problem in problems:
        log_problem(schedule.name, problem)
    with deck.change() as tx:
        if problems:
            title, text = f"Schedule {schedule.name}: {problems[0]}", "\n".join(problems[1:])
            tx.put(
                ATTENTION,
                Attention(id=id, kind="schedule", title=title, text=text, ref=schedule.name, since=tx.now),
            )
        else:
            tx.delete(ATTENTION, id)
