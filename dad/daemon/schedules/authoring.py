"""The New Agent modes in which an agent writes a schedule with you. `schedule:edit:NAME` changes one."""

import asyncio
import json
import shlex
from importlib.resources import files
from string import Template

from dad import paths
from dad.api.agents import NewAgent
from dad.api.deck import Mode, StartMode
from dad.config import schedules
from dad.core.records import Agent
from dad.daemon import agents, registry
from dad.daemon.deck import Deck

PLAIN_FLAGS = """\
| `--new-tab-per-fire true` | Optional: a fresh agent for each run. Otherwise runs share one conversation. |
| `--shape` | `single`, `orchestration` or `orchestration:NAME`. Without it, a directory whose \
`.dot-agent-deck.toml` defines a team starts that whole team, so look, and ask me. |"""
ISSUE_FLAGS = """\
| `--repo` | `owner/name`. Each run clones or updates it under the working directory, and starts an agent in its \
own worktree for each open issue. `{{issue_number}}` in the prompt becomes the issue's number. |
| `--max-per-run` | How many issues a run starts. Default 3. |
| `--label`, `--query` | Optional: only issues with this label, or that this GitHub search finds. |

Check `gh auth status` before you save."""


def briefing(mode: str, directory: str, wish: str) -> str:
    context = f"Unless I say otherwise, its working directory is {directory}"
    goal, verb, flags = "create a schedule", "add FLAGS", PLAIN_FLAGS
    if mode == "schedule:issues":
        goal, flags = "create a schedule that works through a repository's GitHub issues", ISSUE_FLAGS
    elif (name := mode.removeprefix("schedule:edit:")) != mode:
        known = schedules.load().schedules
        if name not in known:
            raise schedules.unknown(name, known)
        goal, verb = "change a schedule", f"update --name {shlex.quote(name)} FLAGS-THAT-CHANGE"
        context = f"These are its values now:\n\n{json.dumps(known[name].model_dump(), indent=2)}"
    context += f"\n\nWhat I have in mind: {wish}" * bool(wish)
    template = Template(files(__package__).joinpath("authoring.md").read_text("utf-8"))
    return template.substitute(
        goal=goal, context=context, verb=verb, flags=flags, dad=shlex.quote(paths.program())
    )


async def offer(deck: Deck, directory: str) -> list[Mode]:
    return [Mode("schedule", "schedule"), Mode("schedule:issues", "schedule: issues")]


async def start(deck: Deck, form: StartMode) -> Agent:
    prompt = await asyncio.to_thread(briefing, form.mode, form.dir, form.prompt)
    request = NewAgent(
        dir=form.dir, name=form.name or "schedule", command=form.command, prompt=prompt, env=form.env
    )
    agent: Agent = await agents.new(deck, request)
    return agent


registry.modes(registry.Modes("schedule", 50, offer, start))
