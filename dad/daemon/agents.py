"""The methods that start, read, wait for and close agents."""

from dad.api.agents import Close, GetAgent, ListAgents, NewAgent, Read, RenameAgent, RestartAgent, Wait
from dad.api.deck import ListModes, Mode, StartMode
from dad.core import names
from dad.core.records import Agent
from dad.daemon import closing, launch, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, RUNS
from dad.errors import DadError


@serves(NewAgent)
async def new(deck: Deck, call: NewAgent) -> Agent:
    directory, command = launch.require_directory(call.dir), launch.command_for(call.command, call.kind)
    names.require_usable(call.name)
    if call.prompt and not command:
        command = deck.settings.default_command or "claude"  # A shell takes no prompt.
    prompt = await mailbox.draft(directory, call.prompt) if call.prompt else None
    with deck.change() as tx:
        agent = launch.create(
            tx, dir=directory, name=call.name, command=command, kind=call.kind, env=call.env
        )
        if prompt:
            mailbox.post(tx, prompt, agent.id)
        tx.answer(agent)
    return (await launched(deck, [agent]))[0]


async def launched(deck: Deck, agents: list[Agent]) -> list[Agent]:
    """The agents once each has its pane, or has failed to get one."""
    await deck.until(
        lambda: not any(launch.is_owed(deck[AGENTS][each.id]) for each in agents if each.id in deck[AGENTS])
    )
    return [deck[AGENTS].get(agent.id, agent) for agent in agents]


def in_card_order(deck: Deck) -> list[Agent]:
    tabs = {run: place for place, run in enumerate(["", *deck[RUNS]])}
    return sorted(deck[AGENTS].values(), key=lambda agent: tabs.get(agent.run, 0))


@serves(ListAgents)
async def list_agents(deck: Deck, call: ListAgents) -> list[Agent]:
    return in_card_order(deck)


@serves(GetAgent)
async def get(deck: Deck, call: GetAgent) -> Agent:
    return deck.agent(call.agent)


@serves(RenameAgent)
async def rename(deck: Deck, call: RenameAgent) -> Agent:
    if not (name := names.clean(call.name)):
        raise DadError("the name is empty", "invalid")
    names.require_usable(name)
    async with deck.pane_lock:
        if (agent := deck.agent(call.agent)).tmux_pane:
            await deck.tmux.rename(agent.tmux_pane, name)
        with deck.change() as tx:
            return tx.update(AGENTS, agent.id, name=name)


@serves(RestartAgent)
async def restart(deck: Deck, call: RestartAgent) -> Agent:
    with deck.change() as tx:
        agent = tx.answer(restart_agent(tx, deck.agent(call.agent), call.resume, call.force))
    return (await launched(deck, [agent]))[0]


def restart_agent(tx: Transaction, agent: Agent, resume: bool = False, force: bool = False) -> Agent:
    if agent.status != "Exited" and not (agent.status == "NoAgent" and agent.kind) and not force:
        raise DadError(f"{agent.name} has not crashed; pass --force to restart a healthy pane", "running")
    launch.require_directory(agent.dir)
    agent = launch.again(tx, agent, resume)
    for hook in registry.on_restart:
        hook(tx, agent)
    return agent


@serves(Close)
async def close(deck: Deck, call: Close) -> list[str]:
    run = None if call.target in deck[AGENTS] else names.find_run(call.target, deck[RUNS])
    if run and any(agent.name == call.target for agent in deck[AGENTS].values()):
        agent = deck.agent(call.target)
        raise DadError(
            f"{call.target!r} could be the run {run.id} or the agent {agent.id}; give an id", "ambiguous"
        )
    ids = (
        [agent.id for agent in deck[AGENTS].values() if agent.run == run.id]
        if run
        else [deck.agent(call.target).id]
    )
    with deck.change() as tx:
        if run:
            tx.delete(RUNS, run.id)
        for id in ids:
            tx.delete(AGENTS, id)
        tx.answer(ids)
    await closing.finished(deck, ids)
    return ids


@serves(Read)
async def read(deck: Deck, call: Read) -> str:
    agent = deck.agent(call.agent)
    if call.last_message:
        if not agent.last_message:
            raise DadError(f"{agent.name} has not replied yet", "no_reply")
        return deck.database.text(f"reply:{agent.id}") or agent.last_message
    return await deck.tmux.text(agent.tmux_pane, call.lines) if agent.tmux_pane else agent.detail


@serves(Wait)
async def wait(deck: Deck, call: Wait) -> list[Agent]:
    wanted = [deck.agent(name) for name in call.agents]

    def arrived() -> list[Agent]:
        now = [deck[AGENTS].get(agent.id) for agent in wanted]
        there = [agent for agent in now if agent and _has_status(deck, agent, call)]
        lost = [
            was.name
            for was, agent in zip(wanted, now, strict=True)
            if agent not in there and _is_lost(deck, agent)
        ]
        if len(lost) >= (len(wanted) if call.any else 1):
            raise DadError(f"{', '.join(lost)} exited before becoming {call.until}", "exited")
        return there if call.any or len(there) == len(wanted) else []

    return await deck.until(arrived, call.timeout) if wanted else []


def _has_status(deck: Deck, agent: Agent, call: Wait) -> bool:
    return agent.status == call.until and not (call.until == "Idle" and mailbox.queue(deck, agent.id))


def _is_lost(deck: Deck, agent: Agent | None) -> bool:
    return not agent or (
        agent.status == "Exited" and not any(each.fresh for each in mailbox.queue(deck, agent.id))
    )


async def _offer_plain(deck: Deck, directory: str) -> list[Mode]:
    return [Mode("none", "No mode")]


async def _start_plain(deck: Deck, call: StartMode) -> Agent:
    request = NewAgent(
        dir=call.dir, name=call.name, command=call.command, prompt=call.prompt or None, env=call.env
    )
    return await new(deck, request)


registry.modes(registry.Modes("none", 0, _offer_plain, _start_plain))


@serves(ListModes)
async def list_modes(deck: Deck, call: ListModes) -> list[Mode]:
    directory = launch.require_directory(call.dir)
    sources = sorted(registry.modes, key=lambda source: source.order)
    return [mode for source in sources for mode in await source.offer(deck, directory)]


@serves(StartMode)
async def start_mode(deck: Deck, call: StartMode) -> Agent:
    for source in registry.modes:
        if source.name == call.mode.partition(":")[0]:
            return await source.start(deck, call)
    raise DadError(f"there is no mode {call.mode!r}", "not_found")
