import os
import re
import sqlite3
import subprocess

import pytest

from tests.harness import TEAM


def delegate(deck, *arguments, by="orchestrator", **options):
    return deck.run_as(by, "delegate", *arguments, **options)


def states(deck):
    return [(task["role"], task["state"]) for task in deck.call("task.list")]


def given(deck, role, task="work", *more):
    """Delegate, and wait until the worker has taken the task and ended its turn."""
    delegate(deck, "--to", role, "--task", task, *more)
    deck.wait(role)
    return deck.call("task.list")[-1]["id"]


def file_in(deck, prompt):
    return (deck.project / re.search(r"Read (\S+\.md)", prompt)[1]).read_text()


def test_a_task_and_its_report_travel_through_the_documented_files(deck):
    subprocess.run(["git", "init", "-q"], cwd=deck.project, env=deck.env, check=True)
    deck.up(TEAM.replace('"Writes code"', '"Writes code"\nprompt_template = "Test first."'))
    context = file_in(deck, deck.prompts("orchestrator")[0])
    assert "- `coder`: Writes code" in context and "delegate --to ROLE" in context
    assert delegate(deck, "--to", "coder", "--task-file", "-", input="Do `$it` {now}\n").stderr == ""
    pointer = deck.prompt_with("coder", "Read")
    assert re.fullmatch(
        r"Read \.dot-agent-deck/worker-task-coder\.md for your task\. \[delivery d-\w{8}\]", pointer
    )
    assert file_in(deck, pointer).startswith("Test first.\n\n## Task\n\nDo `$it` {now}\n")
    deck.run_as("coder", "work-done", "--task", "# Done\n\nAll of it.")
    report = deck.prompt_with("orchestrator", "has completed")
    assert "work-done-coder.md" in report and file_in(deck, report) == "# Done\n\nAll of it."
    [task] = deck.json("tasks")
    assert (task["state"], task["task"], task["report"]) == (
        "done",
        "Do `$it` {now}\n",
        "# Done\n\nAll of it.",
    )
    assert task["created_at"] <= task["delivered_at"] <= task["ended_at"]
    status = subprocess.run(
        ["git", "status", "-s"], cwd=deck.project, env=deck.env, capture_output=True, text=True
    )
    assert status.stdout == "?? .dot-agent-deck.toml\n"


def test_clear_decides_whether_a_worker_keeps_its_conversation(deck):
    deck.up()
    for number in range(2):
        delegate(deck, "--to", "coder", "--to", "reviewer", "--task", f"@@report round {number}@@")
        deck.until(lambda: {state for _, state in states(deck)} == {"done"})
    sessions = {role: {row["session"] for row in deck.transcript(role)} for role in ("coder", "reviewer")}
    assert (len(sessions["coder"]), len(sessions["reviewer"])) == (2, 1)


def test_a_fresh_start_waits_for_a_draft_in_the_workers_box(deck):
    deck.up()
    given(deck, "coder", "@@report one@@")
    deck.keys("coder", "my note")
    deck.until(lambda: "my note" in deck.screen("coder"))
    delegate(deck, "--to", "coder", "--task", "@@report two@@")
    deck.until(lambda: any("unsent" in each["reason"] for each in deck.table("messages")))
    deck.keys("coder", "C-u")
    deck.prompt_with("orchestrator", "REPORT: two")


def test_the_exit_status_table(deck):
    deck.up()
    plain = deck.new("plain")
    given(deck, "coder")
    for by, roles, status, words in [
        ("orchestrator", ["coder"], 1, "was NOT sent: every worker it reached still owes a work-done"),
        ("orchestrator", ["Coder"], 1, "Error: delegate from pane 1 reached no worker for role(s): Coder"),
        ("orchestrator", ["orchestrator"], 1, "reached no worker for role(s): orchestrator"),
        (
            "coder",
            ["reviewer"],
            1,
            "is the `coder` role, not this orchestration's orchestrator, so it may not delegate.",
        ),
        (plain, ["reviewer"], 1, "the daemon holds no orchestration role for pane 4"),
        ("orchestrator", ["coder", "reviewer", "nobody"], 0, "Warning: delegate from pane 1 missed nobody"),
    ]:
        ran = delegate(deck, *(f"--to={role}" for role in roles), "--task", "x", by=by, check=False)
        assert (ran.returncode, words in ran.stderr) == (status, True), ran.stderr
    assert [role for role, _ in states(deck)] == ["coder", "reviewer"]


