"""Accepting a team run. All that can be known to be wrong is refused here, before anything is made or sent."""

import asyncio
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from dad.api.deck import Mode, StartMode
from dad.api.team import StartSecurityCheck, StartTeamRun
from dad.config import roles
from dad.config.project import FILE_NAME
from dad.config.team import Phases, Team
from dad.core import names
from dad.core.records import Agent
from dad.core.status import shorten
from dad.core.team import briefs
from dad.core.team.run import ENDED, TeamRun
from dad.core.units import Unit, clean_name
from dad.daemon import agents, launch, registry, sandboxing
from dad.daemon.deck import Deck
from dad.daemon.state import current_request
from dad.daemon.team import driver, seats, table
from dad.daemon.team.table import KIND, TEAM_RUNS
from dad.daemon.units import intake, modes
from dad.daemon.units import table as units
from dad.errors import DadError
from dad.git import merging, repository
from dad.git.checks import clean_commit
from dad.git.run import Git
from dad.sandbox.box import digest

if TYPE_CHECKING:
    from dad.trackers.tracker import Issue

BRANCH_PREFIX = "team/"
MOST_FILES = 20
MOST_CHILDREN = 50
LONGEST_TASK = 200_000


@registry.serves(StartTeamRun)
async def start(deck: Deck, call: StartTeamRun) -> list[TeamRun]:
    if not call.task and not call.description:
        raise DadError('name a task, or describe one with -d "..."', "invalid")
    if not call.worktree and (call.branch or call.existing_branch):
        raise DadError(
            "with no worktree a run stays on the current branch; switch to the one you want", "invalid"
        )
    team = await _vet(deck, call)
    request = current_request.get() or secrets.token_hex()
    current_request.set("")  # A retry finds each of its runs by the mark that the request gives it.
    issues = await _read(call, team) if call.task else []
    if call.child_strategy == "branch" and issues[1:]:
        if call.branch or call.existing_branch or call.name or not call.worktree:
            raise DadError(
                "each child task gets a branch and a name of its own, so none can be given", "invalid"
            )
        tasks = [[child, issues[0]] for child in issues[1:]]
    else:
        tasks = [issues]
    return [
        await _submit(deck, call, team, each, f"dad-{digest(f'{request}{n}')}")
        for n, each in enumerate(tasks)
    ]


@registry.serves(StartSecurityCheck)
async def security_check(deck: Deck, call: StartSecurityCheck) -> TeamRun:
    request = StartTeamRun(dir=call.dir, sandbox=call.sandbox, env=call.env)
    await _vet(deck, request)
    run = TeamRun(title="Security check", mode="security", mark=f"dad-{digest(current_request.get())}")
    current_request.set("")
    wish = Unit(name="security-check", project=call.dir, in_place=True)
    return await _store(deck, run, wish, "Find this project's security weaknesses.", request)


async def _vet(deck: Deck, call: StartTeamRun) -> Team:
    repo = await repository.locate(Git(directory := launch.require_directory(call.dir)))
    team = (await units.project_of(directory)).team
    known = await asyncio.to_thread(roles.load, directory, team)
    if call.solo and call.solo not in known:
        raise DadError(f"there is no role {call.solo!r}; there are: {', '.join(known)}", "not_found")
    for phase in Phases.model_fields:
        for role in ("", *(entry.name for entry in team.roles)):
            await seats.command_of(deck, roles.launch_of(team, phase, role), call.env)
    try:
        if call.sandbox:
            await sandboxing.require(repo.top)
    except DadError as error:
        raise DadError(f"{error}. To run without one, pass --no-sandbox", error.code) from None
    if not call.worktree and not call.solo:
        await clean_commit(Git(repo.top))
    return team


async def _read(call: StartTeamRun, team: Team) -> list["Issue"]:
    """The task, and then its open children."""
    if team.tracker.kind == "none":
        advice = 'describe the task with -d "...", or name one with `dad team init`'
        raise DadError(f"{FILE_NAME} names no tracker to read {call.task} from; {advice}", "invalid")
    from dad.trackers.connect import connect

    tracker = await connect(team.tracker, call.env or os.environ)
    issue = await tracker.read(tracker.key(call.task))
    if len(issue.children) > MOST_CHILDREN:
        raise DadError(
            f"{issue.key} has over {MOST_CHILDREN} open child tasks; run them one by one", "too_many"
        )
    return [issue, *[await tracker.read(child) for child in issue.children]]


def _told(issue: "Issue") -> str:
    said = (f"Comment by {comment.author}:\n{comment.text}" for comment in issue.comments)
    text = "\n\n".join([f"{issue.key}: {issue.title}", issue.text, *said])
    return briefs.quoted(
        "TASK", text[:LONGEST_TASK] + "\n(The rest is too long to show.)" * (len(text) > LONGEST_TASK)
    )


