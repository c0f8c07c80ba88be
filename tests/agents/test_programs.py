"""Programs with no built-in adapter: `wrap`, `agent-event`, `get-seed` and adapters in TOML."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from dad import paths
from dad.agents import custom
from dad.agents.registry import by_kind, recognise
from dad.core.events import Box, Screen
from tests.agents.replay import play, statuses
from tests.harness import ROOT

# It behaves as Aider was seen to: a prompt, silence while it works, and questions on the cursor's row.
PROMPTER = """
import os, time
while True:
    line = input("> ")
    while not os.path.exists(line.split()[0]):
        time.sleep(0.05)
    if "ask" in line and input("Create new file? (Y)es/(N)o [Yes]: ") == "y":
        open("created", "w")
    print("error: no" if "fail" in line else "done")
"""


@pytest.fixture
def prompter(deck):
    (deck.bin / "aider").write_text(f"#!{sys.executable}\n{PROMPTER}")
    (deck.bin / "aider").chmod(0o755)


def card(deck, agent, status):
    return deck.until(lambda: (now := deck.agent(agent))["status"] == status and now)


def test_an_adapter_in_toml_adds_an_agent_to_a_running_deck(deck, prompter):
    deck.start()
    shutil.copytree(ROOT / "contrib/agents", deck.config / "agents")
    agent = deck.run("new", "--agent", "aider").stdout.strip()
    message = deck.send(agent, "go ask")
    assert card(deck, agent, "Thinking")
    deck.until(lambda: deck.agent(agent)["prompts"] == ["go ask"])
    (deck.project / "go").touch()
    assert "Create new file?" in card(deck, agent, "WaitingForInput")["detail"]
    deck.run("approve", agent)
    assert deck.call("message.wait", id=message["id"])["state"] == "confirmed"
    assert (deck.project / "created").exists()
    deck.keys(agent, "by-hand", "Enter")
    card(deck, agent, "Thinking")


def adapter_file(name, text):
    path = Path(paths.config_dir(), "agents", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def test_an_adapter_in_toml_can_name_its_agents_events():
    adapter_file(
        "mine.toml",
        '\ufeffprogram = "my-agent"\r\nscreen.prompt = "> "\r\nfields = {event = "on.name", prompt = "said"}\r\n'
        'events = {Begin = "prompt", Tool = "tool_start", Fail = "error"}',
    )
    mine = by_kind("mine")
    assert recognise("my-agent --fast") == mine
    payloads = [
        {"on": {"name": name}, "said": "hi", "error": "usage limit"}
        for name in ("Begin", "Tool", "?", "Fail")
    ]
    cards = play(event for payload in payloads for event in mine.translate(payload))
    assert (statuses(cards), cards[-1].prompts) == ("Thinking Working Blocked", ("hi",))
    assert mine.read_box(Screen(("> old", "> a draft ", "that wraps"), cursor=(4, 2), width=10)) == Box(
        "ready", "a draft\nthat wraps"
    )
    assert mine.read_box(Screen(("> old", "working"), cursor=(7, 1), width=10)).state == "busy"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('program = "x"\n[screen]\nprompt = "("', "bad.toml:3: '(' is not a regular expression"),
        ('program = "../x"\nscreen.prompt = ">"', "bad.toml:1: program must be"),
        ('program = "x"\nscreen.prompt = ">"\nlabl = "X"', "did you mean 'label'"),
        ("program = ", "bad.toml:1:"),
    ],
)
def test_a_faulty_adapter_is_explained(text, fault):
    adapter_file("bad.toml", text)
    found, [said] = custom.load()
    assert not found
    assert fault in said


def test_a_faulty_adapter_reaches_the_inbox_and_stops_nothing(deck):
    (deck.config / "agents").mkdir()
    (deck.config / "agents/bad.toml").write_text("program = 7")
    deck.new()
    assert "bad.toml:1" in deck.table("attention")[0]["text"]


def test_a_program_reports_for_itself(deck):
    agent = deck.new(command="cat", ready=False)
    deck.until(lambda: deck.agent(agent)["pid"])
    steps = {"running": "Thinking", "waiting": "WaitingForInput", "error": "Error", "finished": "Idle"}
    for type, status in steps.items():
        deck.run_as(agent, "agent-event", "--type", type)
        assert deck.agent(agent)["status"] == status
    assert "unknown type" in deck.run_as(agent, "agent-event", "--type", "x", check=False).stderr
    for command in (["agent-event", "--type", "running"], ["get-seed"]):
        assert deck.run(*command, check=False).returncode == 1


def test_a_program_takes_its_first_prompt_once(deck):
    command = "dad get-seed >first; dad get-seed >second; touch over; cat >typed"
    deck.new(command=f"sh -c {shlex.quote(command)}", prompt="it's a seed")
    deck.until((deck.project / "over").exists)
    assert [(deck.project / name).read_text() for name in ("first", "second")] == ["it's a seed\n", ""]
    assert not [each for each in deck.table("messages") if each["state"] != "confirmed"]


def test_wrap_tells_status_from_output(deck, prompter):
    (deck.project / "go").touch()
    agent = deck.new(command="dad wrap -- aider")
    deck.send(agent, "go fail")
    assert card(deck, agent, "Error")["detail"] == "error: no"
    deck.send(agent, "go well")
    card(deck, agent, "Idle")
    moves = [each["text"] for each in deck.call("journal.read") if each["kind"] == "status"]
    assert moves[-2:] == ["Error -> Thinking", "Thinking -> Idle"]


def test_wrap_passes_size_and_exit_status_through(deck):
    agent = deck.new(command="dad wrap sh -c 'stty size; exit 7'", ready=False)
    exited = card(deck, agent, "Exited")
    assert exited["exit_code"] == 7
    size = deck.tmux("display", "-p", "-t", exited["tmux_pane"], "#{pane_height} #{pane_width}")
    assert size in deck.run("read", agent, "--lines", 200).stdout
    assert deck.run("wrap", "cat", input="as it is\n").stdout == "as it is\n"
    assert deck.run("wrap", "no-such-program", check=False).returncode == 127