@pytest.mark.parametrize(
    "command", ["delegate --to a --task b", "work-done --task b", "pane restart a", "pane spawn a"]
)
def test_hand_off_commands_need_a_pane(deck, command):
    ran = deck.run(*command.split(), check=False)
    assert (ran.returncode, ran.stderr) == (
        1,
        "Error: DOT_AGENT_DECK_PANE_ID environment variable not set.\n",
    )


def test_a_token_proves_the_pane(deck):
    deck.up()
    own, other = deck.pane_env("coder"), deck.pane_env("reviewer")["DOT_AGENT_DECK_PANE_CAPABILITY"]
    for token, code in (
        ("", "missing_token"),
        ("beef", "unknown_token"),
        (other, "token_names_another_pane"),
    ):
        env = own | {"DOT_AGENT_DECK_PANE_CAPABILITY": token}
        ran = deck.run("work-done", "--task", "forged", env=env, check=False)
        assert ran.returncode == 1 and ran.stderr.startswith("Error: the daemon did not accept this")
        assert ran.stderr.endswith(f"[{code}]\n")
        assert deck.run("ack", "d-1", env=env).returncode == 0
    deck.run("restart", "coder", "--force")
    assert "unknown_token" in deck.run("work-done", "--task", "stale", env=own, check=False).stderr
    assert deck.run("ack", "d-1").returncode == 0


def test_supersede_restarts_a_clear_worker_even_mid_turn(deck):
    deck.up()
    delegate(deck, "--to", "coder", "--task", "@@until never@@")
    deck.wait("coder", until="Working")
    assert (
        "superseded task" in delegate(deck, "--to", "coder", "--supersede", "--task", "@@report new@@").stdout
    )
    deck.prompt_with("orchestrator", "REPORT: new")
    assert states(deck) == [("coder", "dropped"), ("coder", "done")]


def test_a_report_is_credited_to_the_task_that_was_really_given(deck):
    deck.up()
    delegate(deck, "--to", "reviewer", "--task", "@@until go@@@@report about the first@@")
    deck.wait("reviewer", until="Working")
    delegate(deck, "--to", "reviewer", "--supersede", "--task", "@@report about the second@@")
    (deck.project / "go").touch()
    deck.prompt_with("orchestrator", "about the second")
    assert [task["report"] for task in deck.json("tasks")] == ["about the first", "about the second"]


def test_a_report_may_name_its_task(deck):
    deck.up()
    first = given(deck, "reviewer")
    given(deck, "reviewer", "more", "--supersede")
    deck.run_as("reviewer", "work-done", "--delivery", first, "--task", "late")
    assert states(deck) == [("reviewer", "done"), ("reviewer", "working")]


def test_an_unsolicited_report_is_labelled_and_replaces_no_file(deck):
    deck.up()
    given(deck, "coder", "@@report the real one@@")
    deck.run_as("coder", "work-done", "--task", "one more thing")
    assert file_in(deck, deck.prompt_with("orchestrator", "unsolicited")) == "one more thing"
    assert (deck.project / ".dot-agent-deck/work-done-coder.md").read_text() == "the real one"


def test_a_report_that_is_still_unread_is_not_overwritten(deck):
    deck.up()
    deck.send("orchestrator", "@@until go@@")
    for number in range(2):
        given(deck, "reviewer", f"@@report report {number}@@")
    (deck.project / "go").touch()
    deck.wait("orchestrator")
    assert [file_in(deck, prompt) for prompt in deck.prompts("orchestrator")[-2:]] == ["report 0", "report 1"]


