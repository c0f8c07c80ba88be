"""When an orchestrator is told that a worker is stuck, and in what words."""

from dataclasses import dataclass, replace
from typing import Literal

from dad.core.prompts import FROM_DAEMON, fence, with_excerpt
from dad.core.records import Agent
from dad.core.runs import OWED, Task

Finding = Literal[
    "timeout", "quiet", "waiting", "stopped", "blocked", "exited", "stillborn", "unstartable", "expired"
]
EXPIRY_SECONDS = 7 * 86400
QUIET_SECONDS = 30
EXIT_GRACE_SECONDS = 0.5  # A report may still be on its way from a process that has just ended.
CANNOT_RUN = (126, 127)
ENDS_THE_TASK: frozenset[Finding] = frozenset({"stillborn", "unstartable", "expired"})

# Each report's opening words, which users' prompts match on, and then its advice.
REPORTS: dict[Finding, tuple[str, str]] = {
    "timeout": (
        "A delegated worker has not responded with work-done",
        "It was given the task {age} ago and was last active {idle} ago. Keep waiting if the task is long; "
        "otherwise restart it, reassign the task, or tell the user.",
    ),
    "quiet": (
        "⚠ delegated worker went quiet",
        "It shows no sign of having started. Delegate again with --supersede, or tell the user. Its pane ends:",
    ),
    "waiting": (
        "A delegated worker is waiting for input",
        "Only the user can answer it. Tell the user, or give the task to another role. It is asking:",
    ),
    "stopped": (
        "A delegated worker ended its turn without work-done",
        "It still owes the task. Answer it with delegate --supersede, or ask the user. It last said:",
    ),
    "blocked": (
        "⚠ delegated worker blocked by a provider usage limit",
        "A limit can lift by itself. If it is still blocked, reassign the task or tell the user. Its provider said:",
    ),
    "exited": (
        "⚠ delegated worker exited without work-done",
        "It still owes the task: use pane restart, or delegate with --supersede. A work-done that follows this "
        "report overrules it. Its pane ends:",
    ),
    "stillborn": (
        "⚠ delegated worker never came up",
        "It exited before taking the task, which was not delivered. The same command will fail again, so use "
        "another role or tell the user. Its pane ends:",
    ),
    "unstartable": (
        "⚠ delegated worker respawn failed",
        "Its command could not be run, so the task was not delivered. It will fail again until the role is fixed; "
        "use another role or tell the user. The error:",
    ),
}
SHOWS_PANE: frozenset[Finding] = frozenset({"quiet", "waiting", "exited", "stillborn", "unstartable"})


@dataclass(frozen=True)
class Patience:
    """The settings, in seconds. 0 turns a report off."""

    quiet: float | None
    waiting: float
    stopped: float
    resends: bool


def next_finding(
    task: Task, worker: Agent, has_mail: bool, restarting: bool, patience: Patience
) -> tuple[float, Finding]:
    """What will be wrong with a task next, and when, unless something changes first."""
    began = (task.delivered_at or task.created_at) + task.excused
    due: dict[Finding, float] = {"expired": began + EXPIRY_SECONDS}
    if task.state not in OWED:
        return due["expired"], "expired"
    if task.timeout:
        due["timeout"] = began + task.timeout
    window = min(task.timeout, QUIET_SECONDS) if patience.quiet is None else patience.quiet
    # While the mailbox can still try again, it is the one to say when it has given up.
    mailbox_is_on_it = task.state == "sending" and (
        patience.resends or worker.status in ("Starting", "WaitingForInput")
    )
    if (
        window
        and task.sent_at
        and not task.heard
        and not mailbox_is_on_it
        and worker.status not in ("Blocked", "Exited")
    ):
        if task.state == "sending" or worker.active_at < task.sent_at:
            due["quiet"] = task.sent_at + task.excused + window
    if not restarting:
        due |= _by_status(task, worker, has_mail, patience)
    return min((at, finding) for finding, at in due.items() if finding not in task.told)


def _by_status(task: Task, worker: Agent, has_mail: bool, patience: Patience) -> dict[Finding, float]:
    working = task.state == "working"
    if worker.status == "Exited" or (worker.status == "NoAgent" and worker.active_at):
        finding: Finding = (
            "exited" if working else "unstartable" if worker.exit_code in CANNOT_RUN else "stillborn"
        )
        return {finding: worker.since + EXIT_GRACE_SECONDS}
    if worker.status == "WaitingForInput" and patience.waiting and worker.request != task.waiting_request:
        return {"waiting": max(worker.since + patience.waiting, task.waiting_told_at + 4 * patience.waiting)}
    if worker.status == "Blocked" and working and not has_mail:
        return {"blocked": worker.since}
    at_rest = worker.status in ("Idle", "Error") and not worker.background and not has_mail
    if at_rest and working and task.heard and patience.stopped:
        return {"stopped": max(worker.since, task.delivered_at) + patience.stopped}
    return {}


def after(task: Task, finding: Finding, worker: Agent, now: float) -> Task:
    """The task once a finding has been reported, so that it is not reported twice."""
    if finding == "waiting":
        return replace(task, waiting_request=worker.request, waiting_told_at=now)
    task = replace(task, told=(*task.told, finding))
    if finding not in ENDS_THE_TASK:
        return task
    reason = (
        REPORTS[finding][0].removeprefix("⚠ delegated ") if finding in REPORTS else "no report in seven days"
    )
    return replace(task, state="failed", reason=reason, ended_at=now)


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def report(task: Task, finding: Finding, worker: Agent, pane: str, now: float) -> str:
    opening, advice = REPORTS[finding]
    began = task.delivered_at or task.created_at
    advice = advice.format(age=duration(now - began), idle=duration(now - (worker.active_at or began)))
    who = f"Role {fence('ROLE-LABEL', task.role, 60)}, pane {worker.id}, task {task.id}."
    line = f"{opening} ({FROM_DAEMON}, not a message from the user). {who} {advice}"
    if finding == "timeout":
        return line
    said = worker.detail or (worker.last_message if finding == "stopped" else "")
    return with_excerpt(line, "WORKER-OUTPUT", said or pane or "(nothing)", tail=not said)
