"""The two things that `dispatch` starts: one agent, or an orchestration."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace

from dad.agents.registry import recognise
from dad.config.project import Role
from dad.core import unit_prompts, units
from dad.core.briefing import Shell
from dad.core.records import Agent
from dad.core.units import Unit
from dad.daemon import environment, launch, mailbox, runs
from dad.daemon.deck import Deck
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


async def _one_agent(deck: Deck, unit: Unit, task: str) -> Begin:
    text = unit_prompts.assignment(unit, task, shell_of(unit.command)) if unit.pool else task
    prompt = await mailbox.draft(unit.dir, text) if text else None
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
        if prompt:
            mailbox.post(tx, prompt, agent.id)
        return agent

    return begin


async def _orchestration(deck: Deck, unit: Unit, task: str) -> Begin:
    lead = (await table.project_of(unit.dir)).pick(unit.orchestration).lead
    request = unit_prompts.assignment(unit, task, runs.shell_of(lead))
    plan = await runs.prepare(deck, unit.dir, unit.orchestration, unit.name, request)
    env, wrapper = await table.env_of(deck, unit), await table.wrapper_of(deck, unit, unit.path)

    def begin(tx: Transaction) -> Agent:
        run = runs.start(tx, plan, env, variables=units.variables(unit), wrapper=wrapper)
        return tx[AGENTS][run.members[run.lead]]

    return begin


KINDS.update(agent=Kind(_one_agent), orchestration=Kind(_orchestration))
