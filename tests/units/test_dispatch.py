import shutil
import sqlite3

import pytest

from tests.harness import TEAM
from tests.units.decks import commits
from tests.units.repos import branches, commit, git, write


def test_a_unit_works_in_its_own_worktree_and_reports_to_its_dispatcher(deck, app):
    boss = deck.start().call("mode.start", mode="dispatcher", dir=str(app.dir))["id"]
    deck.wait(boss)
    [briefing] = app.dir.glob(".dot-agent-deck/message-*.md")
    assert "dispatch --list-targets" in briefing.read_text()

    said = deck.run_as(
        boss, "dispatch", "fix login", "--task", f"{commits('fix')} @@report All [green]@@"
    ).stdout
    assert said.startswith("dispatch: spawned isolated agent for fix-login")
    report = deck.prompt_with(boss, "dispatch: a unit you dispatched has completed")
    assert "[UNTRUSTED-WORKER-REPORT: All [green] :END-UNTRUSTED-WORKER-REPORT]" in report
    assert (app.tree("fix-login") / "fix").exists() and not (app.dir / "fix").exists()
    app.wait("fix-login", commits=1)
    assert deck.agent("fix-login")["badges"] == {
        "branch": "agent/dispatch-fix-login",
        "changes": "1 commit +1 -0",
    }

    deck.run("close", "fix-login")
    app.wait("fix-login", on_disk=False)
    assert not app.tree("fix-login").exists() and "agent/dispatch-fix-login" in branches(app.dir)
    assert "already exists from an earlier dispatch" in app.dispatch("fix-login", check=False).stderr


def test_a_long_report_arrives_whole_and_one_for_a_closed_dispatcher_is_kept(deck, app):
    boss = deck.new("boss")
    deck.run_as(boss, "dispatch", "essay", "--task", "@@say ready@@")
    essay = "A line of the report.\n" * 500
    deck.run_as("essay", "work-done", "--task", essay)
    pointer = deck.prompt_with(boss, "The whole report is in")
    [file] = app.dir.glob(".dot-agent-deck/report-essay-*.md")
    assert file.name in pointer and file.read_text() == essay

    deck.run("close", boss)
    deck.run_as("essay", "work-done", "--task", "Second thoughts")
    deck.until(
        lambda: any(
            "Second thoughts" in text for title, text in app.attention().items() if "waiting" in title
        )
    )
    assert app.attention()["essay is ready for review"] == "Second thoughts"


def test_an_orchestration_is_the_default_and_reports_with_done(deck, app):
    write(app.dir, {".dot-agent-deck.toml": TEAM})
    assert "is not committed" in app.dispatch("crew", check=False).stderr
    app.configure(TEAM)
    targets = deck.run("dispatch", "--list-targets").stdout
    assert "  orchestration     'team' — 3 roles (--orchestration 'team')  [default]" in targets
    assert "spawned isolated orchestration 'team'" in app.dispatch("crew").stdout
    assert {agent["dir"] for agent in deck.table("agents")} == {str(app.tree("crew"))}
    deck.run_as("crew/orchestrator", "work-done", "--task", "Half way")
    assert app.units()["crew"]["state"] == "running"
    deck.run_as("crew/orchestrator", "work-done", "--done", "--task", "All done")
    assert app.units()["crew"]["state"] == "done"
    deck.run("close", "crew")
    app.wait("crew", on_disk=False)


def test_bad_input_gets_one_line_and_leaves_nothing(deck, app):
    git(app.dir, "branch", "taken")
    git(deck.root, "init", "-q", "unborn")
    git(deck.root, "clone", "-q", app.dir, "detached")
    git(deck.root / "detached", "checkout", "-q", "--detach")
    app.tree("occupied").mkdir()
    cases = [
        ("is not in a git checkout", "x", [], deck.home),
        ("has no commit yet", "x", [], deck.root / "unborn"),
        ("HEAD is detached", "x", [], deck.root / "detached"),
        ("no letter or digit", "../..", [], None),
        ("branch taken already exists", "x", ["--branch", "taken"], None),
        ("is checked out in", "x", ["--existing-branch", "main", "--base-branch", "taken"], None),
        ("there is no local branch gone", "x", ["--existing-branch", "gone"], None),
        ("there is no local branch gone", "x", ["--base-branch", "gone"], None),
        ("not a valid branch name", "x", ["--branch=-a..b"], None),
        ("could not make the worktree", "x", ["--branch", "taken/below"], None),
        ("is already taken", "occupied", [], None),
        ("no unit is called 'ghost'", "x", ["--after", "ghost"], None),
        ("defines no orchestration", "x", ["--orchestration", "crew"], None),
        ("needs a [checks] table", "x", ["--require-checks"], None),
    ]
    for words, name, options, cwd in cases:
        ran = app.dispatch(name, "Do it", *options, cwd=cwd, check=False)
        assert (ran.returncode, ran.stderr.count("\n")) == (1, 1) and words in ran.stderr, ran.stderr
    assert branches(app.dir) == ["main", "taken"] and deck.json("queue") == []
    assert [path.name for path in deck.root.glob("*-dispatch-*")] == ["project-dispatch-occupied"]


