"""One run of a schedule, from its start to its outcome. A run that is `starting` is owed, also after a crash."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Sized
from dataclasses import replace
from typing import Any

from dad.config.project import Orchestration
from dad.config.schedules import Schedule
from dad.core import names
from dad.core import schedules as rules
from dad.core.records import OPEN, Agent, Attention, Message
from dad.core.runs import Run
from dad.core.schedules import Fire, State, Timetable
from dad.daemon import launch, mailbox, notify, registry, runs
from dad.daemon.deck import Deck
from dad.daemon.schedules.tables import FIRES, TIMETABLES
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION, MESSAGES, RUNS
from dad.errors import DadError
from dad.local import rival

log = logging.getLogger(__name__)
# Starts an agent for each of a schedule's issues, and returns them.
dispatches_issues: registry.Hooks[Callable[[Deck, Schedule], Awaitable[Sized]]] = registry.Hooks()
_starting: dict[str, asyncio.Task[None]] = {}


def begin(tx: Transaction, schedule: Schedule, cause: rules.Cause, due_at: float) -> Fire:
    if cause != "run-now" and rival.is_running():
        _alert(tx, "rival", "Schedules are on hold", rival.NOTICE)
        return skip(tx, schedule.name, cause, due_at, rival.NOTICE)
    tx.delete(ATTENTION, "schedule-rival")
    if not _make_way(tx, schedule):
        return skip(tx, schedule.name, cause, due_at, rules.STILL_ACTIVE)
    fire = tx.put(FIRES, _new(tx, schedule.name, cause, due_at))
    tx.after(lambda: _start(tx.deck, fire))
    return fire


def skip(tx: Transaction, name: str, cause: rules.Cause, due_at: float, reason: str) -> Fire:
    for last in tx.state.history(FIRES, name, 1):
        if (last.state, last.cause, last.reason) == ("skipped", cause, reason):
            return tx.put(FIRES, replace(last, count=last.count + 1))
    return tx.put(FIRES, replace(_new(tx, name, cause, due_at), state="skipped", reason=reason))


def living_agent(deck: Deck, agent_id: str) -> Agent | None:
    agent = deck[AGENTS].get(agent_id)
    gone = not agent or agent.status == "Exited" or (agent.status == "NoAgent" and agent.kind)
    return None if gone else agent


def _new(tx: Transaction, name: str, cause: rules.Cause, due_at: float) -> Fire:
    id = f"f-{tx.next_id('fire')}"
    return Fire(id=id, schedule=name, cause=cause, due_at=due_at, created_at=tx.now)


def _make_way(tx: Transaction, schedule: Schedule) -> bool:
    """Give up on an earlier run that has hung. False if one is rightly still active."""
    patience = tx.deck.settings.schedule_overdue_secs
    for fire in [each for each in tx[FIRES].values() if each.schedule == schedule.name]:
        agent = tx[AGENTS].get(fire.agent)
        shared = not schedule.new_tab_per_fire and fire.agent == tx[TIMETABLES][schedule.name].agent
        if rules.holds_back(fire, agent, shared):
            if not rules.is_hung(fire, agent, tx.now, patience):
                return False
            _settle(tx, fire, "failed", f"no progress for {patience} s, so the next run opened a new tab")
            tx.update(TIMETABLES, schedule.name, agent="")
            if task := _starting.get(fire.id):
                tx.after(task.cancel)
    return True


def _start(deck: Deck, fire: Fire) -> None:
    _starting[fire.id] = deck.spawn(_carry_out(deck, fire))
    _starting[fire.id].add_done_callback(lambda _: _starting.pop(fire.id))


async def _carry_out(deck: Deck, fire: Fire) -> None:
    try:
        if not (timetable := deck[TIMETABLES].get(fire.schedule)):
            raise DadError("the schedule was removed")
        schedule = Schedule.model_validate(timetable.entry)
        await asyncio.to_thread(_make_directory, schedule.directory)
        if schedule.issue_dispatch:
            started = [len(await dispatch(deck, schedule)) for dispatch in dispatches_issues]
            with deck.change() as tx:
                _settle(tx, fire, "finished", f"issues started: {sum(started)}")
        else:
            await _prompt(deck, fire, schedule, await asyncio.to_thread(schedule.orchestration))
    except (DadError, OSError) as failure:
        with deck.change() as tx:
            _settle(tx, fire, "failed", str(failure))


def _make_directory(directory: str) -> None:
    try:
        os.makedirs(directory, exist_ok=True)
    except OSError as error:
        raise DadError(f"could not create working_dir {directory}: {error.strerror}") from None


async def _prompt(deck: Deck, fire: Fire, schedule: Schedule, team: Orchestration | None) -> None:
    opened = f"{schedule.directory}: {f'orchestration {team.name}' if team else schedule.command}"
    timetable = deck[TIMETABLES].get(schedule.name)
    last = (
        timetable.agent if timetable and timetable.opened == opened and not schedule.new_tab_per_fire else ""
    )
    draft = await mailbox.draft(schedule.directory, schedule.prompt)
    await _wait_for_a_pause_in_typing(deck, last)
    if team and not living_agent(deck, last):
        name = f"{team.name} · {os.path.basename(schedule.directory)}"
        plan = await runs.prepare(deck, schedule.directory, team.name, name)
        with deck.change() as tx:
            name = rules.run_name(plan.name, {run.name for run in tx[RUNS].values()})
            run = runs.start(tx, replace(plan, name=name))
            _follow(tx, fire, mailbox.post(tx, draft, run.members[run.lead]), opened)
    else:
        with deck.change() as tx:
            agent = living_agent(deck, last) or _open_agent(tx, schedule, tx[AGENTS].get(last))
            _follow(tx, fire, mailbox.post(tx, draft, agent.id), opened)


async def _wait_for_a_pause_in_typing(deck: Deck, agent_id: str) -> None:
    """The mailbox keeps out of a draft. This also keeps out of the gaps in a person's conversation."""
    give_up = time.time() + deck.settings.draft_defer_cap_ms / 1000
    while agent := living_agent(deck, agent_id):
        viewing = "#{?client_control_mode,,#{pane_id}} #{client_activity}"
        clients = [line.partition(" ") for line in await deck.tmux.run(["list-clients", "-F", viewing])]
        typed_at = max((int(at) for pane, _, at in clients if pane and pane == agent.tmux_pane), default=0)
        if (wait := min(typed_at + deck.settings.reuse_debounce_ms / 1000, give_up) - time.time()) <= 0:
            return
        await asyncio.sleep(wait)


