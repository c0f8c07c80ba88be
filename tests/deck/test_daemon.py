import json
import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from dad import paths, processes, wire
from dad.errors import DadError
from tests.harness import DAD, Deck, until


def exchange(path, data):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(data)
        return json.loads(connection.makefile().readline())


def test_status_starts_no_daemon(deck):
    ran = deck.run("daemon", "status", check=False)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert ran.stderr.startswith("daemon status: unavailable (")
    assert deck.run("daemon", "endpoint", check=False).returncode == 1
    assert deck.run("daemon", "stop").stdout == "no daemon running\n"
    assert json.loads(deck.run("daemon", "hello").stdout)["ok"]
    assert deck.json("ls") == []
    assert not deck.own_processes()


def test_racing_starts_give_one_daemon_and_lose_no_agent(deck):
    with ThreadPoolExecutor(6) as pool:
        ids = list(pool.map(lambda n: deck.new(f"a{n}", ready=False), range(6)))
    assert sorted(ids) == list("123456")
    assert sum("serve" in each for each in deck.command_lines()) == 1
    assert deck.log().count("is starting") == 1


def test_status_has_the_documented_shape(deck):
    assert deck.start().run("daemon", "status").stdout == "no managed agents\n"
    deck.up()
    deck.send("coder", "@@until never@@")
    deck.wait("coder", until="Working")
    table = [line.split("\t") for line in deck.run("daemon", "status").stdout.splitlines()]
    assert table[0] == ["PANE", "AGENT", "ROLE", "STATUS", "TOOL", "LABEL", "CWD"]
    assert table[1] == [
        "1",
        "1",
        "orchestrator (orchestrator)",
        "Idle",
        "-",
        "orchestrator",
        str(deck.project),
    ]
    status = deck.json("daemon", "status")
    coder = status["agents"][1]
    assert (status["schema_version"], status["daemon_pid"]) == (2, deck.daemon_pid())
    assert (coder["status"], coder["active_tool"]) == ("Working", {"name": "Bash"})
    assert deck.tmux("display", "-p", "-t", coder["tmux_pane"], "#{pane_pid}") == str(coder["pid"])
    assert deck.run("daemon", "endpoint").stdout.strip() == deck.socket


def test_stop_refuses_while_agents_run_and_force_ends_everything(deck):
    deck.new("api")
    refused = deck.run("daemon", "stop", check=False)
    assert refused.returncode == 1 and "1 (api)" in refused.stderr
    deck.run("daemon", "stop", "--force")
    until(lambda: not any(map(processes.runs, deck.own_processes())))
    assert [agent["name"] for agent in deck.json("ls")] == ["api"]


def test_an_idle_daemon_leaves_but_one_with_an_agent_stays(deck):
    deck.env["DOT_AGENT_DECK_IDLE_SHUTDOWN_SECS"] = "1"
    deck.new("api")
    pid = deck.daemon_pid()
    assert deck.run("wait", "api", "--until", "Error", "--timeout", "2.5", check=False).returncode == 124
    assert deck.daemon_pid() == pid
    deck.run("close", "api")
    until(lambda: not any(map(processes.runs, deck.own_processes())))


def test_restart_stops_no_agent(deck):
    agent, before = deck.agent(deck.new("api")), deck.daemon_pid()
    deck.run("daemon", "restart")
    assert deck.daemon_pid() != before
    deck.run("send", "api", "still there?", "--wait")
    assert deck.agent("api")["pid"] == agent["pid"]


def test_only_a_later_build_replaces_the_daemon(deck):
    agent, before = deck.agent(deck.new("api")), deck.daemon_pid()

    def client_installed(seconds_later, *arguments, env=None):
        # The daemon that it starts is of the real build, so the pretence lasts for one request.
        code = (
            "from dad import wire; from dad.cli.main import main; encode = wire.encode\n"
            "def once(*call, **more):\n"
            f"    return encode(*call, **{{key: value + {seconds_later} for key, value in more.items()}})\n"
            "from dad.local import startup; restart = startup.restart_daemon\n"
            "def restarted(): wire.encode = encode; restart()\n"
            "wire.encode, startup.restart_daemon = once, restarted; main()"
        )
        subprocess.run(
            [sys.executable, "-c", code, *arguments], env=deck.env | (env or {}), check=True, timeout=60
        )

    client_installed(-100, "ls")
    client_installed(100, "daemon", "status")
    client_installed(100, "work-done", "--task", "done", env=deck.pane_env("api"))
    assert deck.daemon_pid() == before
    client_installed(100, "ls")
    assert deck.daemon_pid() != before
    assert deck.agent("api")["pid"] == agent["pid"]


