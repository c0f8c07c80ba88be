"""The one way that dad removes a worktree. It never removes a branch."""

import asyncio
import os
from contextlib import suppress

from dad.core.units import some
from dad.errors import DadError
from dad.git import marker
from dad.git.losses import losses
from dad.git.repository import LOOKING, Checkout, checkout_at
from dad.git.run import Git


class Kept(DadError):
    def __init__(self, path: str, reason: str, discardable: bool = False) -> None:
        super().__init__(f"kept {path}: {reason}", "kept")
        self.reason, self.discardable = reason, discardable


def processes_in(path: str) -> list[str]:
    """The programs whose working directory is in there. Blocks."""
    import psutil

    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if f"{process.cwd()}/".startswith(f"{path}/") and LOOKING not in process.environ():
                found.append(f"{process.name()} (pid {pid})")
    return found


async def objection(checkout: Checkout, patience: float = 0) -> str:
    """Why not even a confirmed discard may remove it. Waits up to `patience` seconds for processes to end."""
    if not checkout.admin:
        return "it is the main checkout"
    if checkout.lock != marker.UNFINISHED:
        if not marker.read(checkout):
            return "dad did not make it"
        if checkout.lock is not None:
            return "it is locked; see git worktree unlock"
    deadline = asyncio.get_running_loop().time() + patience
    while running := await asyncio.to_thread(processes_in, checkout.path):
        if asyncio.get_running_loop().time() >= deadline:
            return f"in use by {some(running)}"
        await asyncio.sleep(0.2)
    return ""


async def unsaved(git: Git, checkout: Checkout) -> list[str]:
    """The losses. What cannot be read counts as one."""
    try:
        return await losses(git, checkout, marker.read(checkout) or marker.Marker())
    except (DadError, OSError) as error:
        return [f"it could not be inspected ({error})"]


async def remove(git: Git, common: str, path: str, discard: str | None = None, patience: float = 0) -> None:
    """Remove a worktree, or raise `Kept`. To give up unsaved work, `discard` must be its `password`."""
    git = git.at(common)
    checkout = await checkout_at(git, common, path)
    if checkout is None:
        if os.path.lexists(path):
            raise Kept(path, "it is not a worktree of this repository")
        return
    if reason := await objection(checkout, patience):
        raise Kept(path, reason)
    if discard is None:
        if at_stake := await unsaved(git, checkout):
            raise Kept(path, "; ".join(at_stake), discardable=True)
    elif discard != password(checkout):
        raise Kept(path, f"to discard its files, type {password(checkout)} exactly")
    # git refuses any worktree with submodules unless forced, and one that dad has locked unless forced twice.
    result = await git.attempt("worktree", "remove", "--force", "--force", checkout.path)
    if result.code:
        raise Kept(path, result.complaint)


def password(checkout: Checkout) -> str:
    return checkout.branch or os.path.basename(checkout.path)
