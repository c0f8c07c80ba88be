"""The same scenarios against each real agent CLI. `just conformance` runs all and writes the support table."""

import subprocess
import time

import pytest

from dad import paths
from tests.model_api import TOKENS_IN, TOKENS_OUT
from tests.real_agents import SETUPS, install

slow = pytest.mark.slow


@pytest.fixture(params=SETUPS)
def kind(request, deck, model):
    subprocess.run(["git", "init", "-q", deck.project], env=deck.env, check=True)
    install(deck, model, request.param)
    return request.param


@pytest.fixture
def agent(deck, kind):
    return deck.new("it", kind)


def card(deck, agent, **wanted):
    return deck.until(lambda: (now := deck.agent(agent)).items() >= wanted.items() and now)


def turn(deck, agent, prompt):
    message = deck.send(agent, prompt)
    deck.until(lambda: message["id"] not in [each["id"] for each in deck.table("messages")])


def asking(deck, agent, command):
    deck.send(agent, f"%%risky {command}%%")
    asked = card(deck, agent, status="WaitingForInput", approvable=True)
    deck.until(lambda: deck.call("agent.why", agent=agent)["box"]["state"] == "dialog")
    return asked


def test_turn(deck, kind, model):
    agent = deck.new("it", kind, prompt="%%hold first%%")
    deck.until(lambda: model.prompts)
    card(deck, agent, status="Thinking")
    model.release("first")
    card(deck, agent, status="Idle", last_message="done.")
    long = "%%say Héllo, 世界%% " + "and so on " * 60 + "$HOME"
    turn(deck, agent, long)
    assert deck.run("read", agent, "--last-message").stdout == "Héllo, 世界\n"
    assert [prompt.strip() for prompt in model.prompts] == ["%%hold first%%", long]
    assert card(deck, agent, turns=2)["limits"] == ""


def test_approve(deck, agent):
    command = "touch approved; until test -e finish; do sleep 0.1; done"
    assert asking(deck, agent, command)["status"] == "WaitingForInput"
    deck.run("approve", agent)
    deck.until((deck.project / "approved").exists)
    assert "touch approved" in card(deck, agent, status="Working")["detail"]
    (deck.project / "finish").touch()
    card(deck, agent, status="Idle", tool_count=1)


def test_delegation(deck, kind, model):
    model.on("worker-task", f"%%bash {deck.path(paths.program)} work-done --task 'All\nof it'%%")
    deck.up(
        f"""
        [[orchestrations]]
        name = "team"
        roles = [
            {{name = "lead", command = "dad-scripted", start = true}},
            {{name = "coder", command = "{kind}"}},
        ]
        """
    )
    deck.run_as("lead", "delegate", "--to", "coder", "--task", "Do it")
    deck.prompt_with("lead", "coder")
    deck.until(lambda: any("All\nof it" in path.read_text() for path in deck.project.glob(".*/work-done*")))
    deck.wait("coder")
    assert sum("worker-task" in prompt for prompt in model.prompts) == 1


@slow
def test_tool(deck, agent):
    """A permission that is granted in the pane has no event, and its tool may run for minutes."""
    asking(deck, agent, "touch begun; until test -e finish; do sleep 0.1; done")
    time.sleep(0.5)  # Agents ignore keys just after a dialog appears, and show no sign of it.
    deck.keys(agent, "Enter")
    assert "touch begun" in card(deck, agent, status="Working")["detail"]
    (deck.project / "finish").touch()
    card(deck, agent, status="Idle", tool="")


@slow
def test_deny(deck, agent):
    asking(deck, agent, "touch denied")
    deck.run("deny", agent)
    deck.wait(agent)
    turn(deck, agent, "%%say next%%")
    assert not (deck.project / "denied").exists()


@slow
def test_interrupt(deck, kind, agent, model):
    turn(deck, agent, "%%say warm%%")
    deck.send(agent, "%%hold never%%")
    deck.until(lambda: len(model.prompts) == 2)
    card(deck, agent, status="Thinking")
    deck.keys(agent, "Escape")
    if kind == "opencode":
        deck.until(lambda: "again to interrupt" in deck.screen(agent))
        deck.keys(agent, "Escape")
    card(deck, agent, status="Idle")