def test_a_worktree_that_fails_half_way_is_taken_back(app):
    write(app.dir, {".git/hooks/post-checkout": "#!/bin/sh\necho no checkouts today >&2; exit 1"})
    (app.dir / ".git/hooks/post-checkout").chmod(0o755)
    assert "no checkouts today" in app.dispatch("x", check=False).stderr
    assert branches(app.dir) == ["main"] and not app.tree("x").exists()


def test_a_daemon_killed_while_it_makes_a_worktree_makes_it_again(deck, app):
    hook = f"#!/bin/sh\n[ -e {deck.root}/seen ] || {{ touch {deck.root}/seen; sleep 600; }}"
    write(app.dir, {".git/hooks/post-checkout": hook})
    (app.dir / ".git/hooks/post-checkout").chmod(0o755)
    deck.new("bystander")
    deck.call("unit.dispatch", dir=str(app.dir), name="x", task="@@report Made it@@")
    deck.until((deck.root / "seen").exists)
    deck.kill_daemon()
    app.wait("x", state="done")
    assert "locked" not in git(app.dir, "worktree", "list")


def test_branch_options_and_a_project_in_a_subdirectory(deck, app):
    git(app.dir, "checkout", "-qb", "develop")
    commit(app.dir, {"web/page": "new"})
    git(app.dir, "branch", "unfinished")
    app.dispatch("a", "Go", "--base-branch", "main", "--branch", "feature/a")
    assert (
        git(app.tree("a"), "branch", "--show-current") == "feature/a" and not (app.tree("a") / "web").exists()
    )
    app.dispatch("b", "Go", "--existing-branch", "unfinished", "--base-branch", "main", cwd=app.dir / "web")
    assert deck.agent("b")["dir"] == str(app.tree("b") / "web")
    app.wait("b", commits=1)


def test_setup_copies_files_runs_in_a_pane_and_gives_each_unit_a_port(deck, app):
    setup = f"echo installing; until [ -e {deck.root}/go ]; do sleep 0.05; done; mkdir build; echo $PORT > build/port"
    app.configure(f'[worktree]\ncopy = [".env", "stray", "absent"]\nsetup = "{setup}"')
    write(app.dir, {".env": "KEY=1", "stray": "untracked"})
    deck.start()
    for name in "ab":
        deck.call("unit.dispatch", dir=str(app.dir), name=name, task="@@report Ready@@")
    pane = deck.call("unit.await_start", unit="a", timeout=0)["setup_agent"]
    deck.until(lambda: "installing" in deck.screen(pane))
    deck.kill_daemon()
    (deck.root / "go").touch()
    ports = {name: app.wait(name, state="done")["port"] for name in "ab"}
    assert ports["a"] != ports["b"]
    assert (app.tree("a") / "build/port").read_text() == deck.pane_env("a")["DOT_AGENT_DECK_PORT"] + "\n"
    assert (app.tree("a") / ".env").read_text() == "KEY=1" and not (app.tree("a") / "stray").exists()

    write(app.tree("b"), {".env": "KEY=2"})
    assert deck.call("unit.preview_close", target="b")["losses"] == ["new or changed ignored files: .env"]
    deck.run("close", "a")
    deck.run("close", "b")
    app.wait("a", on_disk=False)
    app.wait("b", kept="new or changed ignored files: .env")
    assert f"Kept {app.tree('b')}" in app.attention()


def test_a_failed_setup_is_shown_holds_dependants_and_can_be_tried_again(deck, app):
    app.configure(f'[worktree]\nsetup = "test -e {deck.root}/mended || {{ echo no such package; exit 3; }}"')
    ran = app.dispatch("a", "@@report Done@@", check=False)
    assert ran.returncode == 1 and "setup command exited with status 3: no such package" in ran.stderr
    assert (
        app.dispatch("b", "@@report Done@@", "--after", "a").stdout
        == "dispatch: queued b: held because a failed\n"
    )
    assert {"a failed", "b is held because a failed"} <= app.attention().keys()
    (deck.root / "mended").touch()
    write(app.tree("a"), {".env": "written by hand, to mend the setup"})
    deck.run("queue", "start", "a")
    app.wait("b", state="done")
    assert set(app.attention()) == {"a is ready for review", "b is ready for review"}
    assert deck.call("unit.preview_close", target="a")["losses"] == ["new or changed ignored files: .env"]


