"""Starting an orchestration, and keeping its roles running."""

import asyncio
import os
import secrets
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dad import paths
from dad.agents.registry import by_kind
from dad.api.deck import Mode, StartMode
from dad.api.runs import ListRuns, RestartRole, ReviveRole, SpawnRole, StartRun
from dad.config import project
from dad.config.project import Orchestration, Role
from dad.core import briefing, names
from dad.core.records import OPEN, Agent
from dad.core.runs import Run
from dad.daemon import agents, environment, handoff, launch, mailbox, registry, watching
from dad.daemon.deck import Deck
from dad.daemon.handoff import FILES, FOLDER, Written
from dad.daemon.mailbox import Draft
from dad.daemon.registry import serves
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, MESSAGES, RUNS, TASKS
from dad.errors import DadError
from dad.git.exclude import exclude_handoff_dir

LEAD_COMMANDS = ("delegate", "work-done", "pane restart", "pane spawn")
WORKER_COMMANDS = ("ack", "work-done")


@dataclass(frozen=True)
class Plan:
    """An orchestration whose files have been written, ready to start."""

    dir: str
    team: Orchestration
    name: str
    files: list[Written]
    request: Draft | None


def shell_of(role: Role) -> briefing.Shell:
    adapter = by_kind(launch.kind_of(role.command, role.agent))
    return briefing.Shell(shlex.quote(paths.program()), heredoc=not adapter or adapter.allows_heredoc)


async def prepare(
    deck: Deck, directory: str, orchestration: str = "", name: str = "", prompt: str = ""
) -> Plan:
    directory = launch.require_directory(directory)
    team = (await asyncio.to_thread(project.load, directory)).pick(orchestration)
    workers = {role.name: role.description for role in team.roles if role is not team.lead}
    text = briefing.context(team.name, team.lead.prompt_template, workers, shell_of(team.lead))
    own, latest = (
        f"{FOLDER}/orchestrator-context-{secrets.token_hex(4)}.md",
        f"{FOLDER}/orchestrator-context.md",
    )
    files = [await handoff.save(deck, directory, file, text) for file in (own, latest)]
    request = await mailbox.draft(directory, prompt) if prompt else None
    deck.spawn(_tidy(deck, directory))
    return Plan(directory, team, names.clean(name), list(filter(None, files)), request)


async def _tidy(deck: Deck, directory: str) -> None:
    await asyncio.to_thread(exclude_handoff_dir, directory)  # The folder may be older than the repository.
    if days := deck.settings.coordination_retention_days:
        needed = {run.context for run in deck[RUNS].values()} | {f"{FOLDER}/orchestrator-context.md"}
        needed |= {task.file for task in deck[TASKS].values()} | {
            each.file for each in deck[MESSAGES].values()
        }
        known = deck.history(FILES, directory, limit=100_000)
        old = [file for file in known if file.at < time.time() - days * 86400 and file.name not in needed]
        await asyncio.to_thread(handoff.remove, old)
        with deck.change() as tx:
            for file in old:
                if deck.find(FILES, file.id) == file:
                    tx.delete(FILES, file.id)


def start(tx: Transaction, plan: Plan, env: Mapping[str, str] | None = None, **fields: Any) -> Run:
    """Open the run's tab. `fields` are given to each of its agents."""
    id, others = f"r{tx.next_id('run')}", tx[RUNS].values()
    shared = any(
        os.path.realpath(other.dir) == os.path.realpath(plan.dir) and other.folder == FOLDER
        for other in others
    )
    run = Run(
        id=id,
        name=names.unused(plan.name or names.clean(plan.team.name), {other.name for other in others}),
        orchestration=plan.team.name,
        dir=plan.dir,
        lead=plan.team.lead.name,
        folder=f"{FOLDER}/{id}" if shared else FOLDER,
        context=plan.files[0].name,
        created_at=tx.now,
    )
    tx.put(RUNS, run)
    handoff.record(tx, *plan.files)
    if env is not None:
        tx.after(lambda: environment.remember(tx.deck, id, env))
    members = {role.name: _add_role(tx, id, role, **fields).id for role in plan.team.roles}
    mailbox.post(tx, mailbox.line(briefing.context_pointer(run.context), kind="context"), members[run.lead])
    if plan.request:
        mailbox.post(tx, plan.request, members[run.lead])
    return tx[RUNS][id]


def _add_role(tx: Transaction, run_id: str, role: Role, **fields: Any) -> Agent:
    run = tx[RUNS][run_id]
    lead = role.name == run.lead
    fields["allow"] = (*(LEAD_COMMANDS if lead else WORKER_COMMANDS), *fields.get("allow", ()))
    agent = launch.create(
        tx, dir=run.dir, name=role.name, command=role.command, kind=role.agent, run=run.id, role=role.name, lead=lead,
        description=role.description, **fields,
    )  # fmt: skip
    tx.update(RUNS, run.id, members={**run.members, role.name: agent.id})
    return agent


@serves(StartRun)
async def start_run(deck: Deck, call: StartRun) -> Run:
    plan = await prepare(deck, call.dir, call.orchestration, call.name, call.prompt or "")
    with deck.change() as tx:
        run = tx.answer(start(tx, plan, call.env))
    await agents.launched(deck, [agent for agent in deck[AGENTS].values() if agent.run == run.id])
    return run


