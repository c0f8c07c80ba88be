"""What is particular to one real agent, and all of them together."""

import subprocess

import pytest

from dad import paths
from tests.harness import need
from tests.real_agents import install

slow = pytest.mark.slow
MIXED = """
[[orchestrations]]
name = "mixed"
roles = [
    {name = "lead", command = "claude", start = true},
    {name = "coder", command = "codex"},
    {name = "first", command = "opencode"},
    {name = "second", command = "pi"},
]
"""


def bypassing(deck, kind):
    """A launcher that gets round the shim, as one that sets its own PATH does."""
    (deck.bin / "launch").write_text(f"#!/bin/sh\n{deck.bin / kind}\n")
    (deck.bin / "launch").chmod(0o755)
    return "launch"


def answered(deck, agent, words):
    deck.send(agent, f"%%say {words}%%")
    return deck.until(lambda: (now := deck.agent(agent))["last_message"] == words and now)


def test_a_team_of_four_vendors_completes_a_loop(deck, model):
    subprocess.run(["git", "init", "-q", deck.project], env=deck.env, check=True)
    install(deck, model, "claude", "codex", "opencode", "pi")
    dad = deck.path(paths.program)
    model.on("worker-task-coder", f"%%bash echo feature > code.txt%% %%bash {dad} work-done --task coded%%")
    model.on(r"worker-task-(\w+)", lambda role: f"%%bash {dad} work-done --task '{role[1]} approves'%%")
    model.on("work-done-coder", f"%%bash {dad} delegate --to first --to second --task review%%")
    deck.up(MIXED)
    deck.send("lead", f"%%bash {dad} delegate --to coder --task code%%")
    reports = [f"work-done-{role}" for role in ("coder", "first", "second")]
    deck.until(lambda: all(report in " ".join(model.prompts) for report in reports))
    deck.wait("lead", "coder", "first", "second")
    assert (deck.project / "code.txt").read_text() == "feature\n"
    assert [sum(report in prompt for prompt in model.prompts) for report in reports] == [1, 1, 1]
    assert not deck.table("attention")


def test_only_hand_offs_leave_the_codex_sandbox(deck, model):
    install(deck, model, "codex")
    dad = deck.path(paths.program)
    deck.up(
        MIXED.replace("claude", "dad-scripted")
        .replace("opencode", "dad-scripted")
        .replace('"pi"', '"dad-scripted"')
    )
    model.on("worker-task", f"%%bash {dad} agent-event --type running%% %%bash {dad} work-done --task out%%")
    deck.run_as("lead", "delegate", "--to", "coder", "--task", "try")
    deck.prompt_with("lead", "work-done-coder")
    assert "sandbox" in model.results[0]


@slow
def test_codex_behind_a_launcher_starts_no_shared_server(deck, model):
    install(deck, model, "codex")
    deck.run("hooks", "install", "--agent", "codex")
    agents = [deck.new(command=bypassing(deck, "codex")) for _ in range(2)]
    for agent in agents:
        deck.run("send", agent, "%%bash echo pane=$DOT_AGENT_DECK_PANE_ID%% now", "--wait")
        assert f"pane={agent}\n" in model.results[-1]
    assert not [each for each in deck.own_processes() if "--managed-daemon" in each.cmdline()]


@slow
@pytest.mark.parametrize("kind", ["claude", "codex", "opencode", "pi"])
def test_installed_hooks_beside_the_panes_own_count_nothing_twice(deck, model, kind):
    install(deck, model, kind)
    deck.run("hooks", "install", "--agent", kind)
    agent = deck.new(command=kind)
    answered(deck, agent, "one")
    assert answered(deck, agent, "two")["turns"] == 2


@slow
def test_claude_run_as_a_tool_leaves_the_card_alone(deck, model):
    install(deck, model, "claude")
    model.on("outer", f"%%bash {deck.bin}/claude -p inner%% %%hold on%%")
    agent = deck.new(command="claude --allowedTools=Bash", prompt="outer")
    deck.until(lambda: model.results)
    card = deck.agent(agent)
    assert model.prompts == ["outer", "inner"]
    assert (card["status"], card["prompts"], card["last_message"]) == ("Thinking", ["outer"], "")


@slow
@pytest.mark.parametrize("kind", ["claude", "codex", "opencode", "gemini"])
def test_compaction(deck, model, kind):
    install(deck, model, kind)
    agent = deck.new(command=kind)
    answered(deck, agent, "before")
    deck.send(agent, "/compress" if kind == "gemini" else "/compact")
    if kind != "gemini":  # It has no event that means compaction.
        deck.until(lambda: any("-> Compacting" in each["text"] for each in deck.call("journal.read")))
    answered(deck, agent, "after")


@slow
def test_a_claude_release_with_fewer_hooks_and_no_plugin_variable(deck, model):
    install(deck, model, "claude")
    (deck.bin / "claude").unlink()
    (deck.bin / "claude").symlink_to(need("claude-old"))
    agent = deck.new(command="claude", prompt="%%bash touch x%%")
    deck.wait(agent, until="WaitingForInput")
    deck.run("deny", agent)
    deck.wait(agent)
