import json
import os
import re
import socket
import sqlite3
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from dad import paths, processes
from tests.harness import TEAM, until
from tests.real_agents import install, model  # noqa: F401

YEARLY = "0 0 1 1 *"


def add(deck, *flags, name="job", cron=YEARLY, prompt="@@say done@@", command="dad-scripted"):
    return deck.run(
        "schedule", "add", "--name", name, "--cron", cron, "--working-dir", deck.project,
        "--command", command, "--prompt", prompt, *flags,
    )  # fmt: skip


def history(deck, name="job"):
    return deck.call("schedule.history", name=name, limit=1000)


def outcomes(deck, name="job"):
    return [fire["state"] for fire in history(deck, name)]


def run_now(deck, state="finished", name="job"):
    id = deck.call("schedule.run", name=name)["id"]
    return deck.until(
        lambda: next((f for f in history(deck, name) if (f["id"], f["state"]) == (id, state)), None)
    )


def failures(deck):
    return [item for item in deck.table("attention") if item["kind"] == "schedule"]


def test_a_schedule_fires_into_a_pane_reuses_it_and_survives_a_daemon_kill(deck):
    add(deck.start(), cron="* * * * * *")
    deck.until(lambda: outcomes(deck).count("finished") >= 2)
    pid = deck.agent("job")["pid"]
    for _ in range(2):
        done = outcomes(deck).count("finished")
        deck.kill_daemon()
        deck.until(lambda: outcomes(deck).count("finished") > done)  # noqa: B023
    deck.run("schedule", "disable", "--name", "job")
    deck.until(lambda: not deck.table("fires"))
    runs = [fire for fire in history(deck) if fire["state"] != "skipped"]
    assert [agent["pid"] for agent in deck.call("agent.list")] == [pid]
    assert {fire["state"] for fire in runs} == {"finished"}
    assert deck.prompts("job") == ["@@say done@@"] * len(runs)
    assert len({fire["due_at"] for fire in runs}) == len(runs)


def test_the_commands_as_a_script_sees_them(deck):
    assert deck.run("schedule", "list").stdout == "No schedules.\n"
    added = add(deck, "--timezone", "Asia/Tokyo", cron="0 9 1 JAN *")
    assert (added.stdout, added.stderr[:11]) == ("", "note: wrote")
    listed = deck.run("schedule", "list").stdout
    assert listed.startswith('enabled   job  cron="0 9 1 JAN *"  next=')
    assert f"-01-01 09:00:00 JST  shape=config-derived  dir={deck.project}" in listed
    assert 'when="at 09:00, on day 1 of the month, in January (Asia/Tokyo)"' in listed
    assert deck.run("schedule", "run-now", "--name", "job", check=False).returncode == 1
    assert deck.start().run("schedule", "reload").stdout == "reloaded; registered: job\n"
    assert deck.run("schedule", "run-now", "--name", "job").stdout == "ran job\n"
    deck.until(lambda: outcomes(deck) == ["finished"])
    assert deck.run("schedule", "history").stdout.split()[-4:] == ["job", "run-now", "finished", "-"]
    deck.run("schedule", "update", "--name", "job", "--enabled", "false")
    refused = deck.run("schedule", "run-now", "--name", "job", check=False)
    assert 'run-now failed: no schedule named "job"' in refused.stderr
    deck.run("schedule", "remove", "--name", "job")
    assert deck.call("schedule.list")["schedules"] == []
    assert deck.agent("job")["status"] == "Idle"


def test_a_new_tab_opens_when_asked_for_or_when_the_old_one_no_longer_fits(deck):
    add(deck.start())
    first = run_now(deck)["agent"]
    deck.call("schedule.update", name="job", changes={"working_dir": "~/made/here"})
    second = run_now(deck)["agent"]
    assert deck.agent(second)["dir"] == str(deck.home / "made/here")
    deck.call("schedule.update", name="job", changes={"new_tab_per_fire": True})
    assert len({first, second, run_now(deck)["agent"]}) == 3


def test_a_directory_with_a_team_opens_it_and_the_next_run_reuses_it(deck):
    (deck.project / ".dot-agent-deck.toml").write_text(TEAM)
    add(deck.start(), prompt="@@bash dad work-done --done --task over@@")
    assert deck.json("schedule", "list")[0]["opens"] == "orchestration team (3 roles)"
    first = run_now(deck)
    deck.wait(first["agent"])
    assert run_now(deck)["run"] == first["run"]
    deck.call("schedule.update", name="job", changes={"new_tab_per_fire": True})
    run_now(deck)
    assert [run["name"] for run in deck.table("runs")] == ["team · project", "team · project · 2"]
    deck.call("schedule.update", name="job", changes={"shape": "single"})
    assert not deck.call("schedule.run", name="job")["run"]


