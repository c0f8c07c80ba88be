"""Whole runs, with real panes in the real sandbox."""

import tomllib
from pathlib import Path

import psutil
import pytest

from tests.team.crew import COMMIT, INTAKE, REJECT, SUMMARY, USUAL, hand, steps


def test_a_standard_task_goes_through_every_phase_and_is_pushed(deck, crew):
    crew.configure(
        'instructions = "Sign every commit."\n[[team.roles]]\nname = "security"\nareas = ["api"]\n'
    )
    lesson = {"text": "Greetings live in greeting.txt", "evidence": "ls"}
    crew.script(
        intake=hand(
            {**INTAKE, "scope": "standard", "areas": ["api", "docs"], "open_items": ["Which language?"]}
        ),
        summary=hand({**SUMMARY, "lessons": [lesson]}),
    )
    ran = deck.run("team", "-d", "Say hello", "--wait")
    run = crew.end(ran.stdout.split()[0])
    assert steps(run) == [
        "intake:lead", "plan:lead", "build:developer", "checks:dad", "audit:architect", "review:lead", "review:qa",
        "review:tester", "review:docs", "review:security", "summary:lead",
    ]  # fmt: skip
    assert crew.published == {"team/say-hello": run["approved"]}
    assert crew.git("show", "team/say-hello:greeting.txt") == "hello"
    assert crew.git("status", "--porcelain") == crew.git("status", "--porcelain", at=run["dir"]) == ""
    [brief] = crew.briefs(run, "review-security")
    assert "Sign every commit." in brief and "o1: Which language?" in brief
    assert "Pushed: origin/team/say-hello" in ran.stdout and "Still open: Which language?" in ran.stdout

    [board] = deck.table("agents")
    assert (board["badges"]["phase"], board["badges"]["gates"]) == (
        "SUMMARY · done",
        "✓ checks  ✓ audit  ✓ review",
    )
    deck.until(lambda: "SUMMARY · done" in deck.screen(board["id"]))
    assert [(each["phase"], each["status"]) for each in deck.json("runs")] == [("SUMMARY", "done")]
    assert [each["state"] for each in deck.json("team", "lessons")] == ["active"]

    deck.run("runs", "archive", "say-hello")
    deck.until(lambda: not Path(run["dir"]).exists())
    assert deck.json("runs") == [] and deck.json("runs", "--all")[0]["outcomes"] == run["outcomes"]
    deck.run("runs", "delete", run["id"])
    assert deck.json("runs", "--all") == [] and crew.git("rev-parse", "team/say-hello") == run["approved"]

    crew.hold("intake")
    second = crew.at(crew.start(), "intake")
    assert second["branch"] == "team/say-hello-2"
    assert lesson["text"] in crew.briefs(second, "intake")[0]


def test_a_review_loops_back_once_and_a_correction_replans(deck, crew):
    crew.configure('[[team.roles]]\nname = "tester"\nreviews = false\n')
    crew.script(review_qa=hand(REJECT))
    run = crew.end(id := crew.start(), "paused")
    assert steps(run).count("build:developer") == 2 and run["reason"] == "the review asked for changes again"
    assert "qa: greeting.txt:1 is too curt" in crew.briefs(run, "build")[1]
    assert [item["title"] for item in deck.table("attention")] == [f"say-hello is paused: {run['reason']}"]
    assert crew.published == {}

    crew.hold("plan")
    deck.run("team", "--resume", id, "-d", "Curt is what we want")
    assert "Curt is what we want" in crew.briefs(crew.at(id, "plan"), "plan")[0]
    assert deck.table("attention") == []


def test_runs_over_the_cap_queue_and_a_pause_frees_a_slot(deck, crew):
    (deck.config / "config.toml").write_text("max_team_runs = 1\n")
    crew.hold("intake")
    first, second = crew.start(), crew.start()
    lead = crew.at(first, "intake")["seats"][0]["agent"]
    assert (crew.run(second)["status"], crew.run(second)["reason"]) == (
        "queued", "waits for a free slot (the cap is 1)",
    )  # fmt: skip
    deck.run("team", "pause", first, "-d", "Be brief")
    assert lead not in [agent["id"] for agent in deck.table("agents")]
    crew.at(second, "intake")
    assert "is queued" in deck.run("team", "resume", first).stdout

    deck.run("close", crew.run(second)["name"])
    assert crew.end(second, "cancelled") and "Be brief" in crew.briefs(crew.at(first, "intake"), "intake")[-1]


@pytest.mark.slow
def test_a_cancelled_run_resumes_on_its_branch_in_a_new_worktree(deck, crew):
    crew.script(solo=COMMIT + crew.gate("never"))
    run = crew.at(id := crew.start("--solo", "developer", "-d", "Say hello"), "solo")
    deck.until(lambda: Path(run["dir"], "greeting.txt").exists() and deck.screen(run["seats"][0]["agent"]))
    deck.until(
        lambda: list(deck.project.glob(".git/worktrees/*/dad-sandbox/*/git/refs/heads/team/say-hello"))
    )
    deck.run("team", "cancel", id)
    deck.until(lambda: not Path(run["dir"]).exists())
    assert crew.git("show", "team/say-hello:greeting.txt") == "hello"

    crew.script(solo=COMMIT + hand(SUMMARY))
    deck.run("team", "resume", id)
    crew.end(id)
    assert crew.git("show", "team/say-hello:greeting.txt") == "hello\nhello" and crew.published == {}


