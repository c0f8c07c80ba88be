"""No removal loses work. The oracle knows nothing of the guard: it looks for the work afterwards."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dad.git import removal, worktrees
from dad.git.marker import Marker
from dad.git.run import Git
from tests.units.repos import branches, commit, git, repository, write


def make(repo, name="unit", **marker):
    path = str(repo.parent / name)
    plan = worktrees.Plan(
        common=str(repo / ".git"),
        path=path,
        commit=git(repo, "rev-parse", "HEAD"),
        branch=name,
        project=str(repo),
        dir=path,
        copy=[".env"],
        marker=Marker(**marker),
    )
    asyncio.run(worktrees.make(Git(str(repo)), plan))
    return Path(path)


def remove(repo, path, discard=None):
    """The reason that it was kept; None if it went."""
    try:
        return asyncio.run(removal.remove(Git(str(repo)), str(repo / ".git"), str(path), discard))
    except removal.Kept as kept:
        return kept.reason


def staged_only(tree, work):
    write(tree, {"staged": work})
    git(tree, "add", "staged")
    (tree / "staged").unlink()


def hidden(flag, name):
    def edit(tree, work):
        git(tree, "update-index", flag, name)
        write(tree, {name: work})

    return edit


def detached(tree, work):
    git(tree, "checkout", "-q", "--detach")
    commit(tree, {"detached": work})


def half_merged(tree, work):
    git(tree, "checkout", "-qb", "side")
    commit(tree, {"both": "theirs"})
    git(tree, "checkout", "-q", "-")
    commit(tree, {"both": "ours"})
    git(tree, "merge", "side", check=False)
    write(tree, {"both": work})


def in_submodule(act):
    def edit(tree, work):
        if not (tree / "lib/.git").exists():
            if os.listdir(tree / "lib"):
                return write(tree, {f"lib/{work}": work})
            git(tree, "submodule", "update", "-q", "--init")
        return act(tree / "lib", work)

    return edit


def stashed(tree, work):
    write(tree, {"README": work})
    git(tree, "stash", "-q", "--", "README")


def committed_and_recorded(module, work):
    commit(module, {"recorded": work})
    git(module.parent, "commit", "-qm", "Move the submodule on", "lib")


def file(name):
    return lambda tree, work: write(tree, {name: work})


# Each leaves the text `work` somewhere. Those of the first group leave it where a removal cannot hurt it.
SAFE = {
    "committed": lambda tree, work: commit(tree, {"feature": work}),
    "stashed": stashed,
}
AT_RISK = {
    "modified": file("tracked"),
    "untracked": file("new dir/ünï\ncode"),
    "staged only": staged_only,
    "ignored, edited": file(".env"),
    "ignored, new": file("build/deep/notes"),
    "assumed unchanged": hidden("--assume-unchanged", "assumed"),
    "skipped": hidden("--skip-worktree", "skipped"),
    "nested repository": lambda tree, work: repository(tree / "build/nested", {"kept": work}),
    "detached commit": detached,
    "submodule's place": file("lib/stray"),
    "submodule, modified": in_submodule(file("code")),
    "submodule, untracked": in_submodule(file("new")),
    "submodule, ignored": in_submodule(file("secret")),
    "submodule, stash": in_submodule(stashed),
    "submodule, commit": in_submodule(committed_and_recorded),
    "half merged": half_merged,
}
HARMLESS = {
    "cache": file("__pycache__/x.pyc"),
    "tagged cache": lambda tree, _: write(tree, {".cache/CACHEDIR.TAG": "", ".cache/.gitignore": "*"}),
    "hand-off file": file(".dot-agent-deck/task.md"),
    "submodule checked out": lambda tree, _: in_submodule(lambda *_: None)(tree, "stray"),
}
ACTS = HARMLESS | SAFE | AT_RISK


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    top = tmp_path_factory.mktemp("template")
    library = repository(top / "library", {"code": "", ".gitignore": "secret\n"})
    files = {"tracked": "", "assumed": "", "skipped": "", ".gitignore": ".env\nbuild/\n__pycache__/\n"}
    repo = repository(top / "app", files)
    git(repo, "submodule", "add", "-q", library, "lib")
    git(repo, "commit", "-qm", "Add a submodule")
    write(repo, {".env": "KEY=1"})
    # Settings that hide things from a plain `git status`.
    git(repo, "config", "status.showUntrackedFiles", "no")
    git(repo, "config", "submodule.lib.ignore", "all")
    return repo


def surviving_text(top):
    """Every file's contents, and every object that a repository under `top` still refers to."""
    found = []
    for folder, _, names in os.walk(top):
        if "HEAD" in names and Path(folder, "objects").is_dir():
            place = (f"--git-dir={folder}", f"--work-tree={folder}")
            objects = git(
                folder, *place, "rev-list", "--objects", "--all", "--indexed-objects", "--no-object-names"
            )
            dump = subprocess.run(
                ["git", *place, "cat-file", "--batch"], input=objects.encode(), capture_output=True
            )
            found.append(dump.stdout)
        elif "/.git" not in folder:
            found += [Path(folder, name).read_bytes() for name in names]
    return b"".join(found)