@serves(ListRuns)
async def list_runs(deck: Deck, call: ListRuns) -> list[Run]:
    return list(deck[RUNS].values())


def find(deck: Deck, name: str) -> Run:
    if not (run := names.find_run(name, deck[RUNS])):
        raise DadError(f"no run is called {name!r}; `dad ls` lists them", "not_found")
    return run


def led_by(deck: Deck, pane: str, action: str) -> Run:
    """The run whose orchestrator is in this pane."""
    agent = deck[AGENTS][pane]
    if not agent.role or agent.run not in deck[RUNS]:
        advice = "Only an orchestration's orchestrator can do this."
        raise DadError(f"the daemon holds no orchestration role for pane {pane}. {advice}", "no_role")
    if not agent.lead:
        what = f"pane {pane} is the `{agent.role}` role, not this orchestration's orchestrator"
        raise DadError(f"{what}, so it may not {action}.", "not_orchestrator")
    return deck[RUNS][agent.run]


async def current_roles(run: Run) -> tuple[dict[str, Role], float]:
    """The run's roles as the project file has them now, and its time-out in seconds."""
    settings = await watching.project_in_use(run.dir)
    return {
        role.name: role for role in settings.pick(run.orchestration).roles
    }, settings.worker_response_timeout_minutes * 60


def follow_file(tx: Transaction, agent: Agent, role: Role) -> Agent:
    """Take up an edit of a role, for the agent's next launch."""
    same = role.command == agent.command and not role.agent
    kind = agent.kind if same else launch.kind_of(role.command, role.agent)
    return tx.update(AGENTS, agent.id, command=role.command, kind=kind, description=role.description)


async def _role(run: Run, name: str) -> Role:
    roles, _ = await current_roles(run)
    if name not in roles:
        raise DadError(f"{project.FILE_NAME} has no role {name!r}; it has: {', '.join(roles)}", "not_found")
    return roles[name]


@serves(RestartRole)
async def restart_role(deck: Deck, call: RestartRole) -> Agent:
    run = led_by(deck, call.pane, "restart a pane")
    role = await _role(run, call.role)
    worker = deck[AGENTS].get(run.members.get(role.name, ""))
    if not worker or worker.lead:
        why = "is the orchestrator" if worker else "is not running; start it with `pane spawn`"
        raise DadError(f"role {role.name!r} {why}", "not_found")
    with deck.change() as tx:
        worker = tx.answer(agents.restart_agent(tx, follow_file(tx, worker, role), force=call.force))
    return (await agents.launched(deck, [worker]))[0]


@serves(SpawnRole)
async def spawn_role(deck: Deck, call: SpawnRole) -> Agent:
    return await _spawn(deck, led_by(deck, call.pane, "spawn a pane"), call.role)


@serves(ReviveRole)
async def revive_role(deck: Deck, call: ReviveRole) -> Agent:
    return await _spawn(deck, find(deck, call.run), call.role)


async def _spawn(deck: Deck, run: Run, name: str) -> Agent:
    role = await _role(run, name)
    run = find(deck, run.id)
    if (before := run.members.get(name, "")) in deck[AGENTS]:
        raise DadError(f"role {name!r} is already running in this orchestration", "running")
    # It joins its team as it is, in the same sandbox if there is one.
    peer = next(agent for agent in deck[AGENTS].values() if agent.run == run.id and agent.role)
    with deck.change() as tx:
        agent = tx.answer(_add_role(tx, run.id, role, wrapper=peer.wrapper, variables=peer.variables))
        for message in [each for each in tx[MESSAGES].values() if each.to == before and each.state in OPEN]:
            tx.update(MESSAGES, message.id, to=agent.id, state="queued", reason="", overdue=False)
        for hook in registry.on_restart:
            hook(tx, agent)
    return (await agents.launched(deck, [agent]))[0]


@AGENTS.reacts
def _close_when_empty(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and old.run and (not new or new.run != old.run):
        if not any(agent.run == old.run for agent in tx[AGENTS].values()):
            tx.delete(RUNS, old.run)


async def _offer(deck: Deck, directory: str) -> list[Mode]:
    try:
        teams = (await asyncio.to_thread(project.load, directory)).teams
    except DadError as error:
        return (
            []
            if error.code == "no_project"
            else [Mode("orchestration:", "Orch: (file has an error)", False, str(error))]
        )
    taken = any(run.dir == directory for run in deck[RUNS].values())
    warning = (
        "This directory already runs an orchestration. Both would share one working tree." if taken else ""
    )
    return [Mode(f"orchestration:{team.name}", f"Orch: {team.name}", False, warning) for team in teams]


async def _start_mode(deck: Deck, call: StartMode) -> Agent:
    name = call.mode.partition(":")[2]
    run = await start_run(
        deck,
        StartRun(dir=call.dir, orchestration=name, name=call.name, prompt=call.prompt or None, env=call.env),
    )
    lead = deck.agent(run.members[run.lead])
    with deck.change() as tx:
        return tx.answer(lead)


registry.modes(registry.Modes("orchestration", 10, _offer, _start_mode))
