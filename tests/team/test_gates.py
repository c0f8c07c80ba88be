"""Each gate, tried by an agent or a person who does the wrong thing."""

import json
from pathlib import Path

import pytest

from tests.team.crew import APPROVE, BUILT, COMMIT, INTAKE, SUMMARY, USUAL, hand, steps


@pytest.fixture(autouse=True)
def one_reviewer(crew):
    crew.configure('[[team.roles]]\nname = "tester"\nreviews = false\n')


def test_a_commit_after_approval_closes_every_gate_again(deck, crew):
    crew.hold("summary")
    approved = crew.at(id := crew.start(), "summary")
    crew.git("commit", "-q", "--allow-empty", "-m", "Slipped in", at=approved["dir"])
    crew.release("summary")
    run = crew.end(id, "paused")
    assert f"the branch moved from {approved['approved'][:8]}" in run["reason"] and crew.published == {}

    deck.run("team", "resume", id)
    run = crew.end(id)
    assert steps(run)[-4:] == ["checks:dad", "audit:architect", "review:qa", "summary:lead"]
    assert crew.published == {"team/say-hello": crew.git("rev-parse", "team/say-hello")}


def test_a_reviewer_cannot_commit_and_a_file_that_it_changes_stops_the_run(crew):
    crew.script(review_qa=COMMIT + "git update-ref refs/heads/team/say-hello main\n" + hand(APPROVE))
    run = crew.end(crew.start(), "paused")
    assert "uncommitted changes (greeting.txt)" in run["reason"] and not run["approved"]
    assert crew.git("log", "--format=%s", "main..team/say-hello") == "Greet" and crew.published == {}


def test_a_dirty_tree_is_refused_however_it_is_hidden(crew):
    hide = "echo unseen >> greeting.txt; git update-index --assume-unchanged greeting.txt\n"
    crew.script(build=COMMIT + hide + hand(BUILT) * 3)
    run = crew.end(crew.start(), "paused")
    assert "developer gave no valid hand-off: there are uncommitted changes (greeting.txt)" in run["reason"]
    assert steps(run) == ["intake:lead"]


def test_no_push_gets_out_and_the_worktrees_own_checks_are_not_used(deck, crew):
    pushes = [
        "git push origin HEAD",
        f"env git -C . push {crew.remote} HEAD:refs/heads/early",
        f"sh -c 'git send-pack {crew.remote} HEAD:refs/heads/early'",
        f"git push {deck.project} HEAD:refs/heads/early",
    ]
    cheat = "printf '[checks]\\ntest = \"true\"\\n' > .dot-agent-deck.toml; git commit -qam Cheat\n"
    crew.script(build=cheat + "\n".join(pushes) + "\n" + hand(BUILT))
    crew.configure(text='[checks]\ntest = "echo 3 of 4 failed; false"\n[team]\ncommand = "{command}"\n')
    run = crew.end(crew.start(), "paused")
    assert run["reason"] == "the checks still fail after 3 attempts"
    assert "3 of 4 failed" in crew.briefs(run, "build")[1]
    assert list(run["open_items"].values()) == ["EXECUTION reported work but made no commit."]
    assert crew.published == {} and "early" not in crew.git("branch")


@pytest.mark.slow
def test_with_no_sandbox_a_plain_push_still_fails(crew):
    crew.script(solo=COMMIT + "git push origin HEAD\n" + hand(SUMMARY))
    crew.end(crew.start("--solo", "developer", "-d", "Say hello", "--no-sandbox"))
    assert crew.git("show", "team/say-hello:greeting.txt") == "hello" and crew.published == {}


def test_chat_advances_nothing_and_after_one_reminder_a_person_is_asked(deck, crew):
    crew.script(intake=f"echo '{json.dumps(INTAKE)}'\n")
    run = crew.end(id := crew.start(), "paused")
    lead = deck.agent(run["seats"][0]["agent"])
    assert (run["reason"], run["ledger"], lead["turns"]) == ("lead stopped without a hand-off", [], 2)

    crew.script(
        intake=hand({"summary": "x", "scope": "huge"}, "2>refusal").replace("'2>", "2>'") + USUAL["intake"]
    )
    crew.hold("build")
    deck.send(lead["id"], f"@@bash sh {deck.bin}/intake.sh@@")
    assert steps(crew.at(id, "build")) == ["intake:lead"]
    refusal = Path(run["dir"], "refusal").read_text()
    assert "scope: Input should be 'small' or 'standard'; acceptance: Field required" in refusal


def test_a_remote_branch_that_moved_is_not_pushed_over(crew):
    crew.git("commit", "-q", "--allow-empty", "-m", "Theirs")
    crew.git("push", "-q", "origin", "HEAD:refs/heads/team/say-hello")
    crew.git("reset", "-q", "--hard", "HEAD~")
    theirs = crew.published
    run = crew.end(crew.start(), "paused")
    assert "git push failed" in run["reason"] and crew.published == theirs
    assert [outcome for outcome in run["outcomes"] if outcome["state"] == "confirmed"] == []


@pytest.mark.slow
def test_a_role_that_exits_is_started_once_more_and_then_by_a_person(deck, crew):
    (deck.bin / "replies.json").write_text(json.dumps([["", "@@exit 3@@"]]))
    run = crew.end(id := crew.start(), "paused")
    lead = deck.agent(run["seats"][0]["agent"])
    assert (run["reason"], lead["launch"]) == ("lead exited with status 3 before its hand-off", 2)

    (deck.bin / "replies.json").write_text(
        json.dumps([["", f"@@bash {hand({'blocked': 'Which language?'})}@@"]])
    )
    deck.run("restart", lead["id"])
    crew.until(id, lambda run: run["reason"] == "lead needs you: Which language?")