@slow
def test_error(deck, agent):
    assert deck.run("send", agent, "%%fail bad%%", "--wait", check=False).returncode == 1
    assert "Bad request" in card(deck, agent, status="Error")["detail"]
    turn(deck, agent, "%%say better%%")
    card(deck, agent, status="Idle", last_message="better")


@slow
def test_limit(deck, kind, agent):
    deck.send(agent, "%%fail limit%%")
    blocked = card(deck, agent, status="Blocked")
    assert blocked["detail"]
    if kind in ("codex", "opencode"):  # The others do not pass the time on.
        assert blocked["resets_at"] == pytest.approx(time.time() + 7200, abs=240)


@slow
def test_message_during_a_dialog(deck, agent, model):
    asked = asking(deck, agent, "touch approved")
    message = deck.send(agent, "%%say later%%")
    deck.until(lambda: any(each["id"] == message["id"] and each["reason"] for each in deck.table("messages")))
    assert deck.agent(agent)["request"] == asked["request"]
    assert not (deck.project / "approved").exists()
    deck.run("approve", agent)
    card(deck, agent, status="Idle", last_message="later")
    assert sum("later" in prompt for prompt in model.prompts) == 1


@slow
def test_message_during_a_draft(deck, kind, agent, model):
    def box():
        return deck.call("agent.why", agent=agent)["box"]["text"]

    turn(deck, agent, "%%say warm%%")
    deck.keys(agent, "-l", "half a thought")
    deck.until(lambda: box() == "half a thought")
    deck.send(agent, "%%say heard%%")
    if kind in ("opencode", "pi"):
        card(deck, agent, status="Idle", last_message="heard")
    else:
        deck.until(lambda: any("unsent text" in each["reason"] for each in deck.table("messages")))
    assert box() == "half a thought"
    deck.keys(agent, "C-u")
    card(deck, agent, status="Idle", last_message="heard")
    assert not any("thought" in prompt for prompt in model.prompts)


@slow
def test_long_message_in_a_small_pane(deck, agent, model):
    turn(deck, agent, "%%say warm%%")
    deck.tmux("resize-window", "-t", deck.agent(agent)["tmux_window"], "-x", "56", "-y", "22")
    deck.until(lambda: 0 < max(map(len, deck.screen(agent).splitlines()), default=0) <= 56)
    long = " ".join(f"word{number}" for number in range(112))
    turn(deck, agent, long)
    assert model.prompts[-1].strip() == long


@slow
def test_resume(deck, agent):
    turn(deck, agent, "%%say remember the walrus%%")
    session = card(deck, agent, tokens=TOKENS_IN + TOKENS_OUT)["session"]
    deck.power_off()
    deck.start()
    card(deck, agent, status="Idle", launch=2, resume=True)
    deck.until(lambda: "walrus" in deck.screen(agent))
    turn(deck, agent, "%%say again%%")
    card(deck, agent, session=session, tokens=2 * (TOKENS_IN + TOKENS_OUT))


@slow
def test_usage(deck, kind, agent):
    for _ in range(2):
        turn(deck, agent, "%%say hello%%")
    now = card(deck, agent, tokens=2 * (TOKENS_IN + TOKENS_OUT))
    assert now["model"]
    assert 0 < now["context_percent"] < 2
    [total] = deck.json("usage")
    assert (total["name"], total["tokens"]) == ("it", now["tokens"])
    assert total["cost_usd"] == (pytest.approx(0.024) if kind == "pi" else None)


@slow
def test_launcher(deck, kind):
    launcher = deck.bin / "launch"
    launcher.write_text(f"#!/bin/sh\ncd . && {kind}\n")
    launcher.chmod(0o755)
    agent = deck.run("new", "--agent", kind, "--prompt", "%%say launched%%", "--", "launch").stdout.strip()
    card(deck, agent, status="Idle", last_message="launched", limits="")
