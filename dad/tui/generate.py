"""Asking an agent to propose a team for its project."""

from importlib.resources import files
from typing import TYPE_CHECKING

from dad import paths
from dad.core.records import Agent
from dad.tui.dialog import Choice, Option
from dad.tui.scene import short_path

if TYPE_CHECKING:
    from dad.tui.app import Sidebar


def offer(app: "Sidebar", agent: Agent) -> None:
    async def answered(answer: str) -> None:
        if answer == "Yes":
            prompt = files("dad.tui").joinpath("generate.md").read_text("utf-8")
            text = prompt.replace("{dad}", "dad" if agent.host else paths.program())
            await app.call("message.send", agent=agent.id, text=text)
            app.notify(f"{agent.name} will propose a team.")
        elif answer == "Never":
            never = {*app.board.value("never-generate", []), agent.dir}
            await app.call("value.set", key="never-generate", value=sorted(never))

    question = (
        f"{agent.name} will study {short_path(agent.dir)}, propose a team, and write the file once you agree."
    )
    options = (
        Option("Yes", "ask it now"),
        Option("No", "not now"),
        Option("Never", "stop offering it for this directory"),
    )
    app.open(Choice("Generate .dot-agent-deck.toml", question, *options), lambda a: app.attempt(answered(a)))