@pytest.mark.parametrize(
    ("project", "shape", "reason"),
    [
        (TEAM, "orchestration:gone", "no orchestration 'gone'; it has: team"),
        ("[[oops", "", ".toml:1: not valid"),
    ],
    ids=["missing", "broken"],
)
def test_a_shape_that_cannot_be_met_opens_nothing_and_needs_a_person(deck, project, shape, reason):
    (deck.project / ".dot-agent-deck.toml").write_text(project)
    add(deck.start(), "--shape", shape)
    assert reason in deck.run("schedule", "run-now", "--name", "job", check=False).stderr
    assert reason in failures(deck)[0]["text"]
    assert deck.call("schedule.list")["schedules"][0]["status"] == "failed"
    assert deck.call("agent.list") == []
    deck.call("schedule.update", name="job", changes={"shape": "single"})
    run_now(deck)
    assert failures(deck) == []


def test_a_command_that_exits_fails_each_run_in_one_pane(deck):
    add(deck.start(), command="exit 7")
    for count in 1, 2:
        deck.run("schedule", "run-now", "--name", "job", check=False)
        deck.until(lambda: outcomes(deck) == ["failed"] * count)  # noqa: B023
    assert failures(deck)[0]["text"] == "`exit 7` exited with status 7 before it took the prompt"
    assert (len(deck.call("agent.list")), deck.table("messages")) == (1, [])


def test_a_turn_that_ends_in_an_error_is_a_failed_run(deck):
    add(deck.start(), prompt="@@error the model is down@@")
    assert "the model is down" in run_now(deck, "failed")["reason"]


def test_a_busy_run_is_not_piled_on_and_a_hung_one_gives_way(deck):
    add(deck.start(), prompt="@@until never@@")
    hung = run_now(deck, "running")
    for _ in range(2):
        skipped = deck.run("schedule", "run-now", "--name", "job")
    assert skipped.stdout == "skipped job: previous run still active\n"
    assert [(fire["state"], fire["count"]) for fire in history(deck)] == [("running", 1), ("skipped", 2)]
    deck.run("config", "set", "schedule_overdue_secs", "1")
    deck.call("schedule.update", name="job", changes={"prompt": "@@say done@@"})
    deck.until(lambda: deck.call("schedule.run", name="job")["state"] != "skipped")
    deck.until(lambda: outcomes(deck) == ["failed", "skipped", "finished"])
    assert history(deck)[-1]["agent"] != hung["agent"]
    assert deck.agent(hung["agent"])["status"] == "Working"


def test_a_run_waits_for_a_draft_and_for_a_pause_in_typing(deck):
    deck.env["DOT_AGENT_DECK_REUSE_DEBOUNCE_MS"] = "3000"
    add(deck.start())
    run_now(deck)
    keyboard, terminal = os.openpty()
    attach = ["tmux", "-S", deck.path(paths.tmux_socket), "attach", "-t", deck.agent("job")["tmux_pane"]]
    with subprocess.Popen(attach, env=deck.env, stdin=terminal, stdout=terminal) as client:
        deck.until(lambda: os.ttyname(terminal) in deck.tmux("list-clients"))
        typed_at = time.time()
        os.write(keyboard, b"mine")
        deck.until(lambda: "mine" in deck.screen("job"))
        fire = run_now(deck, "waiting")
        assert time.time() >= int(typed_at) + 3
        deck.until(lambda: "unsent text" in history(deck)[-1]["reason"])
        os.write(keyboard, b"\r")
        deck.until(lambda: outcomes(deck) == ["finished"] * 2)
        client.kill()
    os.close(keyboard), os.close(terminal)
    assert deck.prompts(fire["agent"])[1:] == ["mine", "@@say done@@"]


def change_stored(deck, table, **fields):
    """With the deck off, make its records say what they would after a crash or a long night."""
    deck.power_off()
    with sqlite3.connect(deck.state / "deck.db") as database:
        database.execute(
            "UPDATE records SET data = json_patch(CAST(data AS TEXT), ?), retired_at = NULL WHERE kind = ?",
            (json.dumps(fields), table),
        )
    database.close()


