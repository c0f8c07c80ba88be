"""Handing a task to a worker, and its report back. Routing is by run, never by role name or directory."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from dad.api.runs import Ack, Delegate, Delegated, ListTasks, WorkDone
from dad.config.project import Role
from dad.core import briefing
from dad.core import mailbox as rules
from dad.core.events import Event
from dad.core.records import OPEN, Agent, Attention, Message
from dad.core.runs import OWED, Run, Task, TaskState, credited
from dad.core.status import shorten
from dad.daemon import handoff, mailbox, runs
from dad.daemon.deck import Deck
from dad.daemon.handoff import Written
from dad.daemon.registry import Hooks, on_event, serves
from dad.daemon.state import State, Transaction
from dad.daemon.tables import AGENTS, ATTENTION, MESSAGES, RUNS, TASKS
from dad.errors import DadError

# Before any report is accepted. Raise DadError to refuse it; the reporter sees the message.
before_work_done: Hooks[Callable[[Deck, Agent, WorkDone], Awaitable[None]]] = Hooks()
# A standalone agent's report, or an orchestrator's `--done`. Return True to take it; else it goes to the inbox.
on_final_report: Hooks[Callable[[Transaction, Agent, str], bool | None]] = Hooks()

_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def _in_turn(run_id: str) -> asyncio.Lock:
    """A run's hand-offs go one at a time, since each chooses a file name and then writes it."""
    return _locks.setdefault(run_id, asyncio.Lock())


def owed_by(state: State, worker: str) -> list[Task]:
    return [task for task in state[TASKS].values() if task.worker == worker and task.state in OWED]


def end(tx: Transaction, task: Task, state: TaskState, reason: str = "") -> None:
    tx.update(TASKS, task.id, state=state, reason=reason, ended_at=tx.now)


async def _save(deck: Deck, run: Run, stem: str, id: str, text: str, unread: set[str]) -> tuple[Written, str]:
    """Write a hand-off under its usual name if that loses nothing, else under its own.

    Also returns the usual name if somebody else's file is there.
    """
    usual = f"{run.folder}/{stem}.md"
    if usual not in unread and (file := await handoff.save(deck, run.dir, usual, text)):
        return file, ""
    if not (file := await handoff.save(deck, run.dir, f"{run.folder}/{stem}-{id}.md", text)):
        raise DadError(f"a file is in the way of {stem}-{id}.md", "storage")
    return file, "" if usual in unread else usual


def _why_unreachable(deck: Deck, run: Run, name: str, role: Role | None) -> str:
    worker = deck[AGENTS].get(run.members.get(name, ""))
    if name == run.lead:
        return "the orchestrator cannot delegate to itself"
    if not role:
        return f"no such role; the workers are {', '.join(each for each in run.members if each != run.lead)}"
    if not worker:
        return "it is not running; start it with `pane spawn`"
    if worker.status == "Exited" and not role.clear and not owed_by(deck, worker.id):
        return "it has exited; start it with `pane restart`"
    return ""


@serves(Delegate)
async def delegate(deck: Deck, call: Delegate) -> Delegated:
    async with _in_turn(runs.led_by(deck, call.pane, "delegate").id):
        run, outcome = runs.led_by(deck, call.pane, "delegate"), Delegated()
        roles, timeout = await runs.current_roles(run)
        files, texts = {}, {}
        for name in dict.fromkeys(call.to):
            owed = owed_by(deck, run.members.get(name, ""))
            if why := _why_unreachable(deck, run, name, roles.get(name)):
                outcome.missed[name] = why
            elif owed and not call.supersede and not owed[-1].inherited:
                outcome.busy[name] = owed[-1].id
            else:
                id, role = outcome.sent.setdefault(name, mailbox.new_id()), roles[name]
                text = texts[name] = briefing.task(
                    id, name, role.prompt_template, call.task, runs.shell_of(role)
                )
                unread = {task.file for task in deck[TASKS].values() if task.run == run.id and not role.clear}
                files[name], _ = await _save(deck, run, f"worker-task-{name}", id, text, unread)
        with deck.change() as tx:
            for name, id in outcome.sent.items():
                worker = deck.agent(run.members[name])
                for earlier in owed_by(deck, worker.id):
                    outcome.superseded[name] = earlier.id
                task = Task(
                    id=id, run=run.id, role=name, worker=worker.id, sender=call.pane, title=shorten(call.task, 120),
                    file=files[name].name, timeout=timeout, require_checks=roles[name].require_checks,
                    created_at=tx.now,
                )  # fmt: skip
                _hand_over(tx, task, worker, roles[name])
                handoff.record(tx, files[name])
                tx.put_text(f"task:{id}", call.task)
                tx.put_text(f"message:{id}", texts[name])
                tx.update(RUNS, run.id, done_at=0)
            return tx.answer(outcome)


def _hand_over(tx: Transaction, task: Task, worker: Agent, role: Role) -> None:
    earlier, edited = owed_by(tx.state, worker.id), runs.follow_file(tx, worker, role)
    for old in earlier:
        end(tx, old, "dropped" if role.clear else "superseded", f"superseded by {task.id}")
    # An agent that has had no prompt yet is as fresh as a new one, and is there already.
    unused = worker.kind and not worker.turns and not mailbox.queue(tx.state, worker.id)
    changed = (edited.command, edited.kind) != (worker.command, worker.kind)
    gone = worker.status == "Exited" or (worker.status == "NoAgent" and bool(worker.kind))
    fresh = gone or (role.clear and (changed or not unused))
    interrupts = bool(earlier) and role.clear
    tx.put(TASKS, task)
    line = mailbox.line(
        briefing.task_pointer(task.file), id=task.id, kind="task", sender=task.sender, file=task.file,
        fresh=fresh or interrupts, interrupts=interrupts,
    )  # fmt: skip
    mailbox.post(tx, line, worker.id)
    tx.log("delegate", task.sender, f"{task.id} to {task.role}: {task.title}")


