"""The stages that agents carry out: briefing them, taking their hand-offs, and noticing when none comes."""

import asyncio
import os
import secrets
import shlex
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dad.agents.registry import by_kind
from dad.api.team import HandOff
from dad.config import roles as role_files
from dad.config.team import Launch, Team
from dad.core import attention
from dad.core.events import Event
from dad.core.records import BUSY, Agent
from dad.core.team import briefs, handoffs, lessons, phases, roles
from dad.core.team.roles import Role
from dad.core.team.run import Seat, TeamRun, seat_of
from dad.core.units import has_ended, slug, variables
from dad.daemon import evidence, handoff, launch, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import State, Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.team import table, workspace
from dad.daemon.team.table import LESSONS, TEAM_RUNS
from dad.daemon.units import kinds
from dad.daemon.units import table as units
from dad.errors import DadError
from dad.sandbox import private_git

LAST_WORDS_SECONDS = 20
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def folder(run: TeamRun) -> str:
    return f"{handoff.FOLDER}/team-{run.id}"


async def command_of(deck: Deck, chosen: Launch, env: Mapping[str, str] | None) -> str:
    command = await kinds.usable_command(deck, launch.command_for(chosen.command, chosen.agent), env)
    return command if chosen.model in ("", "default") else f"{command} --model {shlex.quote(chosen.model)}"


async def hold(deck: Deck, run: TeamRun) -> None:
    """Carry a stage on from wherever it had got to."""
    settings = (await units.project_of(run.project)).team
    team = await asyncio.to_thread(role_files.load, run.project, settings)
    if not any(seat.agent for seat in run.seats) and not (run.seats and _have_handed_off(run)):
        await workspace.require_quiet(deck, run)
        tree = await workspace.look(deck, run)
        if not run.seats:
            run = table.apply(deck, run.id, phases.seated, roles.cast(run, team), tree)
    for seat in run.seats:
        if not seat.agent and not seat.output:
            await _fill(deck, run, seat, settings, team | roles.SURFACES if run.mode == "security" else team)
    if not run.seats:
        return
    await deck.until(lambda: _have_handed_off(table.get(deck, run.id)))
    seated = [seat.agent for seat in table.get(deck, run.id).seats]
    with suppress(DadError):
        await deck.until(lambda: not any(map(_is_busy, map(deck[AGENTS].get, seated))), LAST_WORDS_SECONDS)
    for agent in filter(None, map(deck[AGENTS].get, seated)):
        await _count_tokens(deck, agent)
    await workspace.require_quiet(deck, table.apply(deck, run.id, phases.unseat))
    table.apply(deck, run.id, phases.settled, await workspace.look(deck, run), time.time())


async def _count_tokens(deck: Deck, agent: Agent) -> None:
    """Its transcript goes with its pane, and gets a turn's last reply only after the turn has ended."""
    if not (adapter := by_kind(agent.kind)):
        return
    watch = evidence.Watch(deck, agent.id)
    await watch.read(agent, adapter)
    if adapter.read_row and deck[AGENTS].get(agent.id, agent).tokens:
        await asyncio.sleep(agent.since + evidence.LINGER_SECONDS - time.time())
        await watch.read(agent, adapter)


def _have_handed_off(run: TeamRun) -> bool:
    return all(seat.output for seat in run.seats)


def _is_busy(agent: Agent | None) -> bool:
    return agent is not None and agent.status in BUSY


async def _fill(deck: Deck, run: TeamRun, seat: Seat, settings: Team, team: Mapping[str, Role]) -> None:
    if seat.role not in team:
        raise DadError(f"the project no longer has the role {seat.role}", "not_found")
    unit, box = units.get(deck, run.id), await workspace.box_of(deck, run)
    env, chosen = await units.env_of(deck, unit), role_files.launch_of(settings, run.phase, seat.role)
    command = await command_of(deck, chosen, env)
    changed = await private_git.outside(box).entries("diff-tree", "-r", "--name-only", run.start, run.head)
    known = [lesson for lesson in deck[LESSONS].values() if lesson.repo == unit.repo]
    text = briefs.brief(
        run,
        team[seat.role],
        team=team,
        task=deck.database.text(f"task:{run.id}") or run.title,
        instructions=settings.instructions,
        lessons=lessons.in_scope(known, run, changed),
        shell=kinds.shell_of(command),
    )
    # Its name cannot be guessed, so no earlier role can have left a brief of its own there.
    name = f"{folder(run)}/{run.stage}-{seat.role}-{secrets.token_hex(4)}.md"
    file = await asyncio.to_thread(handoff.write, run.dir, name, text)
    with deck.change() as tx:
        agent = launch.create(
            tx, dir=run.dir, name=seat.role, command=command, kind=chosen.agent, env=env, run=unit.run,
            role=seat.role, description=team[seat.role].description, allow=["team handoff"], wrapper=box.wrapper,
            variables={**variables(unit), workspace.MARK: run.mark}, badges={"phase": run.phase},
        )  # fmt: skip
        handoff.record(tx, *filter(None, [file]))
        _tell(tx, agent.id, briefs.pointer(run, seat.role, name), name)
        table.save(tx, phases.with_seat(table.get(deck, run.id), seat.role, agent=agent.id, brief=name))


