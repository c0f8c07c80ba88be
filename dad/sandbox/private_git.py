"""A sandbox's own git directory, and bringing its commits out.

Once made, the directory is the agent's: only a git that runs inside the sandbox ever opens it. What comes out
is a pack, which is verified, and one branch.
"""

import os
import shlex
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from dad.core.units import some
from dad.errors import DadError
from dad.git.repository import checkout_of
from dad.git.run import Git, printable
from dad.sandbox.box import Box
from dad.sandbox.confine import SYSTEM

INHERITED = (
    "user.name", "user.email", "core.autocrlf", "core.eol", "core.filemode", "core.ignorecase", "core.symlinks",
)  # fmt: skip
ASIDE = "refs/dad/sandbox/"  # For commits that must be neither lost nor put on a branch.
VERIFYING = {"GIT_CONFIG_PARAMETERS": "'fetch.fsckObjects=true'"}


def outside(box: Box) -> Git:
    """The repository's own git, in the checkout, running nothing that an agent could have written."""
    return Git(box.common, hooks=False).at(box.top, GIT_DIR=box.admin or box.common, GIT_WORK_TREE=box.top)


def _inside(box: Box) -> Git:
    return Git(box.top, prefix=replace(box, access="commit").wrapper)


async def make(box: Box) -> None:
    """Give it the repository's branches and tags, and none of its remotes, hooks or credentials."""
    if os.path.exists(box.private_git):
        return
    git = outside(box)
    head = await git.commit("HEAD")
    for folder in (box.place, *box.pinned):
        os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=box.place) as scratch:
        draft, plain = Path(scratch, "git"), Git(scratch, variables={"GIT_DEFAULT_REF_FORMAT": "files"})
        hashes = await git("rev-parse", "--show-object-format")
        await plain("init", "--quiet", "--bare", "--template=", f"--object-format={hashes}", "git")
        known = dict(entry.partition("\n")[::2] for entry in await git.entries("config", "--list"))
        settings = {"core.bare": "false", "gc.auto": "0"} | {
            key: known[key] for key in INHERITED if key in known
        }
        for key, value in settings.items():
            await plain("config", "--file=git/config", key, value)
        refs = await git(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
        )
        usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
        excludes = [
            Path(box.common, "info/exclude"),
            Path(known.get("core.excludesfile", usual)).expanduser(),
        ]
        own = box.worktree_record
        files = {
            "packed-refs": refs,
            "objects/info/alternates": SYSTEM.borrowed_objects(box),
            "info/exclude": "\n".join(os.fsdecode(file.read_bytes()) for file in excludes if file.is_file()),
            f"{own}/HEAD": f"ref: refs/heads/{box.branch}" if box.branch else head,
        }
        files["info/exclude"] += "\n.dot-agent-deck/"
        if box.admin:
            files |= {f"{own}/commondir": "../..", f"{own}/gitdir": f"{box.top}/.git"}
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(os.fsencode(text and text + "\n"))
        for pattern in ("shallow", f"{own}/index", f"{own}/sharedindex.*"):
            for file in Path(box.common).glob(pattern):
                shutil.copy2(file, draft / file.relative_to(box.common))
        _agree(box, head)
        draft.rename(box.private_git)


def _agreed(box: Box) -> list[str]:
    """The commit that both sides were last known to have; two, while one side is being moved."""
    return Path(box.place, "agreed").read_text().split()


def _agree(box: Box, *commits: str) -> None:
    draft = Path(box.place, "agreed.new")
    draft.write_text(" ".join(commits))
    draft.replace(draft.with_suffix(""))


async def _fetch(box: Box, git: Git, ref: str) -> str:
    """What a private ref names, with every object that it needs."""
    serve = f"--upload-pack={shlex.join([*_inside(box).prefix, 'git', 'upload-pack'])}"
    path = box.private_git if SYSTEM.borrowed_objects(box).startswith(box.common) else box.common
    found = await git.at(box.common, **VERIFYING).attempt(
        "fetch-pack", "--quiet", "--no-progress", serve, path, ref
    )
    if found.code:
        raise DadError(f"the sandbox's commits were not accepted: {found.complaint}", "unverified")
    commit = found.out.splitlines()[-1].split()[0]
    await git("rev-list", "--quiet", "--objects", f"{commit}^{{commit}}", "--not", "--all")
    return commit


async def collect(box: Box) -> None:
    """Bring whichever side has not moved up to the other. If both have, change neither and raise."""
    if not box.branch or not os.path.exists(box.private_git):
        return
    git = outside(box)
    theirs, ours, agreed = (
        await _fetch(box, git, f"refs/heads/{box.branch}"),
        await git.tip(box.branch),
        _agreed(box),
    )
    if theirs == ours:
        _agree(box, ours)
    elif ours in agreed:
        _agree(box, ours, theirs)
        if (holder := await checkout_of(git, box.common, box.branch)) and holder.path == box.top:
            await git.attempt("read-tree", "--no-recurse-submodules", "-i", "-m", ours, theirs)
        elif holder:
            raise DadError(f"{box.branch} is now checked out in {holder.path}, so it was left alone", "moved")
        await git("update-ref", "-m", "dad: from the sandbox", f"refs/heads/{box.branch}", theirs, ours)
        _agree(box, theirs)
    elif ours and (theirs in agreed or await git.contains(ours, theirs)):
        await _inside(box).attempt("read-tree", "-i", "--reset", ours)
        await _inside(box)("update-ref", f"refs/heads/{box.branch}", ours, theirs)
        await git("update-ref", "-d", ASIDE + theirs[:12])
        _agree(box, ours)
    else:
        await git("update-ref", aside := ASIDE + theirs[:12], theirs)
        cause = f"{box.branch} moved outside the sandbox, so it was left alone"
        raise DadError(f"{cause}; the sandbox's commits are at {aside}, for you to merge", "moved")


async def refresh(box: Box, branch: str) -> None:
    """Show the sandbox where another branch is now."""
    if branch != box.branch and (tip := await outside(box).tip(branch)):
        await _inside(box).attempt("update-ref", f"refs/heads/{branch}", tip)


async def rescue(box: Box) -> None:
    """A stash or another branch would go with the worktree. Set any aside, and raise so that a person hears."""
    git, listed = outside(box), await _inside(box)("show-ref", "--head")
    refs = dict(line.split(" ", 1) for line in listed.splitlines())
    known = await git("cat-file", "--batch-check", input="".join(f"{commit}\n" for commit in refs))
    rescued = []
    for ref in (refs[line.split()[0]] for line in known.splitlines() if line.endswith(" missing")):
        commit = await _fetch(box, git, ref)
        await git("update-ref", ASIDE + commit[:12], commit)
        rescued.append(f"{printable(ref)} is now {ASIDE}{commit[:12]}")
    if rescued:
        raise DadError(f"its sandbox had work that is not on {box.branch}: {some(rescued)}", "stranded")
