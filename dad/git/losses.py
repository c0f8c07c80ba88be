"""What would be gone for good if a worktree were removed. Commits on a branch would not: branches stay."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from dad.core.units import counted, some
from dad.git.ignored import fingerprints
from dad.git.marker import Marker
from dad.git.repository import Checkout
from dad.git.run import Git, printable

UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "BISECT_LOG": "a bisection",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
}
SUBMODULE = "160000"


async def status(git: Git, *options: str) -> list[tuple[str, str]]:
    """Each entry's two-letter code and path, whatever the user's settings hide."""
    shown = ("--porcelain", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty")
    return [(entry[:2], entry[3:]) for entry in await git.entries("status", *shown, *options)]


async def ignored_files(git: Git, marker: Marker) -> dict[str, str]:
    entries = [path for code, path in await status(git, "--ignored=matching") if code == "!!"]
    return await asyncio.to_thread(fingerprints, git.dir, entries, marker.disposable)


async def losses(outside: Git, checkout: Checkout, marker: Marker) -> list[str]:
    """One phrase for each kind of loss. The directory may be gone already; git's record of it counts too."""
    admin = checkout.admin
    found = [f"{what} is under way" for name, what in UNDER_WAY.items() if Path(admin, name).exists()]
    if count := await _only_here(outside, admin, "HEAD", "--not", "--branches", "--tags", "--remotes"):
        found.append(f"{counted(count, 'commit')} on no branch")
    for module in _modules(Path(admin, "modules")):
        if count := await _only_here(outside, str(module), "--all", "--not", "--remotes"):
            found.append(f"{counted(count, 'unpushed commit')} in submodule {module.name}")
    if os.path.isdir(checkout.path):
        files: dict[str, list[str]] = {}
        async for kind, path in _unsaved(checkout.git(outside), marker):
            files.setdefault(kind, []).append(os.path.relpath(path, checkout.path))
        found += [f"{kind}: {some(paths)}" for kind, paths in files.items()]
    return [printable(phrase) for phrase in found]


async def _only_here(outside: Git, git_dir: str, *revisions: str) -> int:
    git = outside.at(git_dir, GIT_DIR=git_dir, GIT_WORK_TREE=git_dir)
    return int(await git("rev-list", "--count", "--ignore-missing", *revisions, "--"))


def _modules(folder: Path) -> Iterator[Path]:
    """The submodules' repositories, which git keeps with the worktree's record and deletes with it."""
    for child in folder.glob("*/"):
        if (child / "HEAD").is_file():
            yield child
        yield from _modules(child / "modules" if (child / "HEAD").is_file() else child)


async def _unsaved(git: Git, marker: Marker) -> AsyncIterator[tuple[str, str]]:
    for code, path in await status(git):
        yield "untracked files" if code == "??" else "uncommitted changes", f"{git.dir}/{path}"
    for path, fingerprint in (await ignored_files(git, marker)).items():
        if marker.provided.get(path) != fingerprint:
            yield "new or changed ignored files", f"{git.dir}/{path}"
    for mode, blob, path in await _beyond_status(git):
        full = f"{git.dir}/{path}"
        if mode != SUBMODULE:
            if (await git.attempt("hash-object", "--", path)).out.strip() != blob:
                yield "uncommitted changes", full
        elif os.path.isfile(f"{full}/.git") and not marker.sandboxed:
            async for loss in _unsaved(git.at(full), Marker(disposable=marker.disposable)):
                yield loss
        elif os.path.isdir(full) and os.listdir(full):
            yield "files in a submodule's place", full


async def _beyond_status(git: Git) -> list[tuple[str, str, str]]:
    """Submodules, and files that git was told to assume unchanged or to skip: (mode, object, path)."""

    def pick(listing: str) -> list[tuple[str, str, str]]:
        found = []
        for entry in listing.split("\0")[:-1]:
            if entry.startswith(("H 100", "H 120")):
                continue
            facts, _, path = entry.partition("\t")
            _, mode, blob, _ = facts.split()
            if os.path.lexists(f"{git.dir}/{path}"):
                found.append((mode, blob, path))
        return found

    return await asyncio.to_thread(pick, await git("ls-files", "-z", "--stage", "-v"))
