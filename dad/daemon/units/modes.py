"""The New Agent form's `dispatcher` and `worktree` modes."""

import os
from pathlib import Path

from dad.api import units as api
from dad.api.deck import Mode, StartMode
from dad.core import names, unit_prompts
from dad.core.records import Agent
from dad.daemon import agents, launch, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import current_request
from dad.daemon.tables import AGENTS
from dad.daemon.units import kinds
from dad.daemon.units.dispatching import new_in_worktree, started

NO_REPOSITORY = "This directory is not in a git repository, so nothing can be dispatched from it."


async def _offer_dispatcher(deck: Deck, directory: str) -> list[Mode]:
    return [Mode("dispatcher", "dispatcher", warning="" if in_repository(directory) else NO_REPOSITORY)]


async def _start_dispatcher(deck: Deck, call: StartMode) -> Agent:
    directory = launch.require_directory(call.dir)
    command = await kinds.usable_command(deck, call.command, call.env)
    briefing = await mailbox.draft(
        directory, unit_prompts.dispatcher(kinds.shell_of(command).program, call.prompt), kind="context"
    )
    with deck.change() as tx:
        name = call.name or names.unused("dispatcher", {agent.name for agent in tx[AGENTS].values()})
        agent = launch.create(tx, dir=directory, name=name, command=command, env=call.env)
        mailbox.post(tx, briefing, agent.id)
        tx.answer(agent)
    return (await agents.launched(deck, [agent]))[0]


async def _offer_worktree(deck: Deck, directory: str) -> list[Mode]:
    return [Mode("worktree", "worktree")] if in_repository(directory) else []


async def _start_in_worktree(deck: Deck, call: StartMode) -> Agent:
    # The form suggests the directory's name, which would serve only once.
    name = "" if call.name == os.path.basename(call.dir) else call.name
    request = api.NewInWorktree(
        dir=call.dir, name=name, command=call.command, prompt=call.prompt or None, env=call.env
    )
    current_request.set("")  # This request is answered by the agent, not by the unit.
    unit = await started(deck, (await new_in_worktree(deck, request)).id, 1)
    return deck.agent(unit.agent or unit.setup_agent)


def in_repository(directory: str) -> bool:
    return any(os.path.exists(folder / ".git") for folder in (Path(directory), *Path(directory).parents))


registry.modes(registry.Modes("worktree", 5, _offer_worktree, _start_in_worktree))
registry.modes(registry.Modes("dispatcher", 40, _offer_dispatcher, _start_dispatcher))
