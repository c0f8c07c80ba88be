"""Making a worktree: whole, marked as dad's and furnished with the project's ignored files, or not at all."""

import asyncio
import glob
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dad.errors import DadError
from dad.git import marker, removal
from dad.git.exclude import exclude_handoff_dir
from dad.git.losses import ignored_files
from dad.git.repository import Checkout, checkout_at
from dad.git.run import Git, run_tethered


@dataclass(frozen=True, kw_only=True)
class Plan:
    common: str
    path: str
    commit: str
    branch: str = ""  # Empty for a detached one.
    existing: bool = False
    project: str  # Files are copied from here...
    dir: str  # ...to here, inside the worktree.
    copy: Sequence[str] = ()
    marker: marker.Marker


async def make(git: Git, plan: Plan) -> Checkout:
    new_branch = ["--no-track", "-b", plan.branch] if plan.branch else ["--detach"]
    what = [plan.path, plan.branch] if plan.existing else [*new_branch, plan.path, plan.commit]
    git = replace(git, hooks=not plan.marker.sandboxed)
    add = [*git.program, "worktree", "add", "--quiet", "--lock", "--reason", marker.UNFINISHED, *what]
    try:
        result = await run_tethered(add, git.environment, git.dir)
        checkout = await checkout_at(git, plan.common, plan.path)
        if result.code or not checkout:
            raise DadError(f"could not make the worktree {plan.path}: {result.complaint}", "git")
        await _furnish(git, plan)
        marker.write(checkout, **vars(plan.marker))
        await seal(git, checkout)
        await git("worktree", "unlock", plan.path)
    except DadError:
        await undo(git, plan)
        raise
    return checkout


async def seal(git: Git, checkout: Checkout) -> None:
    """Note the ignored files that are there now as dad's doing, so that they do not keep the worktree."""
    mark = marker.read(checkout) or marker.Marker()
    found = await ignored_files(checkout.git(git), mark)
    marker.write(checkout, provided={path: found[path] for path in found.keys() - set(mark.edited)})


async def note_edits(git: Git, checkout: Checkout) -> None:
    """Before a setup: what has changed since the last `seal` is somebody's work, whatever the setup does."""
    mark = marker.read(checkout) or marker.Marker()
    found = await ignored_files(checkout.git(git), mark)
    marker.write(checkout, edited=[path for path in found if found[path] != mark.provided.get(path)])


async def undo(git: Git, plan: Plan) -> None:
    """Take back a `make` that failed or was cut short. Nobody has worked there or on its branch."""
    checkout = await checkout_at(git, plan.common, plan.path)
    if checkout and checkout.lock == marker.UNFINISHED:
        await removal.remove(git, plan.common, plan.path, removal.password(checkout), patience=10)
    if plan.branch and not plan.existing and await git.tip(plan.branch) == plan.commit:
        await git.attempt("branch", "-D", plan.branch)  # Refused if anyone has it checked out.


async def _furnish(git: Git, plan: Plan) -> None:
    """Only ignored files are copied: any other would show as the unit's own work, and be committed."""

    def matches() -> list[str]:
        exclude_handoff_dir(plan.project)
        os.makedirs(plan.dir, exist_ok=True)
        options = {"recursive": True, "include_hidden": True}
        found = (name for each in plan.copy for name in glob.glob(each, root_dir=plan.project, **options))
        return [f"./{os.path.normpath(name)}" for name in found]

    try:
        names = "\0".join(await asyncio.to_thread(matches))
        ignored = await git.at(plan.project).attempt("check-ignore", "-z", "--stdin", input=names)
        for name in ignored.out.split("\0")[:-1]:
            await asyncio.to_thread(_copy, f"{plan.project}/{name}", f"{plan.dir}/{name}", plan.path)
    except OSError as error:
        raise DadError(f"could not copy {error.filename} into the worktree: {error.strerror}") from error


def _copy(source: str, target: str, top: str) -> None:
    """Committed files win, and a committed link never leads a copy out of the worktree."""
    if f"{source}/".startswith(f"{top}/") or not os.path.realpath(target).startswith(f"{top}/"):
        return
    if os.path.isdir(source) and not os.path.islink(source):
        for name in os.listdir(source):
            _copy(os.path.join(source, name), os.path.join(target, name), top)
    elif not os.path.lexists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        # A link to a file is copied as that file, so that an edit in the worktree stays there.
        shutil.copy2(source, target, follow_symlinks=os.path.isfile(source))