@MESSAGES.reacts
def _follow_delivery(tx: Transaction, old: Message | None, new: Message | None) -> None:
    if not new or not (task := tx[TASKS].get(new.id)):
        return
    if new.state == "sent" and not task.sent_at:
        tx.update(TASKS, task.id, sent_at=tx.now)
    elif new.state in ("confirmed", "unconfirmed") and not task.delivered_at:
        state = "working" if task.state == "sending" else task.state
        tx.update(
            TASKS, task.id, state=state, delivered_at=tx.now, heard=task.heard or new.state == "confirmed"
        )


@TASKS.reacts
def _when_over(tx: Transaction, old: Task | None, new: Task | None) -> None:
    if (
        not old
        or not new
        or old.state not in (*OWED, "superseded")
        or new.state in OWED
        or old.state == new.state
    ):
        return
    for notice in old.notices if new.state != "failed" else ():
        mailbox.withdraw(tx, notice, "its task is over")
    if new.state != "superseded" and (message := tx[MESSAGES].get(new.id)) and message.state in OPEN:
        tx.update(MESSAGES, message.id, state="cancelled", reason=new.reason)


def _confirm(tx: Transaction, task: Task) -> None:
    tx.update(TASKS, task.id, heard=True)
    if (message := tx[MESSAGES].get(task.id)) and message.state in OPEN:
        tx.put(MESSAGES, rules.confirmed(message, tx[AGENTS][task.worker], tx.now))
        tx.react()


@serves(Ack)
async def ack(deck: Deck, call: Ack) -> None:
    if task := credited(deck[TASKS].values(), call.pane, call.delivery):
        with deck.change() as tx:
            _confirm(tx, task)


@serves(WorkDone)
async def work_done(deck: Deck, call: WorkDone) -> None:
    launch_number = deck[AGENTS][call.pane].launch
    for hook in before_work_done:
        await hook(deck, deck.agent(call.pane), call)
    agent = deck.agent(call.pane)
    if not agent.role or agent.lead or agent.run not in deck[RUNS] or not deck[RUNS][agent.run].lead:
        with deck.change() as tx:
            _final_report(tx, agent, call)
            return tx.answer(None)
    async with _in_turn(agent.run):
        run, id = runs.find(deck, agent.run), mailbox.new_id()
        # If it has been restarted since it spoke, the task that it has now is not the one it means.
        current = deck.agent(call.pane).launch == launch_number
        task = credited(deck[TASKS].values(), agent.id, call.delivery) if current else None
        stem = f"work-done-{agent.role}"
        unread = {each.file for each in deck[MESSAGES].values() if each.to == run.members[run.lead]}
        file, displaced = await _save(
            deck, run, stem, id, call.report, unread if task else {f"{run.folder}/{stem}.md"}
        )
        line = briefing.report_pointer(agent.role, task, file.name, displaced, call.report)
        with deck.change() as tx:
            if task and task.id in tx[TASKS]:
                _confirm(tx, task)
                tx.update(TASKS, task.id, state="done", reason="", ended_at=tx.now, report_file=file.name)
                tx.put_text(f"report:{task.id}", call.report)
            draft = mailbox.line(line, id=id, kind="report", sender=agent.id, file=file.name)
            mailbox.post(
                tx, replace(draft, body=call.report, file=file), tx[RUNS].get(run.id, run).members[run.lead]
            )
            tx.log("work-done", agent.id, f"{task.id if task else 'unsolicited'}: {shorten(call.report)}")
            return tx.answer(None)


def _final_report(tx: Transaction, agent: Agent, call: WorkDone) -> None:
    final = call.done or not agent.lead
    subject = agent.run if agent.lead else agent.id
    tx.put_text(f"report:{subject}", call.report)
    tx.log("work-done", agent.id, shorten(call.report))
    if final and agent.lead:
        tx.update(RUNS, agent.run, done_at=tx.now)
    if not (final and any([hook(tx, agent, call.report) for hook in on_final_report])):  # noqa: C419 (all must run)
        name = tx[RUNS][agent.run].name if agent.lead else agent.name
        item = Attention(
            id=f"done-{subject}", kind="review", title=f"{name} {'has finished' if final else 'reports'}",
            text=shorten(call.report, 2000), agent=agent.id, run=agent.run, ref=f"report:{subject}", since=tx.now,
        )  # fmt: skip
        tx.put(ATTENTION, item)


def _seen(tx: Transaction, agent: Agent) -> None:
    """Prompting an agent again, or closing it, shows that a person has seen its last report."""
    if (id := f"done-{agent.run if agent.lead else agent.id}") in tx[ATTENTION]:
        tx.delete(ATTENTION, id)


@on_event
def _prompted(tx: Transaction, agent: Agent, event: Event) -> None:
    if event.kind == "prompt" and "[delivery d-" not in event.text:
        _seen(tx, agent)


@AGENTS.reacts
def _closed(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and not new:
        _seen(tx, old)


@serves(ListTasks)
async def list_tasks(deck: Deck, call: ListTasks) -> list[Task]:
    if call.run and (closed := deck.history(TASKS, call.run, call.limit)):
        return closed
    chosen = [runs.find(deck, call.run)] if call.run else deck[RUNS].values()
    return [task for run in chosen for task in deck.history(TASKS, run.id, call.limit)]
