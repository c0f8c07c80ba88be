"""A repository's linked worktrees, and which of them can go. It needs no daemon."""

import asyncio
import os
from dataclasses import dataclass

from dad.errors import DadError
from dad.git import marker, removal
from dad.git.repository import Checkout, checkouts, locate
from dad.git.run import Git, printable
from dad.trackers.github import GitHub

AT_ONCE = 4


@dataclass(frozen=True)
class Finding:
    path: str
    branch: str
    clean: bool
    owned: bool
    pr_state: str  # merged, open, closed, none or unknown
    verdict: str  # remove, keep, or ask for one that is ready to go but is not dad's
    reason: str


async def survey(directory: str) -> list[Finding]:
    git = Git(directory)
    common = (await locate(git)).common
    turn = asyncio.Semaphore(AT_ONCE)

    async def examine(checkout: Checkout) -> Finding:
        async with turn:
            return await _examine(git, checkout)

    return await asyncio.gather(*(examine(each) for each in await checkouts(git, common) if each.admin))


async def _examine(git: Git, checkout: Checkout) -> Finding:
    mark = marker.read(checkout)
    at_stake = "; ".join(await removal.unsaved(git, checkout))
    pr_state, pr_words = await _pull_request(git, checkout.branch)
    if not os.path.isdir(checkout.path):
        finished = "its directory is gone"
    elif mark and mark.landed and mark.landed == await git.tip(checkout.branch):
        finished = "it has landed"
    else:
        finished = pr_words if pr_state == "merged" else ""
    if at_stake or not finished:
        verdict, reason = "keep", at_stake or pr_words
    elif not mark:
        verdict, reason = "ask", f"{finished}, but dad did not make it; use git worktree remove"
    elif objection := await removal.objection(checkout):
        verdict, reason = "keep", objection
    else:
        verdict, reason = "remove", finished
    return Finding(
        printable(checkout.path), checkout.branch, not at_stake, bool(mark), pr_state, verdict, reason
    )


async def _pull_request(git: Git, branch: str) -> tuple[str, str]:
    """The state of the branch's pull request, as a word and as a phrase. An open one outranks older ones."""
    try:
        found = await GitHub(git.dir).pull_requests("all", branch) if branch and await git("remote") else []
    except DadError as error:
        return "unknown", str(error)
    if not found:
        return "none", "it has not landed and has no pull request"
    state = max(found, key=lambda each: each.state == "open").state
    return state, f"its pull request is {state}"


async def find(directory: str, name: str) -> Checkout:
    """A worktree by its path, its branch or its unit's name."""
    git = Git(directory)
    path = os.path.realpath(os.path.join(directory, name))
    for checkout in await checkouts(git, (await locate(git)).common):
        mark = marker.read(checkout)
        if path == checkout.path or name in filter(None, (checkout.branch, mark and mark.name)):
            return checkout
    raise DadError(f"this repository has no worktree {name}; see dad worktree list", "not_found")


async def remove(directory: str, path: str, discard: str | None = None) -> None:
    git = Git(directory)
    await removal.remove(git, (await locate(git)).common, path, discard)
