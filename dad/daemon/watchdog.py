"""Telling an orchestrator about a worker that is stuck, and a person about an orchestrator that is."""

import time
from contextlib import suppress

from dad.core import watchdog
from dad.core.records import Agent, Attention, Message
from dad.core.runs import OWED, Task
from dad.core.watchdog import Finding, Patience
from dad.daemon import delegations, mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION, MESSAGES, RUNS, TASKS
from dad.errors import DadError

_pane_ends: dict[str, str] = {}  # By task: what its worker's pane showed, for the report that is due.


def _next(deck: Deck, task: Task) -> tuple[float, Finding] | None:
    if not (worker := deck[AGENTS].get(task.worker)):
        return None
    settings, mail = deck.settings, mailbox.queue(deck, worker.id)
    quiet = settings.delegate_no_event_window_ms
    patience = Patience(
        quiet=quiet and quiet / 1000,
        waiting=settings.waiting_notice_debounce_ms / 1000,
        stopped=settings.turn_end_notice_ms / 1000,
        resends=bool(settings.delegate_retry_schedule_ms and worker.kind),
    )
    restarting = worker.status in ("Exited", "NoAgent") and any(message.fresh for message in mail)
    return watchdog.next_finding(task, worker, bool(mail), restarting, patience)


def _due(deck: Deck, task: Task) -> float | None:
    found = _next(deck, task)
    return found[0] if found and _pane_ends.get(task.id) != "…" else None


def _fire(tx: Transaction, task: Task) -> None:
    found = _next(tx.deck, task)
    assert found
    if found[1] in watchdog.SHOWS_PANE and task.id not in _pane_ends:
        _pane_ends[task.id] = "…"
        tx.after(lambda: tx.deck.spawn(_look_at_pane(tx.deck, task)))
    else:
        _report(tx, task, found[1], _pane_ends.pop(task.id, ""))


async def _look_at_pane(deck: Deck, task: Task) -> None:
    """The deadline then fires again, if it still holds, with the text in hand."""
    shown = ""
    with suppress(DadError, KeyError):
        shown = await deck.tmux.text(deck[AGENTS][task.worker].tmux_pane)
    _pane_ends[task.id] = " ".join(word for word in shown.split() if any(c.isalnum() for c in word))
    deck.timers.review(TASKS, task.id)
    if (_due(deck, deck[TASKS].get(task.id, task)) or 0) > time.time() or task.id not in deck[TASKS]:
        del _pane_ends[task.id]


def _report(tx: Transaction, task: Task, finding: Finding, pane: str) -> None:
    worker = tx[AGENTS][task.worker]
    task = tx.put(TASKS, watchdog.after(task, finding, worker, tx.now))
    tx.log("watchdog", worker.id, f"{task.id} ({task.role}): {finding}")
    if finding in watchdog.REPORTS and (run := tx[RUNS].get(task.run)):
        line = mailbox.line(watchdog.report(task, finding, worker, pane, tx.now))
        notice = mailbox.post(tx, line, run.members[run.lead])
        tx.update(TASKS, task.id, notices=(*task.notices[-20:], notice.id))


registry.deadlines(registry.Deadline(TASKS, _due, _fire))


def _review(tx: Transaction, worker: str) -> None:
    for task in tx[TASKS].values():
        if task.worker == worker:
            tx.after(lambda id=task.id: tx.deck.timers.review(TASKS, id))  # type: ignore[misc]


@MESSAGES.reacts
def _on_message(tx: Transaction, old: Message | None, new: Message | None) -> None:
    if not new:
        return
    _review(tx, new.to)
    task = tx[TASKS].get(new.id)
    if task and new.state in ("failed", "cancelled") and task.worker in tx[AGENTS]:
        if "quiet" not in task.told and task.state in OWED:
            _report(tx, task, "quiet", f"(the task was not delivered: {new.reason})")
        delegations.end(tx, task, "failed", new.reason)


@AGENTS.reacts
def _on_agent(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if not old or not old.run:
        return
    if old.lead:
        _mind_orchestrator(tx, old, new)
    elif new:
        _review(tx, new.id)
        if old.status == "WaitingForInput" and new.request != old.request:
            _withdraw_waiting(tx, new)


def _withdraw_waiting(tx: Transaction, worker: Agent) -> None:
    """A question that has been answered is no longer news."""
    for task in delegations.owed_by(tx.state, worker.id):
        for id in task.notices:
            if (notice := tx[MESSAGES].get(id)) and notice.text.startswith(watchdog.REPORTS["waiting"][0]):
                mailbox.withdraw(tx, id, "the question was answered")


def _mind_orchestrator(tx: Transaction, old: Agent, new: Agent | None) -> None:
    """Errors, limits and crashes reach the list by themselves; this is for one that leaves quietly."""
    id, run = f"lead-{old.run}", tx[RUNS].get(old.run)
    gone = (
        not new
        or (new.status == "NoAgent" and bool(new.active_at))
        or (new.status == "Exited" and not new.exit_code)
    )
    if not run or not gone:
        if id in tx[ATTENTION]:
            tx.delete(ATTENTION, id)
    elif owed := [task.role for task in tx[TASKS].values() if task.run == run.id and task.state in OWED]:
        advice = f"Reports are kept until it is back: `dad restart {run.id}/{old.role}`."
        item = Attention(
            id=id, kind="exited", title=f"The orchestrator of {run.name} is gone while work is open",
            text=f"Still working: {', '.join(owed)}. {advice}", agent=new.id if new else "", run=run.id,
            since=new.since if new else tx.now,
        )  # fmt: skip
        tx.put(ATTENTION, item)


@registry.on_time_jump
def _excuse(tx: Transaction, seconds: float) -> None:
    for task in list(tx[TASKS].values()):
        tx.update(TASKS, task.id, excused=task.excused + seconds, waiting_told_at=0)
        if worker := tx[AGENTS].get(task.worker):
            tx.update(AGENTS, worker.id, since=min(worker.since + max(seconds, 0), tx.now))