def _open_agent(tx: Transaction, schedule: Schedule, last: Agent | None) -> Agent:
    if last and last.status == "Exited":
        return launch.again(tx, last)  # Or a command that exits would leave a dead pane for each run.
    name = names.unused(names.clean(schedule.name), {agent.name for agent in tx[AGENTS].values()})
    return launch.create(tx, dir=schedule.directory, name=name, command=schedule.command)


def _follow(tx: Transaction, fire: Fire, message: Message, opened: str) -> None:
    for earlier in [each for each in tx[FIRES].values() if each.agent == message.to]:
        _settle(tx, earlier, "ended", "the next run began")
    run = tx[AGENTS][message.to].run
    tx.update(FIRES, fire.id, state="waiting", agent=message.to, run=run, message=message.id)
    if fire.schedule in tx[TIMETABLES]:
        tx.update(TIMETABLES, fire.schedule, agent=message.to, opened=opened)


def _settle(tx: Transaction, fire: Fire, state: State, reason: str) -> None:
    tx.update(FIRES, fire.id, state=state, reason=reason)
    message = tx[MESSAGES].get(fire.message)
    if state == "failed" and message and message.state in OPEN:
        tx.update(MESSAGES, message.id, state="cancelled", reason=reason)


def _review(tx: Transaction, concerns: Callable[[Fire], bool]) -> None:
    for fire in [each for each in tx[FIRES].values() if concerns(each)]:
        if message := tx.state.find(MESSAGES, fire.message):
            _settle(
                tx, fire, *rules.progress(fire, message, tx[AGENTS].get(fire.agent), tx[RUNS].get(fire.run))
            )


@MESSAGES.reacts
def _message_moved(tx: Transaction, old: Message | None, new: Message | None) -> None:
    if new:
        _review(tx, lambda fire: fire.message == new.id)


@AGENTS.reacts
def _agent_moved(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and (not new or new.status != old.status):
        _review(tx, lambda fire: fire.agent == old.id)


@RUNS.reacts
def _run_moved(tx: Transaction, old: Run | None, new: Run | None) -> None:
    if old:
        _review(tx, lambda fire: fire.run == old.id)


def log_problem(schedule: str, problem: str) -> None:
    log.warning('[scheduler] task "%s": %s', schedule, problem)  # Users' monitoring looks for this tag.


@FIRES.reacts
def _announce(tx: Transaction, old: Fire | None, new: Fire | None) -> None:
    if not new or (old and old.state == new.state):
        return
    line = f"{new.schedule} {new.state}: {new.reason}".removesuffix(": ")
    tx.log("schedule", new.agent, line)
    if new.state in ("failed", "skipped"):
        log_problem(new.schedule, f"{new.state}: {new.reason}")
    if new.schedule in tx[TIMETABLES] and new.state not in (*rules.UNDELIVERED, "skipped"):
        tx.update(TIMETABLES, new.schedule, failure=new.reason if new.state == "failed" else "")
    if new.state == "finished" and new.agent and not new.run:
        reply = tx[AGENTS][new.agent].last_message if new.agent in tx[AGENTS] else ""
        title = f"{new.schedule} has finished"
        news = Attention(id=new.id, kind="finished", title=title, text=reply, agent=new.agent, since=tx.now)
        notify.queue(tx, news)


@TIMETABLES.reacts
def _show_failure(tx: Transaction, old: Timetable | None, new: Timetable | None) -> None:
    if new and new.failure and not (old and old.failure == new.failure):
        _alert(tx, f"of-{new.id}", f"Schedule {new.id} failed", new.failure, ref=new.id, agent=new.agent)
    elif old and old.failure and not (new and new.failure):
        tx.delete(ATTENTION, f"schedule-of-{old.id}")


def _alert(tx: Transaction, about: str, title: str, text: str, **fields: Any) -> None:
    id = f"schedule-{about}"
    since = tx[ATTENTION][id].since if id in tx[ATTENTION] else tx.now
    tx.put(ATTENTION, Attention(id=id, kind="schedule", title=title, text=text, since=since, **fields))


@registry.on_start
def _start_what_is_owed(deck: Deck) -> None:
    for fire in deck[FIRES].values():
        if fire.state == "starting":
            _start(deck, fire)