def test_a_broken_project_file_stops_all_but_a_single_agent(deck, app):
    app.configure("[[orchestrations]\n")
    assert ".dot-agent-deck.toml:1:" in app.dispatch("a", check=False).stderr
    assert ".dot-agent-deck.toml:1:" in deck.run("dispatch", "--list-targets", check=False).stderr
    app.dispatch("a", "Tidy up", "--single")
    assert deck.prompt_with("a", "Tidy up").startswith("Tidy up (First read")
    assert "a starts without [worktree] and [checks]" in app.attention()


def test_a_dispatcher_hears_of_a_failure_and_its_text_is_never_a_slash_command(deck, app):
    boss = deck.new("boss")
    deck.run_as(boss, "dispatch", "a", "--task", "/exit")
    deck.run_as(boss, "dispatch", "b", "--task", "Later", "--after", "a")
    assert deck.prompt_with("a", "message-").startswith("My message is in")
    deck.run("queue", "cancel", "a")
    deck.prompt_with(boss, "held because a was cancelled")
    app.wait("a", on_disk=False)
    deck.run("queue", "start", "a")
    app.wait("b", held=False, reason="waits for a")


def test_the_queue_can_be_listed_cancelled_jumped_and_widened(deck, app):
    app.settings("max_running_units = 1")
    for name in "abcde":
        app.dispatch(name)
    assert "waits for a free slot" in deck.run("queue").stdout
    deck.run("queue", "cancel", "b")
    deck.run("queue", "start", "e")
    assert [unit["state"] for unit in app.units().values()] == [
        "running",
        "cancelled",
        "queued",
        "queued",
        "running",
    ]
    deck.send("a", "@@exit 0@@")
    app.wait("a", state="failed", reason="its agent exited with status 0 without reporting")
    deck.run("close", "e")
    app.wait("c", state="running")
    app.settings("max_running_units = 2")
    app.wait("d", state="running")


def test_the_queue_survives_a_reboot(deck, app):
    app.settings("max_running_units = 1")
    app.dispatch("a")
    app.dispatch("b", "@@report Done@@")
    deck.wait("a")
    deck.power_off()
    deck.start().send("a", "@@report Done@@")
    app.wait("b", state="done")


def test_new_and_the_form_start_an_agent_in_a_worktree_outside_the_cap(deck, app):
    app.settings("max_running_units = 1")
    app.dispatch("first")
    id = deck.run("new", "--worktree", "--prompt", "Hello", "--", "dad-scripted").stdout.strip()
    assert deck.prompt_with(id, "Hello") == "Hello" and deck.agent(id)["dir"] == str(app.tree("work"))
    shell = deck.call("mode.start", mode="worktree", dir=str(app.dir), name="project")
    assert (shell["dir"], shell["command"]) == (str(app.tree("work-2")), "")
    assert "worktree" not in [mode["id"] for mode in deck.call("mode.list", dir=str(deck.home))]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_directory_deleted_by_hand_is_fine(deck, app, moment):
    app.finished("a", "@@write draft text@@")
    if moment == "before":
        shutil.rmtree(app.tree("a"))
        deck.run("close", "a")
    else:
        deck.run("close", "a")
        app.wait("a", kept="untracked files: draft")
        shutil.rmtree(app.tree("a"))
        deck.run("worktree", "reclaim")
    app.wait("a", on_disk=False)
    assert "dispatch-a" not in git(app.dir, "worktree", "list") and not app.attention()


def test_discarding_asks_for_the_branch_name(deck, app):
    app.finished("a", "@@write draft text@@")
    assert "in use by" in deck.run("worktree", "remove", "a", "--discard", check=False).stderr
    deck.run("close", "a")
    app.wait("a", kept="untracked files: draft")
    assert "--discard" in deck.run("worktree", "remove", "a", check=False).stderr
    assert deck.run("worktree", "remove", "a", "--discard", input="yes\n", check=False).returncode == 1
    assert (app.tree("a") / "draft").exists()
    deck.run("worktree", "remove", "a", "--discard", input="agent/dispatch-a\n")
    app.wait("a", on_disk=False)


def test_age_only_reminds(deck, app):
    app.finished("a", "")
    deck.power_off()
    with sqlite3.connect(deck.state / "deck.db") as database:
        aged = "json_set(CAST(data AS TEXT), '$.active_at', strftime('%s') - 15.5 * 86400)"
        database.execute(f"UPDATE records SET data = {aged} WHERE kind = 'units'")
    deck.start().until(lambda: "a has not changed for 15 days" in app.attention())
    assert app.tree("a").exists()


def test_a_unit_that_stops_without_reporting_is_noticed(deck, app):
    app.settings("turn_end_notice_ms = 100")
    boss = deck.new("boss")
    deck.run_as(boss, "dispatch", "a", "--task", "@@say Which database?@@")
    deck.prompt_with(boss, "has stopped without reporting")
    assert app.attention() == {"a has stopped without reporting": "Which database?"}
    deck.send("a", "@@report Done@@")
    app.wait("a", state="done")
    assert list(app.attention()) == ["a is ready for review"]