async def _submit(deck: Deck, call: StartTeamRun, team: Team, issues: list["Issue"], mark: str) -> TeamRun:
    git, description = Git(launch.require_directory(call.dir)), call.description or ""
    run = TeamRun(
        title=shorten(issues[0].title if issues else description.strip().splitlines()[0], 120),
        mode="solo" if call.solo else "team",
        solo=call.solo,
        profile=call.profile or team.profile,
        screenshots=team.screenshots if call.screenshots is None else call.screenshots,
        publish=await _destination(git, call, team),
        tracker={} if team.tracker.kind == "none" else team.tracker.model_dump(),
        mark=mark,
    )
    parts = [description]
    if issues:
        run = replace(run, task=issues[0].key, task_url=issues[0].url)
        relation = (
            "Its parent, for context only:" if call.child_strategy == "branch" else "A child task, to do too:"
        )
        others = (f"{relation}\n{_told(issue)}" for issue in issues[1:])
        parts = ["This is the work to do, as the tracker has it:", _told(issues[0]), *others, description]
    name = await _unused_name(deck, git, call.name or _name_for(run))
    path = f"{(await repository.locate(git)).top}-team-{name}"
    wish = Unit(name=name, project=git.dir, path=path, in_place=not call.worktree)
    branch = call.branch or ("" if call.existing_branch else BRANCH_PREFIX + name)
    wish = intake.on_branch(wish, call.base_branch, branch, call.existing_branch)
    wish = replace(wish, options={"files": [file for issue in issues for file in issue.files][:MOST_FILES]})
    return await _store(deck, run, wish, "\n\n".join(filter(None, parts)), call)


async def _store(deck: Deck, run: TeamRun, wish: Unit, task: str, call: StartTeamRun) -> TeamRun:
    for other in deck[TEAM_RUNS].values():
        if other.mark == run.mark:
            return other
        if run.task and other.task_url == run.task_url and other.status not in ENDED and not run.solo:
            raise DadError(f"{run.task} already has a run, {other.id}, which is {other.status}", "exists")
    options: Mapping[str, object] = {"files": [], **wish.options, "run": asdict(run)}
    wish = replace(wish, kind=KIND, pool=KIND, sandbox=call.sandbox, options=options)
    return table.get(deck, (await intake.submit(deck, wish, task, call.env)).id)


def _name_for(run: TeamRun) -> str:
    words = re.findall(r"\w+", (run.task.replace("#", "issue ") or run.title).lower())
    return "-".join(words[:5]).encode()[:40].decode(errors="ignore").strip("-_") or "task"


async def _unused_name(deck: Deck, git: Git, wanted: str) -> str:
    branches = await git("for-each-ref", "--format=%(refname:lstrip=3)", f"refs/heads/{BRANCH_PREFIX}")
    return names.unused(
        clean_name(wanted), {*branches.split(), *(unit.name for unit in deck[units.UNITS].values())}
    )


async def _destination(git: Git, call: StartTeamRun, team: Team) -> str:
    """Solo work has passed no gate, and the base branch is never pushed."""
    base = await repository.base_branch(git, call.base_branch)
    on_base = not call.worktree and base == await repository.base_branch(git)
    if (
        call.solo
        or on_base
        or team.publish == "local"
        or (team.publish == "auto" and not await git("remote"))
    ):
        return "local"
    url = await git("config", f"remote.{await merging.remote_of(git, base)}.url")
    if team.publish != "auto":
        return team.publish
    return "pr" if re.search(r"[/@]github\.com[:/]", url) else "push"


async def _offer(deck: Deck, directory: str) -> list[Mode]:
    return [Mode("team", "team", takes_command=False)] if modes.in_repository(directory) else []


async def _start_mode(deck: Deck, call: StartMode) -> Agent:
    if not (text := call.prompt.strip()):
        raise DadError("a team run needs a task: put its id or its description in the prompt", "invalid")
    is_task = re.fullmatch(r"#?\d+|[A-Za-z]\w*-\d+|https?://\S+", text)
    request = StartTeamRun(
        dir=call.dir,
        task=text if is_task else "",
        description=None if is_task else text,
        name="" if call.name == os.path.basename(call.dir) else call.name,
        env=call.env,
    )
    [run] = await start(deck, request)
    with deck.change() as tx:
        card = driver.board(tx, run, call.env)
    return (await agents.launched(deck, [card]))[0]


registry.modes(registry.Modes("team", 30, _offer, _start_mode))
