"""A repository and its checkouts, and whether a new worktree can be made in it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from dad.errors import DadError
from dad.git.run import Git

LOOKING = "DOT_AGENT_DECK_LOOKING"  # Marks dad's own git, which is nobody at work.


@dataclass(frozen=True)
class Repository:
    top: str  # The top of the checkout that was asked about.
    common: str  # The git directory that all its checkouts share.
    prefix: str  # The directory that was asked about, relative to `top`.


@dataclass(frozen=True)
class Checkout:
    path: str
    branch: str  # Empty when detached.
    admin: str  # Its own directory under `.git/worktrees`; empty for the main checkout.
    lock: str | None

    def git(self, outside: Git) -> Git:
        """git here, with no trust in the `.git` file or the hooks, which whoever works here can rewrite."""
        if not self.admin:
            return outside.at(self.path)
        return replace(outside, hooks=False).at(
            self.path, GIT_DIR=self.admin, GIT_WORK_TREE=self.path, **{LOOKING: "1"}
        )


async def locate(git: Git) -> Repository:
    found = await git.attempt("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
    if found.code:
        raise DadError(f"{git.dir} is not in a git checkout: {found.complaint}", "not_a_repository")
    top, common = map(os.path.realpath, found.out.splitlines())
    return Repository(top, common, os.path.relpath(os.path.realpath(git.dir), top))


def admin_dirs(common: str) -> dict[str, str]:
    """Each linked worktree's directory under `.git/worktrees`, by the worktree's path."""
    found = {}
    for pointer in Path(common, "worktrees").glob("*/gitdir"):
        try:
            dot_git = pointer.parent / os.fsdecode(pointer.read_bytes()).removesuffix("\n")
        except FileNotFoundError:
            continue  # It is being removed.
        found[os.path.realpath(dot_git.parent)] = str(pointer.parent)
    return found


async def checkouts(git: Git, common: str) -> list[Checkout]:
    """Every checkout of the repository, the main one first."""
    listing = await git("worktree", "list", "--porcelain", "-z")
    admins, found = admin_dirs(common), []
    for block in listing.split("\0\0")[:-1]:
        facts = dict(line.partition(" ")[::2] for line in block.split("\0"))
        path = os.path.realpath(facts["worktree"])
        branch = facts.get("branch", "").removeprefix("refs/heads/")
        found.append(Checkout(path, branch, admins.get(path, ""), facts.get("locked")))
    return found


async def checkout_at(git: Git, common: str, path: str) -> Checkout | None:
    return next((each for each in await checkouts(git, common) if each.path == os.path.realpath(path)), None)


async def checkout_of(git: Git, common: str, branch: str) -> Checkout | None:
    return next((each for each in await checkouts(git, common) if each.branch == branch), None)


async def base_branch(git: Git, wanted: str = "") -> str:
    """The branch to start from: the one asked for, or else the current one."""
    branch = wanted or await git("branch", "--show-current")
    if not branch:
        raise DadError(f"HEAD is detached in {git.dir}; switch to a branch, or pass --base-branch", "invalid")
    if not await git.tip(branch):
        cause = (
            f"there is no local branch {branch}" if wanted else f"{branch} has no commit yet; commit first"
        )
        raise DadError(cause, "invalid")
    return branch


async def require_room(git: Git, common: str, path: str, branch: str, existing: bool) -> None:
    """Raise unless a worktree on this branch can be made at this path."""
    if (await git.attempt("check-ref-format", "--branch", branch)).out.strip() != branch:
        raise DadError(f"{branch!r} is not a valid branch name", "invalid")
    if holder := await checkout_of(git, common, branch):
        raise DadError(f"branch {branch} already exists and is checked out in {holder.path}", "exists")
    if existing != bool(await git.tip(branch)):
        if existing:
            raise DadError(f"there is no local branch {branch}", "invalid")
        raise DadError(
            f"branch {branch} already exists from an earlier dispatch or other work; use another name, "
            f"continue it with --existing-branch {branch}, or delete it with: git branch -D {branch}",
            "exists",
        )
    if os.path.lexists(path) or path in admin_dirs(common):
        raise DadError(f"{path} is already taken; use another name", "exists")
