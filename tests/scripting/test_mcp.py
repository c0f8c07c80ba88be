"""`dad mcp`, with the SDK's own client and with the real Claude Code and Codex."""

import asyncio
import json
import re
import subprocess
from functools import partial

import pytest
from mcp import Client, StdioServerParameters

from tests.harness import DAD, ROOT, TEAM
from tests.real_agents import install, model  # noqa: F401
from tests.units.decks import Project

MANUAL = (ROOT / "docs/scripting.md").read_text()
TEXT = '# It\'s done\n\nSee `a.py`; it costs $5 && "works" ✓.'


def session(deck, agent, use):
    async def run():
        env = deck.env | (deck.pane_env(agent) if agent else {})
        async with Client(
            StdioServerParameters(command=DAD, args=["mcp"], env=env, cwd=deck.project)
        ) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return ("refused: " if result.is_error else "") + result.content[0].text

            await use({tool.name: tool for tool in (await client.list_tools()).tools}, call)

    asyncio.run(run())


def test_outside_a_pane_there_are_no_tools(deck):
    async def use(tools, call):
        assert not tools
        assert "not a pane" in await call("work_done", report="Done.")

    session(deck, None, use)
    assert not deck.state.exists()


def test_an_orchestrator_delegates_and_dispatches_through_a_restart(deck):
    app = Project(deck)
    deck.up()

    async def use(tools, call):
        table = MANUAL.partition("| Tool | Does |")[2].partition("\n\n")[0]
        assert set(tools) == set(re.findall(r"`(\w+)`", table))
        assert all(tool.description for tool in tools.values())
        assert tools["delegate"].input_schema["required"] == ["to", "task"]
        assert not {"dir", "env", "pane", "token"} & set(tools["dispatch"].input_schema["properties"])

        assert await call("delegate", to=["coder"], task=" ") == "refused: task: the text is empty"
        assert "refused: the task was sent to nobody: ghost" in await call(
            "delegate", to=["ghost"], task="Go"
        )
        assert await call("ack", delivery="d-1", pane="2") == "refused: this tool has no argument pane"
        assert "refused: there is no tool" in await call("agent_seed")

        deck.kill_daemon()
        sent = json.loads(await call("delegate", to=["coder"], task=TEXT))["sent"]
        assert [(task["id"], task["task"]) for task in deck.json("tasks")] == [(sent["coder"], TEXT)]
        assert "still owes a report" in await call("delegate", to=["coder"], task="More")
        await call("dispatch", name="fix", task="@@report Mended.@@", single=True)

    session(deck, "orchestrator", use)
    assert app.wait("fix", state="done")["project"] == str(deck.project)
    deck.prompt_with("orchestrator", "Mended.")


def set_up_claude(deck):
    subprocess.run(re.search(r"claude mcp add.*", MANUAL)[0], shell=True, env=deck.env, check=True)
    settings = deck.home / ".claude/settings.json"
    changed = json.loads(settings.read_text())
    changed["permissions"]["allow"] = ["mcp__dad__delegate", "mcp__dad__work_done"]
    settings.write_text(json.dumps(changed))


def set_up_codex(deck):
    with open(deck.home / ".codex/config.toml", "a") as config:
        config.write(re.search(r"\[mcp_servers.dad\].*?(?=```)", MANUAL, re.S)[0])


def has_the_tools(deck, model, role):  # noqa: F811
    """An agent takes prompts while its servers are still starting."""
    deck.run("send", role, "Hello.", "--wait")
    return any(name.startswith("mcp__dad") for name in model.turns[-1].tools)


@pytest.mark.parametrize("kind, set_up", [("claude", set_up_claude), ("codex", set_up_codex)])
def test_real_agents_set_up_as_the_manual_says_delegate_and_report(deck, model, kind, set_up):  # noqa: F811
    install(deck, model, kind)
    set_up(deck)
    model.on("Please", f"%%tool mcp__dad__delegate {json.dumps({'to': ['coder'], 'task': 'Write it.'})}%%")
    model.on("worker-task-coder", f"%%tool mcp__dad__work_done {json.dumps({'report': TEXT})}%%")
    deck.up(TEAM.replace("dad-scripted", kind, 2).replace('"Writes code"', '"Writes code"\nclear = false'))
    for role in ("orchestrator", "coder"):
        deck.until(partial(has_the_tools, deck, model, role))
    deck.send("orchestrator", "Please have it written.")
    deck.until(lambda: any(task["state"] == "done" for task in deck.call("task.list")))
    assert [(task["task"], task["report"]) for task in deck.json("tasks")] == [("Write it.", TEXT)]
    deck.until(lambda: "Done." in "".join(model.results))