def test_a_process_that_outlives_a_cancel_quarantines_the_worktree(deck, crew):
    stray = "env -i setsid sh -c 'echo $$ > .dot-agent-deck/stray; exec sleep 170' </dev/null >/dev/null 2>&1"
    crew.script(intake=f"({stray} &)\n" + crew.gate("never"))
    run = crew.at(id := crew.start("-d", "Say hello", "--no-sandbox"), "intake")
    note = Path(run["dir"], ".dot-agent-deck/stray")
    process = psutil.Process(int(deck.until(lambda: note.exists() and note.read_text())))
    try:
        assert (
            f"quarantined until these processes end: {process.pid}" in deck.run("team", "cancel", id).stdout
        )
        assert "is quarantined" in deck.run("team", "resume", id, check=False).stderr
        assert Path(run["dir"]).exists()
    finally:
        process.kill()
    deck.run("runs", "delete", id)
    deck.until(lambda: not Path(run["dir"]).exists())


def test_with_no_worktree_a_role_of_the_projects_own_commits_in_place(deck, crew):
    (folder := deck.project / ".claude/agents").mkdir(parents=True)
    (folder / "poet.md").write_bytes(
        b"\xef\xbb\xbf---\r\nname: poet\r\ndescription: Rhymes\r\n---\r\nAlways rhyme."
    )
    crew.configure()
    assert deck.json("team", "roles")[-1]["description"] == "Rhymes"
    (deck.project / "README").write_text("Staged by the user.\n")
    crew.git("add", "README")
    assert "uncommitted changes (README)" in deck.run("team", "-d", "x", "--no-worktree", check=False).stderr
    commit = "echo hello > greeting.txt; git add greeting.txt; git commit -qm Greet greeting.txt\n"
    crew.script(solo="echo x >> .dot-agent-deck.toml\n" + commit + hand(SUMMARY))
    run = crew.end(crew.start("--solo", "poet", "-d", "Say hello", "--no-worktree"))
    assert "Rhymes. Always rhyme." in crew.briefs(run, "solo")[0]
    assert crew.git("log", "-1", "--format=%s") == "Greet"
    assert crew.git("status", "--porcelain") == "M  README"
    deck.until(lambda: not list(deck.project.glob(".git/dad-sandbox/*")))
    assert crew.git("rev-parse", "main", at=crew.remote) != crew.git("rev-parse", "main")


def test_a_security_check_can_change_nothing(deck, crew):
    crew.script(inspect="touch planted; echo x >> README; git branch planted\n" + USUAL["inspect"])
    printed = deck.run("security-check").stdout
    assert printed.count("high: README:1 trusts everyone") == 4 and "REVIEW · prompts" in printed
    assert (crew.git("status", "--porcelain"), crew.git("branch", "--format=%(refname:short)")) == (
        "",
        "main",
    )


def test_the_form_starts_a_run(deck, crew):
    crew.hold("intake")
    assert "team" in [mode["id"] for mode in deck.start().call("mode.list", dir=str(deck.project))]
    card = deck.call("mode.start", mode="team", dir=str(deck.project), prompt="Say hello", env=deck.env)
    assert card["name"] == "say-hello (run)"
    deck.until(lambda: deck.agent(card["id"])["badges"]["phase"] == "INTAKE · lead")
    deck.run("close", card["id"])
    assert crew.end("say-hello", "cancelled") and deck.table("agents") == []


@pytest.mark.slow
def test_a_failed_setup_pauses_the_run_and_is_tried_again(deck, crew):
    (deck.home / ".codex").mkdir()
    (deck.home / ".codex/auth.json").touch()
    crew.configure(f'[worktree]\nsetup = "test ! -e ~/.codex/auth.json && test -e {deck.bin}/ready.open"\n')
    crew.hold("intake")
    id = crew.start()
    assert "its setup command exited with status 1" in crew.end(id, "paused")["reason"]
    crew.release("ready")
    deck.run("team", "resume", id)
    crew.at(id, "intake")
    deck.run("queue", "cancel", id)
    crew.end(id, "cancelled")
    deck.run("queue", "start", id)
    crew.at(id, "intake")


def test_what_cannot_work_is_refused_before_anything_is_made(deck, crew):
    (deck.bin / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"
    )
    (deck.bin / "bwrap").chmod(0o755)
    refusals = {
        ("-d", "x"): "No permissions to create new namespace; install bubblewrap",
        ("--no-sandbox",): "name a task, or describe one",
        ("--no-sandbox", "ENG-1"): "names no tracker",
        ("--solo", "cook", "-d", "x"): "there is no role 'cook'; there are: lead, developer",
        ("--no-sandbox", "-d", "x", "--base-branch", "nope"): "there is no local branch nope",
        ("--resume", "u9"): "no team run is called 'u9'",
    }
    for arguments, cause in refusals.items():
        ran = deck.run("team", *arguments, check=False)
        assert ran.returncode == 1 and cause in ran.stderr and ran.stderr.count("\n") == 1
    assert deck.json("runs") == [] and list(deck.root.glob("project-*")) == []


def test_init_keeps_the_rest_of_the_file(deck, crew):
    file = deck.project / ".dot-agent-deck.toml"
    file.write_text('# Ours.\n[checks]\nlint = "ruff check"  # Quick.')
    answers = ["codex", "", "", "make test", "push", "jira", "http://jira.invalid", "ENG", "none", "y"]
    said = deck.run("team", "init", input="\n".join(answers) + "\n").stdout
    assert "must start with https://" in said and "✓ The sandbox starts" in said
    assert file.read_text().startswith('# Ours.\n[checks]\nlint = "ruff check"  # Quick.\ntest = "make test"')
    assert tomllib.loads(file.read_text())["team"] == {
        "command": "codex",
        "publish": "push",
        "tracker": {"kind": "none"},
    }