def try_removal(template, acts, deleted_by_hand=False):
    with tempfile.TemporaryDirectory() as top:
        repo = Path(shutil.copytree(template, Path(top).resolve() / "app"))
        tree = make(repo)
        work = {name: f"precious-{number}-work" for number, name in enumerate(ACTS) if name in acts}
        for name, text in work.items():
            if name == "half merged":
                git(tree, "reset", "-q")
            ACTS[name](tree, text)
        if deleted_by_hand:
            shutil.rmtree(tree)
        before, had = surviving_text(top), branches(repo)
        kept = remove(repo, tree)
        after = surviving_text(top)
        precious = [text for name, text in work.items() if name not in HARMLESS and text.encode() in before]
        assert [text for text in precious if text.encode() not in after] == []
        assert branches(repo) == had
        assert tree.exists() == (bool(kept) and not deleted_by_hand)
        return kept


@pytest.mark.parametrize("act", ACTS)
def test_each_state_alone_keeps_the_worktree_only_if_work_is_at_risk(template, act):
    assert bool(try_removal(template, {act})) == (act in AT_RISK)


@settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
@given(
    harmless=st.sets(st.sampled_from([*HARMLESS, *SAFE])),
    risky=st.sets(st.sampled_from(list(AT_RISK)), max_size=2),
    deleted_by_hand=st.booleans(),
)
def test_no_removal_loses_work(template, harmless, risky, deleted_by_hand):
    kept = try_removal(template, harmless | risky, deleted_by_hand)
    assert risky or not kept


def test_only_worktrees_that_dad_made_are_touched(repo):
    git(repo, "worktree", "add", "-q", "../mine")
    (repo.parent / "plain").mkdir()
    assert remove(repo, repo, "main") == "it is the main checkout"
    assert remove(repo, repo.parent / "mine", "mine") == "dad did not make it"
    assert remove(repo, repo.parent / "plain", "plain") == "it is not a worktree of this repository"


def test_a_path_that_dad_once_used_is_not_dads_for_ever(repo):
    tree = make(repo)
    assert remove(repo, tree) is None
    git(repo, "worktree", "add", "-q", tree, "unit")
    assert remove(repo, tree) == "dad did not make it"


def test_a_live_process_or_a_lock_stops_even_a_discard(repo):
    tree = make(repo)
    with subprocess.Popen(["cat"], cwd=tree, stdin=subprocess.PIPE) as process:
        assert f"(pid {process.pid})" in remove(repo, tree, "unit")
    git(repo, "worktree", "lock", tree)
    assert "locked" in remove(repo, tree, "unit")


def test_discarding_needs_the_branch_name_and_keeps_the_branch(repo):
    tree = make(repo)
    write(tree, {"draft": "text"})
    assert remove(repo, tree) == "untracked files: draft"
    assert remove(repo, tree, "yes") == "to discard its files, type unit exactly"
    assert remove(repo, tree, "unit") is None
    assert not tree.exists() and "unit" in branches(repo)


def test_the_project_can_call_ignored_files_disposable(repo):
    tree = make(repo, disposable=["build"])
    write(tree, {"build/out.o": "binary"})
    assert remove(repo, tree) is None