def test_sockets_are_the_owners_alone_and_the_hook_socket_offers_little(deck):
    deck.new("api")
    hook = deck.path(paths.hook_socket)
    assert {stat.S_IMODE(os.stat(path).st_mode) for path in (hook, deck.socket)} == {0o600}
    assert os.listdir(os.path.dirname(hook)) == ["hook.sock"]
    for method in ("agent.list", "subscribe", "message.send", "daemon.stop"):
        assert exchange(hook, wire.encode(method, {}))["error"]["code"] == "unknown_method"


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"not json\n", "invalid"),
        (b"[1]\n", "invalid"),
        (b'{"method": "agent.get", "params": 3}\n', "invalid"),
        (b'{"method": "agent.get", "params": {"agent": 3}}\n', "invalid"),
        (b'{"method": "agent.get", "params": {"agent": "\\ud83d \xff"}}\n', "not_found"),
    ],
)
def test_a_bad_request_gets_a_named_error(deck, line, code):
    assert exchange(deck.start().socket, line)["error"]["code"] == code


def test_a_line_over_the_cap_is_refused(deck):
    with pytest.raises(DadError, match="over the limit"):
        deck.start().call("agent.get", agent="x" * wire.LONGEST_LINE)
    assert deck.call("agent.list") == []


def test_a_repeated_request_is_carried_out_once_even_by_the_next_daemon(deck):
    deck.new("api")
    request = wire.encode("message.send", {"agent": "api", "text": "once"})
    first = wire.send(deck.socket, request)
    deck.kill_daemon()
    assert wire.send(deck.socket, request, retry=60)["id"] == first["id"]
    deck.wait("api")
    assert deck.prompts("api") == ["once"]


def test_a_client_that_stops_reading_is_dropped_and_stalls_nobody(deck):
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.connect(deck.start().socket)
        deaf.sendall(wire.encode("subscribe", {}))
        for number in range(20):
            deck.call("value.set", key="big", value=f"{number}" * (2 << 20))
        deaf.settimeout(60)
        while deaf.recv(1 << 20):
            pass
    assert deck.call("agent.list") == []


def test_status_gives_up_on_a_daemon_that_hangs(deck):
    daemon = psutil.Process(deck.start().daemon_pid())
    daemon.send_signal(signal.SIGSTOP)
    assert (
        deck.run("daemon", "status", check=False).stderr
        == "daemon status: unavailable (no response within 3s)\n"
    )


def test_a_home_with_a_long_and_awkward_path_works(tmp_path):
    deck = Deck(tmp_path / "it's a $long #(path); 日本" / ("x" * 120))
    try:
        deck.up()
        deck.send("orchestrator", "@@delegate coder go %%report fine%%@@")
        deck.prompt_with("orchestrator", "REPORT: fine")
        assert (deck.state / "run/tmux.sock").is_socket()
    finally:
        deck.close()


@pytest.mark.parametrize(
    ("script", "complaint"), [(None, "no tmux on PATH"), ("echo tmux 3.2a", "this is tmux 3.2a")]
)
def test_a_missing_or_old_tmux_is_one_clear_line(deck, script, complaint):
    deck.env["PATH"] = str(deck.bin)
    if script:
        (deck.bin / "tmux").write_text(f"#!/bin/sh\n{script}\n")
        (deck.bin / "tmux").chmod(0o755)
    ran = deck.run("new", check=False)
    assert ran.returncode == 1 and complaint in ran.stderr and ran.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "command", ["daemon status", "send a b", "delegate --to a --task b", "ack d-1", "hook", "ls"]
)
def test_frequent_commands_import_nothing_heavy(deck, command):
    loaded = deck.start().run(*command.split(), check=False, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " click\n" in loaded
    assert not [
        name for name in ("pydantic", "textual", "asyncio", "libtmux", "psutil") if f" {name}\n" in loaded
    ]


def test_the_journal_can_be_followed_from_a_sequence_number(deck):
    deck.run("send", deck.new("api"), "hello", "--wait")
    entries = [json.loads(line) for line in deck.run("events", "--json").stdout.splitlines()]
    assert {"new", "prompt", "turn_end"} <= {entry["kind"] for entry in entries}
    later = deck.run("events", "--json", "--after", entries[2]["seq"]).stdout.splitlines()
    assert json.loads(later[0]) == entries[3]


def test_stop_ends_a_wait_instead_of_being_undone_by_it(deck):
    deck.new("api")
    with socket.socket(socket.AF_UNIX) as waiting:
        waiting.connect(deck.socket)
        waiting.sendall(wire.encode("agent.wait", {"agents": ["api"], "until": "Error"}))
        deck.run("daemon", "stop", "--force")
        assert json.loads(waiting.makefile().readline())["error"]["code"] == "stopped"


def test_a_client_with_no_stdin_starts_one_daemon(deck):
    subprocess.run(["sh", "-c", '"$0" new -- dad-scripted <&-', DAD], env=deck.env, check=True, timeout=60)
    deck.run("daemon", "stop", "--force")
    deck.run("send", "1", "--file", "-", "--wait", input="hello")
    assert deck.log().count("is starting") == 2
