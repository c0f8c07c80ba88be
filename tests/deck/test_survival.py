"""The daemon is disposable: a crash, a reboot, a full disk and a damaged database lose nothing."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys

import psutil
import pytest

from dad import processes
from dad.local.keeper import pause_after
from tests.harness import TEAM, until


class Away:
    """Kills the daemon, and keeps it away until the block ends."""

    def __init__(self, deck):
        self.deck = deck

    def __enter__(self):
        self.program = self.deck.state / "kit/bin/dad"
        self.text = self.program.read_text()
        self.program.write_text(
            self.text.replace(
                "exec", f'[ "$1" = daemon ] && while [ ! -e {self.program}.go ]; do sleep 0.02; done\nexec'
            )
        )
        self.deck.kill_daemon()

    def __exit__(self, *_):
        self.program.with_suffix(".go").touch()
        self.deck.daemon_pid()


def delegate(deck, task, role="coder"):
    deck.run_as("orchestrator", "delegate", "--to", role, "--task", task)


def test_a_killed_daemon_comes_back_by_itself_with_everything_as_it_was(deck):
    deck.up()
    delegate(deck, "@@ask make@@")
    deck.wait("coder", until="WaitingForInput")
    deck.send("coder", "held")
    deck.until(lambda: any(message["state"] == "held" for message in deck.table("messages")))
    deck.wait("orchestrator")

    def picture():
        agents = [
            (each["id"], each["pid"], each["status"], each["token_hash"]) for each in deck.table("agents")
        ]
        return agents, *map(deck.table, ("runs", "tasks", "messages", "attention"))

    before, daemons = picture(), {deck.daemon_pid()}
    for _ in range(4):
        deck.kill_daemon()
        daemons.add(deck.daemon_pid())
    assert len(daemons) == 5 and picture() == before


def test_a_daemon_that_keeps_failing_is_started_ever_more_slowly():
    assert [pause_after(failures) for failures in (0, 2, 3, 4, 5, 20)] == [0, 0, 0.5, 1, 2, 30]


def test_events_made_meanwhile_are_applied_in_order(deck):
    deck.new("api", prompt="@@until go@@@@bash true@@@@ask make@@")
    deck.wait("api", until="Working")
    pane = deck.agent("api")["tmux_pane"]
    with Away(deck):
        (deck.project / "go").touch()
        until(lambda: "Do you want" in deck.tmux("capture-pane", "-p", "-t", pane))
        assert len(list(deck.state.glob("panes/1/spool/*.event"))) == 5
    agent = deck.agent("api")
    assert (agent["status"], agent["tools"]) == (
        "WaitingForInput",
        ["Bash wait for go", "Bash true", "Bash make"],
    )


def test_a_hung_daemon_holds_up_no_agent_and_counts_nothing_twice(deck):
    deck.new("api", prompt="@@until go@@@@bash true@@@@bash touch through@@")
    deck.wait("api", until="Working")
    daemon = psutil.Process(deck.daemon_pid())
    daemon.send_signal(signal.SIGSTOP)
    (deck.project / "go").touch()
    until((deck.project / "through").exists)
    daemon.send_signal(signal.SIGCONT)
    assert deck.wait("api")[0]["tool_count"] == 3


def test_hand_offs_made_while_it_is_away_succeed_once(deck):
    deck.up()
    delegate(deck, "@@until go@@@@report finished@@")
    deck.send("orchestrator", "@@until go@@@@delegate reviewer look %%report looked%%@@")
    deck.wait("coder", "orchestrator", until="Working")
    with Away(deck):
        (deck.project / "go").touch()
        until(lambda: sum(bool({"work-done", "delegate"} & set(each)) for each in deck.command_lines()) >= 2)
    deck.prompt_with("orchestrator", "REPORT: looked")
    deck.prompt_with("orchestrator", "REPORT: finished")
    assert [task["state"] for task in deck.call("task.list")] == ["done", "done"]
    assert len(deck.prompts("orchestrator")) == 4


def test_a_deadline_outlives_the_daemon(deck):
    deck.env["DOT_AGENT_DECK_TURN_END_NOTICE_MS"] = "1500"
    deck.up()
    delegate(deck, "@@say forgot@@")
    deck.wait("coder")
    deck.kill_daemon()
    deck.prompt_with("orchestrator", "ended its turn without work-done")


def test_an_exit_while_it_is_away_is_noticed(deck):
    pid = deck.agent(deck.new("api"))["pid"]
    with Away(deck):
        os.kill(pid, signal.SIGKILL)
    assert deck.wait("api", until="Exited")[0]["exit_code"] == -9


def reboot(deck):
    deck.power_off()
    deck.start()


def kill_tmux(deck):
    before = deck.agent("1")["launch"]
    deck.tmux("kill-server")
    deck.until(lambda: deck.agent("1")["launch"] > before)


def stop_and_start(deck):
    deck.run("daemon", "stop", "--force")
    deck.start()


@pytest.mark.parametrize("disaster", [reboot, kill_tmux, stop_and_start])
def test_tabs_roles_conversations_and_open_tasks_come_back(deck, disaster):
    deck.up()
    deck.wait(deck.new("api", prompt="remember me"))
    deck.call("value.set", key="selection", value={"tab": "r1"})
    delegate(deck, "@@until go@@@@report after all@@")
    deck.wait("coder", until="Working")
    before = {agent["name"]: agent for agent in deck.call("agent.list")}
    disaster(deck)
    deck.prompt_with("coder", "The deck was restarted")
    (deck.project / "go").touch()
    deck.prompt_with("orchestrator", "REPORT: after all")
    for agent in deck.wait(*before):
        was = before[agent["name"]]
        assert (agent["id"], agent["run"], agent["role"]) == (was["id"], was["run"], was["role"])
        assert (agent["session"] == was["session"]) == bool(was["turns"])
    assert deck.prompts("api") == ["remember me"]
    assert len(deck.prompts("orchestrator")) == 2
    assert {"id": "selection", "value": {"tab": "r1"}} in deck.table("values")
    assert deck.tmux("list-windows", "-t", "=team", "-F", "#W").split() == [
        "orchestrator",
        "coder",
        "reviewer",
    ]


def test_restored_panes_take_the_restoring_clients_environment(deck):
    deck.new("api")
    deck.power_off()
    deck.run("ls", env={"KEY": "new"})
    assert psutil.Process(deck.wait("api")[0]["pid"]).environ()["KEY"] == "new"


def test_agents_that_a_shutdown_ends_first_come_back_too(deck):
    os.kill(deck.agent(deck.new("api"))["pid"], signal.SIGTERM)
    deck.wait("api", until="Exited")
    reboot(deck)
    deck.wait("api")


def test_a_conversation_that_will_not_resume_starts_afresh(deck):
    deck.wait(deck.new("api", "dad-scripted --swallow resume", prompt="hello"))
    reboot(deck)
    [item] = deck.until(lambda: deck.table("attention"))
    assert "could not resume" in item["title"] and deck.wait("api")[0]["turns"] == 0


def test_a_missing_directory_or_role_is_warned_about(deck):
    deck.up()
    (gone := deck.root / "gone").mkdir()
    deck.run("new", "--name", "homeless", "--dir", gone, "--", "dad-scripted")
    deck.power_off()
    gone.rmdir()
    (deck.project / ".dot-agent-deck.toml").write_text(TEAM.replace('"reviewer"', '"auditor"'))
    deck.start().wait("orchestrator", "coder", "reviewer")
    assert (deck.agent("reviewer")["run"], deck.agent("homeless")["status"]) == ("", "Exited")
    titles = sorted(item["title"] for item in deck.table("attention"))
    assert titles == ["homeless was not restored", "team/reviewer was restored as a plain agent"]


def test_snapshot_clear_spares_running_agents_and_restores_nothing(deck):
    deck.up()
    assert deck.run("snapshot", "clear").stdout.startswith("Cleared the local saved-session snapshot.")
    assert len(deck.json("ls")) == 3
    stop_and_start(deck)
    assert deck.json("ls") == deck.table("runs") == []
    deck.new("api")
    reboot(deck)
    deck.wait("api")


def test_a_full_disk_fails_the_sender_and_loses_nothing_accepted(deck):
    deck.new("api", prompt="@@until go@@")
    deck.wait("api", until="Working")
    deck.send("api", "accepted")
    daemon = psutil.Process(deck.daemon_pid())
    daemon.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))  # Every write now fails, even for root.
    for text in ("refused", "refused\nin a file"):
        ran = deck.run("send", "api", text, check=False)
        assert ran.returncode == 1 and "cannot" in ran.stderr and ran.stderr.count("\n") == 1
    (deck.project / "go").touch()
    until(lambda: len(list(deck.state.glob("panes/1/spool/*.event"))) == 2)
    daemon.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    deck.wait("api")
    assert deck.prompts("api") == ["@@until go@@", "accepted"]


def test_a_state_directory_that_cannot_be_written_is_one_clear_line(deck):
    (deck.root / "file").touch()
    ran = deck.run("new", env={"DOT_AGENT_DECK_STATE_DIR": str(deck.root / "file/state")}, check=False)
    assert ran.returncode == 1 and "cannot write to" in ran.stderr and ran.stderr.count("\n") == 1


def test_a_damaged_database_is_set_aside_and_live_panes_are_taken_back(deck):
    deck.up()
    deck.new("api")
    before = [(agent["id"], agent["name"], agent["pid"], agent["run"]) for agent in deck.call("agent.list")]
    with Away(deck):
        for file in deck.state.glob("deck.db-*"):
            file.unlink()
        (deck.state / "deck.db").write_bytes(b"rubbish" * 1000)
    deck.wait("orchestrator", "coder", "api")
    assert [
        (agent["id"], agent["name"], agent["pid"], agent["run"]) for agent in deck.call("agent.list")
    ] == before
    assert [file.read_bytes() for file in deck.state.glob("deck.db.damaged-*[0-9]")] == [b"rubbish" * 1000]
    assert "damaged" in deck.table("attention")[0]["title"]
    delegate(deck, "@@report still works@@")
    deck.prompt_with("orchestrator", "still works")
    assert deck.new() == "5"


def test_a_database_from_a_newer_dad_is_left_alone(deck):
    deck.start().run("daemon", "stop")
    with sqlite3.connect(deck.state / "deck.db") as database:
        database.execute("PRAGMA user_version = 999")
    database.close()
    assert "written by a newer dad" in deck.run("ls", check=False).stderr


def test_a_sleep_or_a_change_of_time_fires_no_report(deck):
    # The daemon's wall clock jumps by as much as this file says, and its monotonic clock does not.
    (shift := deck.root / "shift").write_text("0")
    clock = (
        f"import time; real = time.time; time.time = lambda: real() + float(open({str(shift)!r}).read() or 0)"
    )
    serve = f"{clock}; from dad.cli.main import main; main()"
    daemon = subprocess.Popen([sys.executable, "-c", serve, "daemon", "serve"], env=deck.env)
    deck.daemon_pid()
    deck.up()
    delegate(deck, "@@until go@@")
    delegate(deck, "@@say forgot@@", "reviewer")
    deck.wait("reviewer")
    (deck.root / "later").write_text(str(8 * 86400))
    (deck.root / "later").replace(shift)
    deck.until(lambda: any(entry["kind"] == "clock" for entry in deck.call("journal.read")))
    deck.run("send", "orchestrator", "awake?", "--wait")
    assert deck.prompts("orchestrator")[1:] == ["awake?"]
    assert [task["state"] for task in deck.call("task.list")] == ["working", "working"]
    daemon.kill()
    daemon.wait()


def test_the_time_out_report_is_sent_when_its_stored_deadline_has_passed(deck):
    deck.up(f"worker_response_timeout_minutes = 1\n{TEAM}")
    delegate(deck, "@@until never@@")
    deck.wait("coder", until="Working")
    with Away(deck):
        with sqlite3.connect(deck.state / "deck.db") as database:
            aged = "json_set(CAST(data AS TEXT), '$.delivered_at', unixepoch() - 61)"
            database.execute(f"UPDATE records SET data = {aged} WHERE kind = 'tasks'")
        database.close()
    assert "last active" in deck.prompt_with(
        "orchestrator", "A delegated worker has not responded with work-done"
    )


def test_a_worker_that_has_no_pane_is_started_for_its_next_task(deck):
    deck.up()
    deck.power_off()
    deck.project.rename(deck.root / "unmounted")
    deck.run("ls", cwd=deck.root)
    (deck.root / "unmounted").rename(deck.project)
    deck.run("restart", "orchestrator", "--resume")
    deck.wait("orchestrator")
    delegate(deck, "@@report back again@@")
    deck.prompt_with("orchestrator", "back again")


def test_a_prompt_in_the_command_is_not_given_to_the_resumed_conversation(deck):
    deck.wait(deck.new("api", """dad-scripted -- "$(echo delete the old branches)\""""))
    deck.prompt_with("api", "delete")
    reboot(deck)
    deck.run("send", "api", "next", "--wait")
    assert deck.prompts("api") == ["delete the old branches", "next"]


