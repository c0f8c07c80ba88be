"""The real `gh`, against a local stand-in for GitHub."""

import asyncio

import pytest

from dad.errors import DadError
from dad.trackers.github import GitHub
from tests.harness import need
from tests.units.decks import commits
from tests.units.github import serving
from tests.units.repos import branches, commit, git


@pytest.fixture
def github(deck, app):
    (deck.bin / "gh").symlink_to(need("gh"))
    git(deck.root, "clone", "-q", "--bare", app.dir, "remote.git")
    with serving(deck.root / "remote.git") as github:
        deck.env |= github.env
        yield github


def schedule(deck, *options):
    place = ("--name", "acme/app", "--cron", "0 0 1 1 *", "--working-dir", deck.root / "work")
    deck.start().run(
        "schedule", "add", *place, "--repo", "acme/app", "--prompt", "/fix {{issue_number}}", *options
    )
    return deck.root / "work/acme-app"


def test_claimed_issues_do_not_use_up_a_run(deck, app, github):
    github.issues = {1: ["agent"], 2: ["agent"], 3: [], 4: ["agent"], 5: ["agent"], 6: ["agent"]}
    github.add_pull("agent/issue-1")
    clone = schedule(deck, "--max-per-run", "2", "--label", "agent")
    deck.run("schedule", "run-now", "--name", "acme/app")
    app.wait("issue-4", state="running")
    assert list(app.units()) == ["issue-2", "issue-4"] and not git(clone, "status", "--short")
    assert deck.prompt_with("issue-4", "/fix") == "/fix 4"

    head = commit(clone / ".worktrees/issue-2", {"half": "done"})
    deck.run("close", "issue-2")
    app.wait("issue-2", on_disk=False)
    deck.run("schedule", "run-now", "--name", "acme/app")
    app.wait("issue-5", state="running")
    app.wait("issue-2", state="running", head=head)
    assert "issue-6" not in app.units()


def test_a_signed_out_gh_stops_a_run_and_makes_nothing(deck, app, github):
    del deck.env["GH_TOKEN"]
    clone = schedule(deck)
    deck.run("schedule", "run-now", "--name", "acme/app", check=False)
    deck.until(lambda: "gh is not signed in; run: gh auth login" in str(app.attention()))
    assert not list(clone.parent.iterdir())


def test_a_missing_gh_is_named(tmp_path):
    with pytest.raises(DadError, match=r"^gh is not installed$"):
        asyncio.run(GitHub(env={"PATH": str(tmp_path)}).pull_requests("open"))


def test_a_pull_request_is_opened_once_and_its_merge_frees_the_worktree(deck, app, github):
    # gh finds the repository by the first remote, and git reaches it by the second.
    git(app.dir, "remote", "add", "github", "http://github.localhost/acme/app")
    git(app.dir, "remote", "add", "origin", deck.root / "remote.git")
    app.finished("a", commits("a"))
    assert "not signed in" in deck.run("land", "a", "--pr", env={"GH_TOKEN": "wrong"}, check=False).stderr
    assert branches(deck.root / "remote.git") == ["main"]
    for _ in range(2):
        assert "acme/app/pull/100" in deck.run("land", "a", "--pr").stdout
    [pull] = github.pulls
    assert (pull["title"], pull["baseRefName"]) == ("Add a", "main") and pull["body"].startswith("Finished a")
    assert (
        git(deck.root / "remote.git", "show", "agent/dispatch-a:a") == "work" and not (app.dir / "a").exists()
    )

    def verdicts():
        found = deck.json("worktree", "list")["worktrees"]
        return {each["branch"]: (each["pr_state"], each["owned"], each["verdict"]) for each in found}

    git(app.dir, "worktree", "add", "-q", "../mine")
    github.add_pull("mine", "MERGED")
    assert verdicts() == {"agent/dispatch-a": ("open", True, "keep"), "mine": ("merged", False, "ask")}
    pull["state"] = "MERGED"
    assert "in use by" in deck.run("worktree", "reclaim").stdout
    deck.send("a", "@@exit 0@@")
    deck.until(lambda: verdicts()["agent/dispatch-a"] == ("merged", True, "remove"))
    deck.run("worktree", "reclaim", "--yes")
    assert list(verdicts()) == ["mine"] and "agent/dispatch-a" in branches(app.dir)
