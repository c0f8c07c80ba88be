"""The sidebar with the real Claude Code, and with a real remote."""

import pytest

from dad import paths
from tests import real_agents
from tests.harness import TEAM
from tests.model_api import ModelApi
from tests.sshd import Laptop
from tests.terminal import Terminal


@pytest.fixture
def model(deck):
    with ModelApi() as api:
        real_agents.install(deck, api, "claude")
        yield api


def test_a_team_of_claudes_from_the_keyboard(deck, model, tui):
    dad = deck.path(paths.program)
    model.on("Ship it", f"%%bash {dad} delegate --to coder --task 'Build the thing'%%")
    model.on("worker-task-coder", f"%%bash touch built%% %%bash {dad} work-done --task 'It is built'%%")
    model.on("It is built", f"%%bash {dad} delegate --to reviewer --task 'Review the thing'%%")
    model.on("worker-task-reviewer", f"%%bash touch meddled%% %%bash {dad} work-done --task 'It is fine'%%")
    (deck.project / ".dot-agent-deck.toml").write_text(TEAM.replace("dad-scripted", "claude"))
    terminal = tui()
    terminal.press("Ctrl+n", "Space", "l", "Enter", "Enter")
    terminal.see("▸ 1 orchestrator", "‹ done.", " TYPING ")
    terminal.press("Ship it", "Shift+Enter", "today")
    terminal.see("today")
    terminal.press("Enter")
    terminal.see("» Build the thing", "◆ 1 needs you")
    assert "Ship it\ntoday" in [prompt.strip() for prompt in model.prompts]
    terminal.press("Ctrl+]", "Ctrl+d")
    terminal.see("▸ 2 coder", "Bash: touch built", "y approve")
    terminal.press("y")
    terminal.see("» Review the thing", "Bash: touch meddled")
    terminal.press("Ctrl+]")
    terminal.see("▸ 3 reviewer", "y approve", "Do you want to proceed?")

    terminal.press("Enter", "Esc")
    terminal.see("Interrupted", without=["needs you"])
    assert (deck.project / "built").exists() and not (deck.project / "meddled").exists()


@pytest.fixture
def laptop(tmp_path_factory):
    laptop = Laptop(tmp_path_factory.mktemp("net"))
    yield laptop
    laptop.close()


def test_starting_and_answering_an_agent_on_another_host(laptop):
    box = laptop.remote("box")
    (box.home / "shop").mkdir()
    laptop.new("near")
    terminal = Terminal(laptop.env, laptop.project)
    terminal.see("1 near", "─ box ─", "stopped")
    terminal.press("Ctrl+n", "Tab")
    terminal.see("shop/")
    terminal.press("l")
    terminal.see("/shop", without=["shop/"])
    terminal.press("Space")
    terminal.see("No mode", "box:/")
    terminal.press("Enter", "far", "Enter", "dad-scripted", "Enter")
    terminal.see("▸ 2 far", "online", " TYPING ", "scripted agent, no model")
    terminal.press("@@ask touch made@@", "Enter", "Ctrl+d")
    terminal.see("y approve", "Do you want to proceed?")
    terminal.press("y")
    box.until((box.home / "shop/made").exists)

    bright = terminal.style_of("▸ 2 far").color
    box.wire.cut()
    terminal.see("offline")
    assert terminal.style_of("▸ 2 far").color != bright
    terminal.press("k")
    terminal.see("▸ 1 near")
    terminal.close()


def test_approving_never_types_into_a_draft(deck, model):
    deck.new("solo", "claude")
    deck.send("solo", "%%bash until test -e go; do sleep 0.1; done%% %%bash touch made%%")
    deck.wait("solo", until="Working")
    deck.keys("solo", "-l", "my draft")
    deck.until(lambda: "my draft" in deck.screen("solo"))
    (deck.project / "go").touch()
    deck.until(lambda: deck.agent("solo")["approvable"] and "touch made" in deck.agent("solo")["detail"])
    assert "send or clear your draft" in deck.run("approve", "solo", check=False).stderr
    deck.run("deny", "solo")
    deck.wait("solo")
    assert "my draft\n" in deck.screen("solo") and not (deck.project / "made").exists()
