"""What is particular to one real agent, and all of them together."""

import json
import subprocess

import pytest

from dad import paths
from tests.harness import need
from tests.real_agents import install, write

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
@pytest.mark.parametrize(
    ("kind", "flag", "once"),
    [("claude", "--allowedTools=Bash", "-p"), ("opencode", "--auto", "run"), ("pi", "", "-p")],
)
def test_an_agent_run_as_a_tool_leaves_the_card_alone(deck, model, kind, flag, once):
    install(deck, model, kind)
    deck.run("hooks", "install", "--agent", kind)
    model.on("outer", f"%%bash {deck.bin / kind} {once} inner </dev/null%% %%hold on%%")
    agent = deck.new(command=f"{kind} {flag}", prompt="outer")
    deck.until(lambda: model.results)
    card = deck.until(lambda: (now := deck.agent(agent))["status"] == "Thinking" and now)
    assert [prompt.strip() for prompt in model.prompts] == ["outer", "inner"]
    assert (card["prompts"], card["last_message"]) == (["outer"], "")
    assert [each["kind"] for each in deck.call("journal.read")].count("started") == 1


@slow
@pytest.mark.parametrize("kind", ["claude", "codex", "opencode"])
def test_compaction(deck, model, kind):
    install(deck, model, kind)
    agent = deck.new(command=kind)
    answered(deck, agent, "before")
    deck.send(agent, "/compact")
    deck.until(lambda: any("-> Compacting" in each["text"] for each in deck.call("journal.read")))
    answered(deck, agent, "after")


@slow
def test_a_claude_release_with_fewer_hooks_and_no_plugin_variable(deck, model):
    install(deck, model, "claude")
    (deck.bin / "claude").unlink()
    (deck.bin / "claude").symlink_to(need("claude-old"))
    del deck.env["HTTPS_PROXY"]  # On a new Node it can make no request at all while this is set.
    deck.env["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1"
    agent = deck.new(command="claude", prompt="%%bash touch x%%")
    deck.wait(agent, until="WaitingForInput")
    deck.run("deny", agent)
    deck.wait(agent)


@pytest.mark.parametrize("kind", ["claude", "codex", pytest.param("gemini", marks=slow)])
def test_a_message_does_not_answer_the_trust_dialog(deck, model, kind):
    install(deck, model, kind)
    subprocess.run(["git", "init", "-q", deck.root / "stranger"], env=deck.env, check=True)
    agent = deck.run("new", "--dir", deck.root / "stranger", "--", kind).stdout.strip()
    deck.until(lambda: deck.agent(agent)["pid"])
    deck.send(agent, "hello")
    deck.wait(agent, until="WaitingForInput")
    deck.until(lambda: "your answer" in deck.table("messages")[0]["reason"])
    assert "trust" in deck.agent(agent)["detail"].lower()
    assert deck.table("messages")[0]["step"] in ("", "offered")
    assert not model.prompts


@slow
def test_a_prompt_that_the_users_own_hook_refuses_leaves_claude_idle(deck, model):
    install(deck, model, "claude")
    refuse = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "sleep 1; exit 2"}]}]}
    write(deck.project / ".claude/settings.json", {"hooks": refuse})
    agent = deck.new(command="claude")
    deck.run("send", agent, "hello", "--wait")
    assert not model.prompts


@slow
@pytest.mark.parametrize(
    ("kind", "tool", "type"), [("claude", "Agent", "general-purpose"), ("opencode", "task", "general")]
)
def test_a_subagents_permission(deck, model, kind, tool, type):
    install(deck, model, kind)
    arguments = {"description": "Look", "prompt": "inner", "subagent_type": type}
    model.on("^outer", f"%%tool {tool} {json.dumps(arguments)}%% %%say over%%")
    model.on("^inner", "%%bash touch x%%")
    agent = deck.new(command=kind, prompt="outer")
    deck.until(lambda: deck.call("agent.why", agent=agent)["box"]["state"] == "dialog")
    deck.until(lambda: deck.agent(agent)["detail"] == "touch x")
    deck.run("approve", agent)
    deck.until((deck.project / "x").exists)
    deck.until(lambda: (now := deck.agent(agent))["status"] == "Idle" and not now["background"])
    assert "inner" not in deck.agent(agent)["prompts"]


@slow
def test_codex_takes_the_users_own_subcommand_and_settings(deck, model):
    install(deck, model, "codex")
    first = deck.new(command="codex")
    session = answered(deck, first, "one")["session"]
    deck.run("close", first)
    second = deck.new(command="codex resume --last -c hide_agent_reasoning=true")
    assert answered(deck, second, "two")["session"] == session
