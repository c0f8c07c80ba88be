"""Merges worked out in the object database. No checkout changes until a branch is moved to the result."""

from dataclasses import dataclass

from dad.core.units import some
from dad.errors import DadError
from dad.git.repository import checkout_of
from dad.git.run import Git, printable

USAGE_ERROR = 129


@dataclass(frozen=True)
class Trial:
    tree: str
    conflicts: list[str]


class Conflict(DadError):
    def __init__(self, ours: str, theirs: str, files: list[str]) -> None:
        super().__init__(f"{theirs} conflicts with {ours} in {some(files, 10)}", "conflict")


async def try_merge(git: Git, ours: str, theirs: str) -> Trial:
    result = await git.attempt(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
    )
    if not result.out:
        cause = "it needs git 2.38 or newer" if result.code == USAGE_ERROR else result.complaint
        raise DadError(f"cannot work out the merge: {cause}", "git")
    tree, *files = filter(None, result.out.split("\0"))
    # Some conflicts, such as a directory split in two, belong to no one file.
    return Trial(tree, [printable(file) for file in files] or ["renamed directories"] * result.code)


async def merge(git: Git, ours: str, theirs: str, our_name: str, their_name: str) -> str:
    """A commit that has both, and is one of them if possible. Raises `Conflict`."""
    if await git.contains(ours, theirs):
        return ours
    if await git.contains(theirs, ours):
        return theirs
    trial = await try_merge(git, ours, theirs)
    if trial.conflicts:
        raise Conflict(our_name, their_name, trial.conflicts)
    signed = (await git.attempt("config", "--type=bool", "commit.gpgSign")).out.strip() == "true"
    message = f"Merge branch '{their_name}' into {our_name}"
    return await git("commit-tree", *["-S"] * signed, "-p", ours, "-p", theirs, "-m", message, trial.tree)


async def fast_forward(git: Git, common: str, branch: str, commit: str) -> None:
    """Move a branch on, with its checkout if it has one. git refuses if that would overwrite anything."""
    if checkout := await checkout_of(git, common, branch):
        careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--quiet")
        result = await checkout.git(git).attempt("merge", *careful, commit)
    else:
        quiet = ("--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        result = await git.attempt("fetch", *quiet, ".", f"{commit}:refs/heads/{branch}")
    if await git.tip(branch) == commit:
        return
    in_the_way = [printable(line.strip()) for line in result.err.splitlines() if line.startswith("\t")]
    if checkout and in_the_way:
        cause = f"it would overwrite your changes to {some(in_the_way)} in {checkout.path}"
        raise DadError(f"{branch} was left as it is: {cause}", "in_the_way")
    raise DadError(f"{branch} was left as it is: {result.complaint}", "git")


async def remote_of(git: Git, branch: str) -> str:
    tracked = await git("for-each-ref", "--format=%(upstream:remotename)", f"refs/heads/{branch}")
    remote = tracked if tracked not in ("", ".") else "origin"
    if remote not in (await git("remote")).split():
        raise DadError(f"the repository has no remote named {remote}", "invalid")
    return remote


async def fetch_tip(git: Git, remote: str, branch: str) -> str:
    tracking = f"refs/remotes/{remote}/{branch}"
    await git("fetch", "--quiet", "--no-write-fetch-head", remote, f"+refs/heads/{branch}:{tracking}")
    return await git.commit(tracking)


async def push(git: Git, remote: str, commit: str, branch: str) -> None:
    """Publish exactly this commit, and never over work that it lacks."""
    await git("push", "--quiet", remote, f"{commit}:refs/heads/{branch}")
