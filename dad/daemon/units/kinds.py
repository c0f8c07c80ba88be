"""The two things that `dispatch` starts: one agent, or an orchestration."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace

from dad.agents.registry import recognise
from dad.config.project import Role
from dad.core import mailbox as rules
from dad.core import unit_prompts, units
from dad.core.briefing import Shell
from dad.core.records import Agent
from dad.core.units import Unit
from dad.daemon import environment, launch, mailbox, runs
from dad.daemon.deck import Deck
from dad.daemon.mailbox import Draft
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import table
from dad.daemon.units.table import KINDS, Begin, Kind
from dad.errors import DadError


async def usable_command(deck: Deck, command: str, env: Mapping[str, str] | None) -> str:
    """The command, or the default. An agent that is not installed is refused before a worktree is made."""
    command = command or deck.settings.default_command or "claude"
    word = launch.PLAIN_WORD.match(command)
    if word and "/" not in word[1] and recognise(word[1]):
        env = env or os.environ
        if not shutil.which(word[1], path=env.get("PATH")):
            await asyncio.shield(environment.login_path())
            if not shutil.which(word[1], path=os.pathsep.join(environment.search_path(env))):
                advice = "install it, or choose another agent with: dad config set default_command COMMAND"
                raise DadError(f"{word[1]} is not on the PATH; {advice}", "missing")
    return command


async def shaped(deck: Deck, wish: Unit, single: bool, orchestration: str | None) -> Unit:
    """Decide what a unit starts. With no choice made, that is the default orchestration if there is one."""
    if single and orchestration is not None:
        raise DadError("give --single or --orchestration, not both", "invalid")
    if not single:
        project = await table.project_of(wish.project)
        if project.teams or orchestration is not None:
            return replace(wish, kind="orchestration", orchestration=project.pick(orchestration or "").name)
    return wish


def shell_of(command: str) -> Shell:
    return runs.shell_of(Role(name="", command=command))


def _is_slash_command(unit: Unit, task: str) -> bool:
    """It works only as a whole prompt, and only a person may give one."""
    return task.startswith("/") and not unit.dispatcher and rules.can_be_typed(task.strip(), True)


async def _first_prompts(unit: Unit, task: str) -> list[Draft]:
    if not unit.pool:
        return [await mailbox.draft(unit.dir, task)] if task else []
    briefing = unit_prompts.briefing(unit, shell_of(unit.command))
    if _is_slash_command(unit, task):
        texts = unit_prompts.assignment(unit_prompts.TASK_FOLLOWS, briefing), task
        return [await mailbox.draft(unit.dir, text) for text in texts]
    draft = await mailbox.draft(unit.dir, unit_prompts.assignment(task, briefing))
    # A short task is said outright, so that its card shows it.
    line = unit_prompts.short_assignment(task, draft.message.file)
    if rules.can_be_typed(line, False):
        draft = replace(draft, message=replace(draft.message, text=line))
    return [draft]


async def _one_agent(deck: Deck, unit: Unit, task: str) -> Begin:
    prompts = await _first_prompts(unit, task)
    env, wrapper = await table.env_of(deck, unit), await table.wrapper_of(deck, unit, unit.path)

    def begin(tx: Transaction) -> Agent:
        agent = launch.create(
            tx,
            dir=unit.dir,
            name=unit.name,
            command=unit.command,
            kind=unit.options.get("kind", ""),
            env=env,
            allow=["work-done"] if unit.pool else [],
            variables=units.variables(unit),
            wrapper=wrapper,
        )
        for prompt in prompts:
            mailbox.post(tx, prompt, agent.id)
        return agent

    return begin


async def _orchestration(deck: Deck, unit: Unit, task: str) -> Begin:
    lead = (await table.project_of(unit.dir)).pick(unit.orchestration).lead
    briefing = unit_prompts.briefing(unit, runs.shell_of(lead))
    request = task if _is_slash_command(unit, task) else unit_prompts.assignment(task, briefing)
    plan = await runs.prepare(deck, unit.dir, unit.orchestration, unit.name, request)
    env, wrapper = await table.env_of(deck, unit), await table.wrapper_of(deck, unit, unit.path)

    def begin(tx: Transaction) -> Agent:
        run = runs.start(tx, plan, env, variables=units.variables(unit), wrapper=wrapper)
        return tx[AGENTS][run.members[run.lead]]

    return begin


KINDS.update(agent=Kind(_one_agent), orchestration=Kind(_orchestration))