def test_after_downtime_only_catch_up_runs_and_only_once(deck):
    deck.start()
    far_from_now = f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"
    for name, catch_up in ("job", "false"), ("eager", "true"), ("removed", "true"):
        add(deck, "--catch-up", catch_up, "--timezone", "UTC", name=name, cron=far_from_now)
    change_stored(deck, "timetables", next_at=time.time() - 5 * 86400)
    deck.run("schedule", "remove", "--name", "removed")
    deck.start().until(lambda: outcomes(deck, "eager") == ["finished"])
    deck.kill_daemon()
    assert all(row["next_at"] > time.time() for row in deck.call("schedule.list")["schedules"])
    fires = history(deck, None)
    assert sorted((fire["schedule"], fire["cause"], fire["state"], fire["reason"][:6]) for fire in fires) == [
        ("eager", "catch-up", "finished", ""),
        ("job", "cron", "skipped", "missed"),
    ]


def test_a_run_that_was_claimed_just_before_a_crash_still_starts(deck):
    add(deck.start(), "--shape", "orchestration")
    deck.run("schedule", "run-now", "--name", "job", check=False)
    deck.call("schedule.update", name="job", changes={"shape": ""})
    change_stored(deck, "fires", state="starting", reason="")
    deck.start().until(lambda: outcomes(deck) == ["finished"])
    assert deck.prompts("job") == ["@@say done@@"]


def test_an_enabled_schedule_keeps_the_daemon_up_and_a_paused_one_does_not(deck):
    deck.env["DOT_AGENT_DECK_IDLE_SHUTDOWN_SECS"] = "1"
    add(deck, "--shape", "orchestration", cron="* * * * * *")  # It fails, so no agent keeps the daemon up.
    daemon = psutil.Process(deck.start().daemon_pid())
    log = deck.state / "daemon.log"
    until(lambda: log.read_text().count('task "job"') >= 4)
    assert processes.runs(daemon)
    deck.run("schedule", "disable", "--name", "job")
    until(lambda: not processes.runs(daemon))


def test_nothing_fires_while_the_other_programs_daemon_runs(deck, tmp_path_factory):
    runtime = tmp_path_factory.mktemp("run")
    deck.env["XDG_RUNTIME_DIR"] = str(runtime)
    deck.env["DOT_AGENT_DECK_SCHEDULES"] = str(deck.home / ".config/dot-agent-deck/schedules.toml")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(runtime / "dot-agent-deck-attach.sock"))
        other.listen(128)
        assert "dot-agent-deck's daemon is running" in add(deck.start(), cron="* * * * * *").stderr
        assert deck.until(lambda: failures(deck))[0]["title"] == "Schedules are on hold"
        assert (outcomes(deck), deck.call("agent.list")) == (["skipped"], [])
    deck.until(lambda: "finished" in outcomes(deck))
    assert failures(deck) == []


def test_an_authoring_agent_is_briefed_and_its_command_saves_the_schedule(deck):
    add(deck.start(), name="it's", prompt="old words")
    modes = [mode["label"] for mode in deck.call("mode.list", dir=str(deck.project))]
    assert {"schedule", "schedule: issues"} <= set(modes)
    briefs = {}
    for mode in "schedule", "schedule:issues", "schedule:edit:it's":
        agent = deck.call("mode.start", mode=mode, dir=str(deck.project), command="dad-scripted")
        pointer = deck.prompt_with(agent["id"], ".md")
        briefs[mode] = Path(deck.project, re.search(r"\S+\.md", pointer)[0]).read_text()
    assert "--shape" in briefs["schedule"] and "--repo" in briefs["schedule:issues"]
    assert "old words" in briefs["schedule:edit:it's"]
    command = re.search(r"^ +(.*) FLAGS-THAT-CHANGE$", briefs["schedule:edit:it's"], re.MULTILINE)[1]
    deck.send(agent["id"], f"@@bash {command} --prompt new@@")
    deck.until(lambda: deck.call("schedule.get", name="it's")["fields"]["prompt"] == "new")


def test_the_real_claude_code_takes_each_run_in_one_conversation(deck, model):  # noqa: F811
    install(deck, model, "claude")
    add(deck.start(), command="claude", prompt="%%say all quiet%%")
    first = run_now(deck)
    deck.kill_daemon()
    assert run_now(deck)["agent"] == first["agent"]
    assert [prompt.strip() for prompt in model.prompts] == ["%%say all quiet%%"] * 2
    assert (deck.agent("job")["turns"], deck.agent("job")["last_message"]) == (2, "all quiet")