def test_a_file_that_dad_did_not_write_is_left_alone(deck):
    deck.up()
    given(deck, "coder", "@@write .dot-agent-deck/work-done-coder.md my own notes@@@@report summary@@")
    report = deck.prompt_with("orchestrator", "left alone")
    assert file_in(deck, report) == "summary"
    assert (deck.project / ".dot-agent-deck/work-done-coder.md").read_text() == "my own notes"


def test_no_link_in_the_hand_off_folder_is_followed(deck):
    deck.up()
    (victim := deck.root / "victim").write_text("untouched")
    (deck.project / ".dot-agent-deck/worker-task-coder.md").symlink_to(victim)
    given(deck, "coder", "the task")
    assert victim.read_text() == "untouched" and "the task" in file_in(deck, deck.prompts("coder")[0])
    (deck.project / ".dot-agent-deck").rename(deck.root / "moved")
    (deck.project / ".dot-agent-deck").symlink_to(deck.root / "moved")
    for ran in (delegate(deck, "--to", "reviewer", "--task", "x", check=False), deck.run("up", check=False)):
        assert ran.returncode == 1 and "is a symlink" in ran.stderr


def test_retention_removes_only_dads_own_old_files(deck):
    (folder := deck.project / ".dot-agent-deck").mkdir()
    folder.chmod(0o777)
    deck.up()
    assert not folder.stat().st_mode & 0o022
    given(deck, "coder", "@@report old@@")
    deck.wait("orchestrator")
    deck.run("close", "team")
    deck.run("daemon", "stop")
    (folder / "notes.md").write_text("mine")
    os.utime(folder / "notes.md", (0, 0))
    (folder / "worker-task-coder.md").write_text("edited by hand")
    with sqlite3.connect(deck.state / "deck.db") as database:
        database.execute(
            "UPDATE records SET data = json_set(CAST(data AS TEXT), '$.at', 0) WHERE kind = 'files'"
        )
    database.close()
    deck.up()
    deck.until(lambda: not (folder / "work-done-coder.md").exists())
    assert len(list(folder.glob("orchestrator-context-*.md"))) == 1
    assert [(folder / name).read_text() for name in ("notes.md", "worker-task-coder.md")] == [
        "mine",
        "edited by hand",
    ]


def test_two_runs_in_one_directory_share_nothing(deck):
    for run in (deck.up(), deck.up()):
        delegate(
            deck, "--to", "coder", "--task", f"@@until go@@@@report from {run}.@@", by=f"{run}/orchestrator"
        )
    (deck.project / "go").touch()
    for run in ("team", "team-2"):
        assert file_in(deck, deck.prompt_with(f"{run}/orchestrator", "has completed")) == f"from {run}."
        assert len(deck.prompts(f"{run}/orchestrator")) == 2


def test_a_role_edit_applies_to_the_next_task(deck):
    deck.up()
    edited = TEAM.replace(
        '"dad-scripted"\ndescription = "Writes',
        '"touch edited; dad-scripted"\nprompt_template = "New rule."\ndescription = "Writes',
    )
    (deck.project / ".dot-agent-deck.toml").write_text(edited)
    given(deck, "coder")
    assert (deck.project / "edited").exists() and file_in(deck, deck.prompts("coder")[0]).startswith(
        "New rule."
    )


def test_pane_restart_and_spawn(deck):
    deck.up()
    given(deck, "reviewer")

    def pane(*arguments):
        return deck.run_as("orchestrator", "pane", *arguments, check=False).stderr

    assert "has not crashed; pass --force to restart a healthy pane" in pane("restart", "reviewer")
    assert pane("restart", "reviewer", "--force") == ""
    assert states(deck) == [("reviewer", "dropped")]
    assert "is already running in this orchestration" in pane("spawn", "coder")
    assert "already running" in pane("spawn", "orchestrator")
    (deck.project / ".dot-agent-deck.toml").write_text(
        f'{TEAM}[[orchestrations.roles]]\nname = "docs"\ncommand = "dad-scripted"\n'
    )
    assert "pane spawn" in delegate(deck, "--to", "docs", "--task", "x", check=False).stderr
    deck.run("close", "coder")
    assert pane("spawn", "docs") == pane("spawn", "coder") == ""
    delegate(deck, "--to", "docs", "--to", "coder", "--task", "@@report here@@")
    deck.until(lambda: states(deck)[1:] == [("docs", "done"), ("coder", "done")])


