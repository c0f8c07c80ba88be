"""What a unit has changed since it left its base, committed or not. Nothing here writes to its index."""

import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from dad.core.units import Unit
from dad.errors import DadError
from dad.git.repository import Checkout, admin_dirs
from dad.git.run import Git, printable

MOST_NEW_FILES = 2000
LONGEST_PATCH = 4 << 20
PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--find-renames")


@dataclass(frozen=True)
class Figures:
    head: str
    commits: int
    files: int
    added: int
    removed: int


async def fork_point(git: Git, unit: Unit, head: str) -> str:
    """Where its own work begins: after the base, and after the units that it was started on top of."""
    bases = [await git.tip(unit.base) or unit.start_commit]
    if unit.after and not unit.existing:
        bases.append(unit.start_commit)
    fork = await git("merge-base", head, *bases)
    if unit.landed and await git.contains(fork, head):
        return unit.start_commit  # It is all in the base now, and still worth showing.
    return fork


async def head_of(git: Git, unit: Unit) -> str:
    if not (head := await git.tip(unit.branch)):
        cause = "no longer exists" if unit.start_commit else "has not been made yet"
        raise DadError(f"{unit.name}'s branch {unit.branch} {cause}", "not_found")
    return head


@asynccontextmanager
async def _comparison(git: Git, unit: Unit, fork: str, head: str) -> AsyncIterator[tuple[Git, list[str]]]:
    """A git and the revisions for its `diff`. New files show by being noted in a copy of the index."""
    admin = admin_dirs(unit.repo).get(unit.path)
    if not admin or not os.path.isdir(unit.path):
        yield git, [fork, head, "--"]
        return
    inside = Checkout(unit.path, unit.branch, admin, None).git(git)
    with tempfile.TemporaryDirectory() as scratch:
        index = shutil.copy2(os.path.join(admin, "index"), scratch)
        variables = {**inside.variables, "GIT_INDEX_FILE": index, "GIT_LITERAL_PATHSPECS": "1"}
        inside = replace(inside, variables=variables)
        untracked = await inside.entries("ls-files", "--others", "--exclude-standard")
        if new := [path for path in untracked[:MOST_NEW_FILES] if not path.endswith("/")]:
            from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
            await inside.attempt("add", "--intent-to-add", *from_input, input="\0".join(new))
        yield inside, [fork, "--"]


async def measure(git: Git, unit: Unit) -> Figures:
    head = await head_of(git, unit)
    fork = await fork_point(git, unit, head)
    commits = int(await git("rev-list", "--count", f"{fork}..{head}"))
    async with _comparison(git, unit, fork, head) as (inside, revisions):
        rows = await inside("diff", *PLAIN, "--numstat", *revisions)
    counts = [(int(added), int(removed)) for added, removed in re.findall(r"^(\d+)\t(\d+)\t", rows, re.M)]
    added, removed = map(sum, zip((0, 0), *counts, strict=True))
    return Figures(head, commits, len(rows.splitlines()), added, removed)


async def log_and_patch(git: Git, unit: Unit, stat: bool) -> tuple[list[str], str, bool]:
    """Its commits, its patch or the summary of it, and whether that was cut at the limit."""
    head = await head_of(git, unit)
    fork = await fork_point(git, unit, head)
    log = await git("log", "--format=%h %s", "--no-show-signature", "--max-count=200", f"{fork}..{head}")
    shape = ["--stat=100"] if stat else ["--src-prefix=a/", "--dst-prefix=b/"]
    async with _comparison(git, unit, fork, head) as (inside, revisions):
        with tempfile.NamedTemporaryFile() as patch:
            await inside("diff", *PLAIN, *shape, f"--output={patch.name}", *revisions)
            text = patch.read(LONGEST_PATCH).decode(errors="replace")
            return printable(log).splitlines(), text, bool(patch.read(1))