def _tell(tx: Transaction, agent: str, line: str, file: str) -> None:
    if not mailbox.queue(tx.state, agent):
        mailbox.post(tx, mailbox.line(line, kind="task", file=file), agent)


def _place_of(state: State, agent: str) -> tuple[TeamRun, Seat] | None:
    places = ((run, seat) for run in state[TEAM_RUNS].values() if (seat := seat_of(run, agent)))
    return next(places, None)


def _expected(deck: Deck, pane: str) -> tuple[TeamRun, Seat]:
    if not (place := _place_of(deck, pane)):
        raise DadError("this pane has no part in a team run", "no_role")
    _, seat = place
    if seat.output:
        raise DadError("you have already handed off; stop here", "too_late")
    if seat.misses > phases.REPAIRS:
        raise DadError("the run is paused until a person has looked; stop here", "too_late")
    return place


@registry.serves(HandOff)
async def hand_off(deck: Deck, call: HandOff) -> None:
    run, seat = _expected(deck, call.pane)
    try:
        output = handoffs.parse(run.stage, call.handoff)
        if "blocked" not in output:
            if run.stage == "build" and (dirty := (await workspace.look(deck, run)).dirty):
                raise DadError(dirty, "dirty")
            if roles.owes_screenshots(run, seat.role) and not (call.screenshots or output["no_screenshots"]):
                raise DadError(
                    "give --screenshot FILE, or say in no_screenshots why there is none", "invalid"
                )
            if call.screenshots:
                output["screenshots"] = await asyncio.to_thread(_keep, run, seat, call.screenshots)
    except DadError as error:
        run, seat = _expected(deck, call.pane)
        table.apply(deck, run.id, phases.missed, seat, f"gave no valid hand-off: {error}")
        next_step = (
            "Put that right and hand off once more" if seat.misses < phases.REPAIRS else "The run is paused"
        )
        raise DadError(f"the hand-off was refused: {error}. {next_step}.", error.code) from None
    run, seat = _expected(deck, call.pane)
    with deck.change() as tx:
        table.save(tx, phases.handed_off(run, seat, output))
        tx.answer(None)


def _keep(run: TeamRun, seat: Seat, pictures: Mapping[str, bytes]) -> list[str]:
    os.makedirs(workspace.screenshots(run), 0o700, exist_ok=True)
    names = []
    for given, data in pictures.items():
        stem, suffix = os.path.splitext(given)
        if suffix.lower() not in PICTURES:
            raise DadError(f"a screenshot's name must end in one of {', '.join(PICTURES)}", "invalid")
        names.append(f"{run.head[:8]}-{seat.role}-{slug(stem)[:40]}{suffix}")
        Path(workspace.screenshots(run, names[-1])).write_bytes(data)
    return names


@registry.on_event
def _hear(tx: Transaction, agent: Agent, event: Event) -> None:
    if (
        event.kind not in ("prompt", "turn_end")
        or event.subagent
        or not (place := _place_of(tx.state, agent.id))
    ):
        return
    run, seat = place
    if event.kind == "prompt":
        table.save(tx, phases.spoken_to(run, seat))
    elif _is_owed(seat) and not event.background and not mailbox.queue(tx.state, agent.id):
        table.save(tx, phases.missed(run, seat, "stopped without a hand-off"))
        if seat.misses < phases.REPAIRS:
            _tell(tx, agent.id, briefs.reminder(seat.brief), seat.brief)


def _is_owed(seat: Seat) -> bool:
    return not seat.output and seat.misses <= phases.REPAIRS


@AGENTS.reacts
def _follow_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if not old or not old.role or not (place := _place_of(tx.state, old.id)):
        return
    run, seat = place
    if not new:
        run = phases.with_seat(run, seat.role, agent="")
        # A whole tab that is closed takes its run with it.
        table.save(tx, run if seat.output else phases.pause(run, f"the pane of {seat.role} was closed"))
    elif (spent := (new.tokens or 0) - (old.tokens or 0)) > 0:
        table.save(tx, replace(run, tokens=(run.tokens or 0) + spent))
    elif has_ended(new) and not has_ended(old) and _is_owed(seat):
        how = new.detail or attention.describe_exit(new.exit_code or 0)
        table.save(tx, phases.missed(run, seat, f"{how} before its hand-off"))
        if seat.misses < phases.REPAIRS:
            _carry_on(tx, launch.again(tx, new, resume=True))


@registry.on_restart
def _restarted(tx: Transaction, agent: Agent) -> None:
    if place := _place_of(tx.state, agent.id):
        table.save(tx, phases.spoken_to(*place))
        _carry_on(tx, agent)


@registry.on_restore
def _carry_on(tx: Transaction, agent: Agent) -> None:
    if (place := _place_of(tx.state, agent.id)) and _is_owed(place[1]):
        _tell(tx, agent.id, briefs.carry_on(place[1].brief), place[1].brief)


@TEAM_RUNS.reacts
def _dismiss(tx: Transaction, old: TeamRun | None, new: TeamRun | None) -> None:
    for seat in old.seats if old else ():
        if seat.agent and not (new and seat_of(new, seat.agent)):
            tx.delete(AGENTS, seat.agent)
