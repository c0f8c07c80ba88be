"""What people and scripts that come from dot-agent-deck rely on."""

import asyncio
import os
import socket

import pytest

from dad import wire
from dad.client import Client
from dad.errors import DadError


@pytest.mark.parametrize(
    "connect",
    [lambda path: wire.send(path, b"secret\n", timeout=5), lambda path: asyncio.run(Client.connect(path))],
    ids=["blocking", "asyncio"],
)
def test_nothing_is_sent_to_a_listener_of_another_user(tmp_path, monkeypatch, connect):
    monkeypatch.chdir(tmp_path)
    theirs = os.getuid()
    monkeypatch.setattr(os, "getuid", lambda: theirs + 1)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("taken.sock")
        listener.listen()
        with pytest.raises(DadError, match=f"listening there runs as uid {theirs};"):
            connect("taken.sock")
        with listener.accept()[0] as connection:
            assert connection.recv(100) == b""


def test_ack_exits_0_whatever_it_is_given(deck):
    assert deck.run("ack", "[delivery", "d-1]", "--task", "x", check=False).returncode == 0


def test_relative_paths_in_variables_start_where_the_command_ran(deck):
    (deck.project / "flags.toml").write_text("[features]\nexperimental = true\n")
    deck.env |= {"DOT_AGENT_DECK_LOG": "debug.log", "DOT_AGENT_DECK_FEATURES_CONFIG": "flags.toml"}
    deck.start()
    assert "is starting" in (deck.project / "debug.log").read_text()
    deck.until(lambda: any(v["id"] == "settings" and v["value"]["entry_lock"] for v in deck.table("values")))


def test_a_log_that_cannot_be_opened_is_reported_and_stop_counts_the_agents(deck):
    deck.env["DOT_AGENT_DECK_LOG"] = "absent/debug.log"
    deck.new("api", ready=False)
    assert f"failed to open log file {deck.project}/absent/debug.log" in deck.log()
    refused = deck.run("daemon", "stop", check=False)
    assert "daemon has 1 managed agent(s) running; pass --force to terminate them" in refused.stderr
