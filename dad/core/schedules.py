"""A scheduled run: when it may start, and how it has gone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from dad.core.records import BETWEEN_TURNS, OPEN, Agent, Message
from dad.core.runs import Run

Cause = Literal["cron", "catch-up", "run-now"]
State = Literal["starting", "waiting", "running", "finished", "ended", "failed", "skipped"]
UNDELIVERED: frozenset[State] = frozenset({"starting", "waiting"})
IN_PLAY: frozenset[State] = UNDELIVERED | {"running"}
GRACE_SECONDS = 60  # Any later, and a time has been missed.

STILL_ACTIVE = "previous run still active"
MISSED = "missed while the deck was stopped or the machine asleep; catch_up = true would run it"


@dataclass(frozen=True, kw_only=True)
class Timetable:
    """The last good version of an entry in the file, under its name, and where it stands."""

    id: str
    entry: Mapping[str, Any]
    when: str  # In words.
    timing: str  # All that `next_at` depends on.
    next_at: float | None  # None if it is paused or has run out.
    fired_at: float = 0
    agent: str = ""  # Who had the last prompt.
    opened: str = ""  # What that agent was started from.
    failure: str = ""


@dataclass(frozen=True, kw_only=True)
class Fire:
    """One run of a schedule, or a streak of skips with one reason."""

    id: str
    schedule: str
    cause: Cause
    due_at: float
    state: State = "starting"
    reason: str = ""
    count: int = 1
    agent: str = ""
    run: str = ""
    message: str = ""
    created_at: float = 0


def run_name(name: str, taken: Collection[str]) -> str:
    return next(each for n in count(1) if (each := name if n == 1 else f"{name} · {n}") not in taken)


def holds_back(fire: Fire, agent: Agent | None, reuses: bool) -> bool:
    """Whether the next run must wait: this one has not started, or has the agent that both would use."""
    return fire.state in UNDELIVERED or (reuses and agent is not None and agent.status not in BETWEEN_TURNS)


def is_hung(fire: Fire, agent: Agent | None, now: float, patience: float) -> bool:
    """An agent that is visibly at work is not hung, however long it takes."""
    return now - max(fire.created_at, agent.active_at if agent else 0) >= patience


def progress(fire: Fire, message: Message, agent: Agent | None, run: Run | None) -> tuple[State, str]:
    if message.state == "unconfirmed":
        return "ended", "the prompt was typed into a program that reports no turns"
    if message.state == "cancelled":
        return "skipped", message.reason
    if agent is None:
        return "ended" if message.confirmed_at else "skipped", "its agent was closed"
    if message.state == "failed":
        return "failed", f"the prompt was not delivered: {message.reason}"
    if message.state in OPEN:
        if agent.status == "Exited":
            return "failed", f"{_exit(agent)} before it took the prompt"
        return "waiting", message.reason
    if run and run.done_at >= message.confirmed_at:
        return "finished", ""
    if agent.status in ("Error", "Blocked"):
        return "failed", agent.detail or f"the agent's status is {agent.status}"
    if agent.status in ("Exited", "NoAgent"):
        return "failed", _exit(agent)
    if fire.run or not message.answered_at:
        return "running", ""
    return ("finished", "") if agent.status == "Idle" else ("ended", message.reason)


def _exit(agent: Agent) -> str:
    status = "" if agent.exit_code is None else f" with status {agent.exit_code}"
    return f"`{agent.command}` exited{status}"