def test_an_agent_started_by_hand_comes_back_with_its_conversation(deck):
    deck.keys(deck.new("shell", "", ready=False), "dad-scripted", "Enter")
    deck.wait("shell")
    deck.run("send", "shell", "hello", "--wait")
    session = deck.agent("shell")["session"]
    reboot(deck)
    assert deck.wait("shell")[0]["session"] == session


def test_what_survives_a_killed_tmux_server_is_ended(deck):
    deck.wait(deck.new("api", prompt="@@bash nohup sleep 1000 >/dev/null 2>&1 & echo $! >stray@@"))
    stray = psutil.Process(int((deck.project / "stray").read_text()))
    kill_tmux(deck)
    until(lambda: not processes.runs(stray))


def test_a_worker_with_other_mail_is_still_told_to_finish_its_task(deck):
    deck.up()
    delegate(deck, "@@until go@@@@report finished@@", "reviewer")
    deck.wait("reviewer", until="Working")
    deck.send("reviewer", "by the way")
    reboot(deck)
    (deck.project / "go").touch()
    deck.prompt_with("orchestrator", "REPORT: finished")


def test_damage_that_is_met_while_running_sets_the_database_aside_too(deck):
    deck.new("api")
    with Away(deck):
        with sqlite3.connect(deck.state / "deck.db") as database:
            database.execute("INSERT INTO texts VALUES ('ballast', unixepoch(), zeroblob(40000000))")
            [page] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'answers'").fetchone()
        database.close()
        with open(deck.state / "deck.db", "r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"rubbish!" * 512)
    assert deck.run("send", "api", "hello", check=False).returncode == 1
    until(lambda: list(deck.state.glob("deck.db.damaged-*")))
    deck.run("send", "api", "again", "--wait")
    assert deck.prompts("api") == ["again"]
