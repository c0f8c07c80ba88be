"""What becomes of a run's open work when an agent forgets, is replaced, is closed or is restored."""

from dad.config import project
from dad.core import briefing
from dad.core.events import Event
from dad.core.records import Agent, Attention
from dad.core.runs import OWED, Run, Task
from dad.daemon import delegations, mailbox, registry, restore
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION, MESSAGES, RUNS, TASKS
from dad.errors import DadError


def _open_tasks(tx: Transaction, run: Run) -> list[Task]:
    return [task for task in tx[TASKS].values() if task.run == run.id and task.state in OWED]


def _run_of(tx: Transaction, agent: Agent) -> Run | None:
    run = tx[RUNS].get(agent.run)
    return run if run and run.lead and agent.role else None


def _remind(tx: Transaction, run: Run, lead: Agent, why: str) -> None:
    if not any(message.kind == "context" for message in mailbox.queue(tx.state, lead.id)):
        mailbox.post(
            tx,
            mailbox.line(briefing.reminder(run.context, _open_tasks(tx, run), why), kind="context"),
            lead.id,
        )


@registry.on_event
def _after_forgetting(tx: Transaction, agent: Agent, event: Event) -> str | None:
    cleared = event.kind == "started" and event.origin == "clear"
    if (event.kind != "compact_end" and not cleared) or not agent.lead or not (run := _run_of(tx, agent)):
        return None
    why = f"Your conversation was {'cleared' if cleared else 'compacted'}"
    if event.hears_reply:
        return briefing.reminder(run.context, _open_tasks(tx, run), why)
    _remind(tx, run, agent, why)
    return None


def _replace_orchestrator(tx: Transaction, run: Run, lead: Agent) -> None:
    for task in _open_tasks(tx, run):
        tx.update(TASKS, task.id, inherited=True)
    _remind(tx, run, lead, "You are taking over from an earlier session")
    if f"lead-{run.id}" in tx[ATTENTION]:
        tx.delete(ATTENTION, f"lead-{run.id}")


def _carry_on(tx: Transaction, task: Task) -> None:
    """The worker is back, so what was said about its end no longer holds."""
    for notice in task.notices:
        mailbox.withdraw(tx, notice, "the worker is back")
    tx.update(TASKS, task.id, told=[finding for finding in task.told if finding == "timeout"])
    if task.state == "working" and all(
        each.file != task.file for each in mailbox.queue(tx.state, task.worker)
    ):
        mailbox.post(tx, mailbox.line(briefing.resume_task(task), kind="task", file=task.file), task.worker)


def _drop(tx: Transaction, worker: Agent, why: str) -> None:
    for task in [task for task in tx[TASKS].values() if task.worker == worker.id]:
        delegations.end(tx, task, "dropped", why)
        if task.state in OWED and task.run in tx[RUNS] and why != "its worker was restarted":
            item = Attention(
                id=f"dropped-{task.id}", kind="notice", title=f"The task of {task.role} was dropped: {why}",
                text=f"Its orchestrator is still waiting for: {task.title}", run=task.run, since=tx.now,
            )  # fmt: skip
            tx.put(ATTENTION, item)


@registry.on_restart
def _restarted(tx: Transaction, agent: Agent) -> None:
    if not (run := _run_of(tx, agent)):
        return
    if agent.lead:
        if not agent.resume:
            _replace_orchestrator(tx, run, agent)
        return
    for task in [task for task in tx[TASKS].values() if task.worker == agent.id and task.delivered_at]:
        if agent.resume and task.state in OWED:
            _carry_on(tx, task)
        elif not agent.resume:
            delegations.end(tx, task, "dropped", "its worker was restarted")


@AGENTS.reacts
def _left(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and old.role and (not new or not new.role):
        _drop(tx, old, "its role is no longer in the project file" if new else "its worker was closed")


@RUNS.reacts
def _closed(tx: Transaction, old: Run | None, new: Run | None) -> None:
    if old and not new:
        for item in [
            item
            for item in tx[ATTENTION].values()
            if item.run == old.id and item.kind in ("notice", "exited")
        ]:
            tx.delete(ATTENTION, item.id)


def _why_no_role(run: Run, agent: Agent) -> str:
    try:
        roles = project.load(run.dir).pick(run.orchestration).roles
    except DadError as error:
        # A file that is only broken will be mended, and the run should still be there then.
        return str(error) if error.code in ("no_project", "no_orchestration", "not_found") else ""
    return (
        ""
        if any(role.name == agent.role for role in roles)
        else f"{project.FILE_NAME} no longer has that role"
    )


def _was_interrupted(tx: Transaction, agent: Agent) -> bool:
    taken = [message for message in tx.state.history(MESSAGES, agent.id, 20) if message.state == "confirmed"]
    return bool(taken) and (not taken[-1].answered_at or bool(taken[-1].reason))


@registry.on_restore
def _restored(tx: Transaction, agent: Agent) -> None:
    if not (run := _run_of(tx, agent)):
        return
    if why := _why_no_role(run, agent):
        restore.warn(tx, agent.id, f"{run.name}/{agent.role} was restored as a plain agent", why)
        tx.update(AGENTS, agent.id, run="", role="", lead=False, allow=())
        tx.update(RUNS, run.id, members={**run.members, agent.role: ""})
    elif not agent.lead:
        for task in delegations.owed_by(tx.state, agent.id):
            _carry_on(tx, task)
    elif not agent.resume:
        _replace_orchestrator(tx, run, agent)
    elif _was_interrupted(tx, agent):
        _remind(tx, run, agent, "The deck was restarted in the middle of your turn")
