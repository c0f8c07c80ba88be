"""The one way that an agent starts. A record with no process is a launch that is owed, also after a crash."""

import asyncio
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_core import to_json

from dad import paths, processes
from dad.agents.registry import adapters, by_kind, recognise
from dad.core import mailbox, names
from dad.core.events import Event
from dad.core.records import Agent
from dad.daemon import environment, events, kit, registry
from dad.daemon.deck import Deck
from dad.daemon.mailbox import queue, with_transcript_size
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, MESSAGES, RUNS
from dad.errors import DadError
from dad.tmux.control import TmuxGone
from dad.tmux.deck import Pane, Process

TOKEN = paths.PREFIX + "PANE_CAPABILITY"
OF_A_PROCESS = (
    "pid", "exit_code", "settled", "active_at", "tool", "detail", "request", "approvable", "background", "resets_at",
    "tracking", "limits", "hooked", "inner_pid",
)  # fmt: skip
OF_A_CONVERSATION = (
    "session",
    "transcript",
    "turns",
    "last_message",
    "tokens",
    "context_percent",
    "cost_usd",
)
PLAIN_WORD = re.compile(r"\s*([\w./+~-]+)(?=\s|$)")


def require_directory(directory: str) -> str:
    directory = os.path.abspath(os.path.expanduser(directory))
    if not os.path.isdir(directory):
        raise DadError(f"{directory} is not a directory", "no_directory")
    return directory


def kind_of(command: str, declared: str = "") -> str:
    """The adapter for a command. A declared one wins, even if it is unknown."""
    adapter = by_kind(declared) if declared else recognise(command)
    return adapter.kind if adapter else ""


def command_for(command: str, kind: str) -> str:
    if not kind:
        return command
    if not (adapter := by_kind(kind)):
        raise DadError(f"dad knows no agent {kind!r}; it knows {', '.join(adapters())}", "unknown_agent")
    return command or adapter.program


def create(
    tx: Transaction,
    *,
    dir: str,
    name: str = "",
    command: str = "",
    env: Mapping[str, str] | None = None,
    **fields: Any,
) -> Agent:
    """Add an agent, whose process starts once `tx` commits. Pass the other `Agent` fields by name."""
    taken = {agent.name for agent in tx[AGENTS].values()}
    name = names.for_agent(name) or names.unused(names.for_agent(os.path.basename(dir)) or "agent", taken)
    kind = kind_of(command, fields.pop("kind", ""))
    agent = Agent(
        id=tx.next_id("agent"), name=name, dir=dir, command=command, kind=kind, created_at=tx.now, since=tx.now,
        **{"status": "Starting" if kind else "NoAgent", **fields},
    )  # fmt: skip
    if env is not None:
        tx.after(lambda: environment.remember(tx.deck, environment.key_of(agent), env))
    tx.log("new", agent.id, f"{name}: {command}")
    return tx.put(AGENTS, agent)


def again(tx: Transaction, agent: Agent, resume: bool = False) -> Agent:
    """Run an agent's command anew in its pane, with its conversation if asked and if it has one."""
    adapter = by_kind(agent.kind)
    resume = resume and bool(adapter and adapter.resume_args and adapter.resume_args(agent))
    tx.log("restart", agent.id, "resuming its conversation" if resume else "with a fresh conversation")
    return tx.put(
        AGENTS, _unstarted(replace(tx[AGENTS][agent.id], launch=agent.launch + 1, resume=resume), tx.now)
    )


def _unstarted(agent: Agent, now: float) -> Agent:
    """The agent without what its last process said or did."""
    blank = Agent(id=agent.id, name="", dir="", command="")
    cleared = {
        name: getattr(blank, name) for name in OF_A_PROCESS + (() if agent.resume else OF_A_CONVERSATION)
    }
    return replace(
        agent, **cleared, status="Starting" if agent.kind and agent.command else "NoAgent", since=now
    )


def is_owed(agent: Agent) -> bool:
    return not agent.pid and agent.status != "Exited"