def test_a_report_for_an_absent_orchestrator_is_kept_for_that_role_alone(deck):
    deck.up()
    given(deck, "coder")
    deck.run("close", "orchestrator")
    deck.run_as("coder", "work-done", "--task", "kept for you")
    deck.until(lambda: any(item["kind"] == "held" for item in deck.table("attention")))
    stranger = deck.up()
    deck.run("restart", "team/orchestrator")
    deck.prompt_with("team/orchestrator", "kept for you")
    assert "You are the orchestrator" in deck.prompts("team/orchestrator")[0]
    assert len(deck.prompts(f"{stranger}/orchestrator")) == 1
    deck.until(lambda: not deck.table("attention"))


def test_a_new_orchestrator_is_not_blocked_by_the_old_ones_tasks(deck):
    deck.up()
    old = given(deck, "reviewer")
    deck.run("restart", "orchestrator", "--force")
    assert old in deck.prompt_with("orchestrator", "taking over")
    assert old in delegate(deck, "--to", "reviewer", "--task", "anew").stdout


def test_after_compaction_an_orchestrator_hears_its_role_and_open_tasks(deck):
    deck.up()
    task = given(deck, "coder")
    deck.run("send", "orchestrator", "@@compact@@", "--wait")
    [heard] = (row["message"]["content"] for row in deck.transcript("orchestrator", "context"))
    assert "orchestrator-context-" in heard and task in heard


def test_done_puts_the_outcome_in_the_inbox(deck):
    deck.up(TEAM, "--prompt", "@@bash dad work-done --done --task shipped@@")
    assert [(item["title"], item["text"]) for item in deck.table("attention")] == [
        ("team has finished", "shipped")
    ]
    assert deck.table("runs")[0]["done_at"]


def test_a_task_may_be_a_mebibyte_and_no_more(deck):
    deck.up()
    delegate(deck, "--to", "coder", "--task-file", "-", input="\x01" * 2**20)
    assert "\x01" * 2**20 in file_in(deck, deck.prompt_with("coder", "Read"))
    for source, words in (("-", "1 MiB"), ("/dev/zero", "not a regular file")):
        assert (
            words
            in delegate(
                deck, "--to", "reviewer", "--task-file", source, input="x" * 2**21, check=False
            ).stderr
        )


def test_a_busy_workers_last_events_do_not_haunt_its_successor(deck):
    deck.up()
    for _ in range(6):
        delegate(deck, "--supersede", "--to", "coder", "--task", "@@read x@@" * 3000)
        deck.until(lambda: states(deck)[-1] == ("coder", "working"))


def test_supersede_spares_a_draft(deck):
    deck.up()
    given(deck, "coder", "@@say Which one?@@")
    deck.keys("coder", "my long answer")
    deck.until(lambda: "my long answer" in deck.screen("coder"))
    delegate(deck, "--supersede", "--to", "coder", "--task", "The second.")
    deck.until(lambda: any("unsent" in each["reason"] for each in deck.table("messages")))
    assert "my long answer" in deck.screen("coder")


def test_the_outcome_stays_in_the_inbox_until_a_person_speaks(deck):
    deck.up()
    deck.run_as("orchestrator", "work-done", "--done", "--task", "The outcome")
    deck.run_as("reviewer", "work-done", "--task", "late")
    deck.wait("orchestrator")
    assert deck.table("attention")
    deck.run("send", "orchestrator", "Thanks", "--wait")
    assert not deck.table("attention")