@AGENTS.reacts
def _start_when_owed(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if new and is_owed(new) and (not old or old.launch != new.launch):
        tx.after(lambda: tx.deck.spawn(carry_out(tx.deck, new.id)))


@registry.on_event
def _note_opening(tx: Transaction, agent: Agent, event: Event) -> None:
    if event.kind == "prompt" and agent.turns == 1:
        tx.put_text(f"opening:{agent.id}", event.text)


async def carry_out(deck: Deck, agent_id: str) -> None:
    try:
        if agent := deck[AGENTS].get(agent_id):
            await _await_login_path_if_needed(deck, agent)
        async with deck.pane_lock:
            if (agent := deck[AGENTS].get(agent_id)) and is_owed(agent) and not deck.stopping:
                await _start(deck, agent)
    except TmuxGone:
        pass  # Still owed; the next server gets it.
    except (DadError, OSError) as error:
        deck.panes_changed.set()  # If the disk is too full to record this, the launch is still owed.
        with deck.change() as tx:
            tx.log("exited", agent_id, f"could not start: {error}")
            failure = {"detail": f"could not start: {error}", "exit_code": 126, "settled": True}
            tx.update(AGENTS, agent_id, status="Exited", since=tx.now, **failure)


async def _await_login_path_if_needed(deck: Deck, agent: Agent) -> None:
    if (
        not environment.login_path().done()
        and (word := PLAIN_WORD.match(agent.command))
        and "/" not in word[1]
    ):
        env = await environment.of_client(deck, environment.key_of(agent))
        if not shutil.which(word[1], path=env.get("PATH")):
            await asyncio.shield(environment.login_path())


async def _start(deck: Deck, agent: Agent) -> None:
    require_directory(agent.dir)
    # The tag finds a pane whose start was never recorded.
    pane = await _pane_of(deck, agent)
    if pane and pane.launch == agent.launch:
        return _record(deck, agent, pane)
    # Only the descendants must be found before the pane's process ends; the full search can follow.
    old = await asyncio.to_thread(processes.descendants, pane.pid) if pane and not pane.dead else []
    process = await prepare(deck, agent.id)
    ending = partial(_end_launch, pane, agent.token_hash, old)
    if pane:
        pane = await deck.tmux.restart(process, pane.id)
    else:
        run = deck[RUNS].get(agent.run)
        pane = await deck.tmux.start(
            process, agent.name, agent.run or "dashboard", run.name if run else "Dashboard"
        )
    if agent.token_hash:
        deck.spawn(asyncio.to_thread(ending))
    return _record(deck, agent, pane)


async def _pane_of(deck: Deck, agent: Agent) -> Pane | None:
    return next(iter(await deck.tmux.panes(agent.id)), None)


def trees_of(pids: Collection[int], token_hashes: Collection[str]) -> list[Any]:
    """Every process of some launches. Their tokens mark those that have left their pane's session."""
    return processes.tree(pids, lambda env: TOKEN in env and events.digest(env[TOKEN]) in token_hashes)


def tree_of(pane: Pane | None, token_hash: str) -> list[Any]:
    return trees_of([pane.pid] if pane and not pane.dead else [], [token_hash])


def _end_launch(pane: Pane | None, token_hash: str, known: list[Any]) -> None:
    processes.end([*known, *tree_of(pane, token_hash)])


def _record(deck: Deck, launched: Agent, pane: Pane) -> None:
    with deck.change() as tx:
        if (agent := tx[AGENTS].get(launched.id)) and agent.launch == launched.launch:
            where = {"tmux_pane": pane.id, "tmux_window": pane.window, "server": deck.tmux.identity}
            tx.update(AGENTS, agent.id, pid=pane.pid, launched_at=tx.now, **where)


async def prepare(deck: Deck, agent_id: str) -> Process:
    """Issue a launch its token, its shims and, if one is waiting, its first prompt."""
    token, prompt = secrets.token_hex(16), ""
    events.drain(deck, agent_id)  # While the last launch's token is still good.
    with deck.change() as tx:
        agent = tx.update(AGENTS, agent_id, token_hash=events.digest(token))
        if agent.launch > 1 and not agent.pid:  # The last process may have gone on talking until now.
            agent = tx.put(AGENTS, _unstarted(agent, agent.since))
        adapter = by_kind(agent.kind)
        first = next(iter(queue(deck, agent.id)), None)
        takes_one = agent.command and (not adapter or adapter.prompt_args)
        unsettled = first and first.state == "sent" and first.launch != agent.launch
        if first and takes_one and not unsettled and not first.fresh and not mailbox.is_command(first):
            prompt = tx.put(
                MESSAGES, with_transcript_size(mailbox.sent(first, agent, "offered", tx.now), agent)
            ).text
    env = await environment.of_client(deck, environment.key_of(agent))
    search = os.pathsep.join(environment.search_path(env))
    env |= {**agent.variables, "PATH": search}
    command, pinned = _through_shim(agent)
    opening = deck.database.text(f"opening:{agent.id}") if agent.resume else ""
    env |= await asyncio.to_thread(kit.equip, agent, env, kit.Start(pinned, prompt, opening or ""))
    env |= {
        "PATH": os.pathsep.join([paths.pane_dir(agent.id, "bin"), paths.state("kit", "bin"), search]),
        paths.PREFIX + "PANE_ID": agent.id,
        paths.PREFIX + "SOCKET": paths.hook_socket(),
        paths.PREFIX + "SPOOL": paths.pane_dir(agent.id, "spool"),
        TOKEN: token,
    }
    argv = ["/bin/sh", "-c", _script(command, env, agent)]
    return Process([*agent.wrapper, *argv], agent.dir, env, tags(deck, agent))


def _script(command: str, env: Mapping[str, str], agent: Agent) -> str:
    if not command:
        adapter = by_kind(agent.kind) if agent.resume else None  # One that was started by hand in this shell.
        shell = f"exec {shlex.quote(env.get('SHELL') or '/bin/sh')}"
        return f"{shlex.quote(adapter.program)}; {shell}" if adapter else shell
    word = PLAIN_WORD.match(command)
    alone = word and not re.search(r"[;&|\n]", command) and shutil.which(word[1], path=env["PATH"])
    # tmux scrolls a dead pane by a line to show its status; the blank line goes, and not the first of the output.
    return f"echo; {'exec ' if alone else ''}{command}"


def _through_shim(agent: Agent) -> tuple[str, str]:
    """An agent named by its path would miss the shim, so the shim is run instead and told that path."""
    word = PLAIN_WORD.match(agent.command)
    if not word or "/" not in word[1] or not recognise(word[1]):
        return agent.command, ""
    pinned = os.path.join(agent.dir, os.path.expanduser(word[1]))
    return os.path.basename(pinned) + agent.command[word.end() :], pinned


def tags(deck: Deck, agent: Agent) -> dict[str, str]:
    """Enough, on the pane itself, to take an agent back even if the database is lost."""
    record = to_json(
        {"agent": replace(agent, prompts=(), tools=(), last_message=""), "run": deck[RUNS].get(agent.run)}
    )
    return {"@dad_agent": agent.id, "@dad_launch": str(agent.launch), "@dad_record": record.decode()}
