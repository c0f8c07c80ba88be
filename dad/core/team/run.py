"""A team run's checkpoint: all that is needed to show it, and to carry on after any interruption."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Area = Literal["ui", "copy", "docs", "api", "data"]
Profile = Literal["auto", "small", "standard"]
Mode = Literal["team", "solo", "security"]
Status = Literal["queued", "running", "paused", "done", "cancelled"]
Stage = Literal[
    "open", "intake", "plan", "build", "checks", "audit", "review", "summary", "publish", "solo", "inspect"
]

ENDED: frozenset[Status] = frozenset({"done", "cancelled"})
PHASES: dict[Stage, str] = {
    "open": "INTAKE",
    "intake": "INTAKE",
    "plan": "PLAN",
    "build": "EXECUTION",
    "checks": "EXECUTION",
    "audit": "EXECUTION",
    "review": "REVIEW",
    "summary": "SUMMARY",
    "publish": "SUMMARY",
    "solo": "EXECUTION",
    "inspect": "REVIEW",
}
MAY_COMMIT: frozenset[Stage] = frozenset({"build", "solo"})


@dataclass(frozen=True)
class Tree:
    """The branch and its files, as dad found them."""

    commit: str
    dirty: str = ""  # Says how the files differ from the commit.


@dataclass(frozen=True)
class Seat:
    """One role's part in the current stage."""

    role: str
    agent: str = ""  # Empty until it has a pane.
    brief: str = ""  # The file that tells it what to do.
    misses: int = 0
    output: Mapping[str, Any] | None = None  # Its hand-off.


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A hand-off, or a run of the checks."""

    stage: Stage
    phase: str
    role: str
    before: str  # The commit when the stage began.
    after: str
    output: Mapping[str, Any]
    open_items: Sequence[str]  # What was still open afterwards.
    at: float


@dataclass(frozen=True)
class Receipt:
    ref: str
    url: str


@dataclass(frozen=True)
class Outcome:
    """A write to the outside, recorded before it is sent. Only a receipt confirms it."""

    kind: Literal["task", "push", "pull_request", "screenshot", "reply"]
    about: str = ""  # The commit or the file.
    state: Literal["sending", "doubted", "confirmed"] = "sending"  # A person has been told of a doubted one.
    ref: str = ""  # A task's key, or the remote branch.
    url: str = ""
    at: float = 0


@dataclass(frozen=True, kw_only=True)
class TeamRun:
    """It has its unit's id. Its task is the text `task:ID`."""

    id: str = ""
    name: str = ""
    title: str
    mode: Mode = "team"
    solo: str = ""  # The role of a solo run.
    project: str = ""
    dir: str = ""
    branch: str = ""
    base: str = ""
    sandbox: bool = True
    screenshots: bool = True
    publish: str = "local"
    tracker: Mapping[str, str] = field(default_factory=dict)  # Its settings when the run was started.
    task: str = ""  # Its key in the tracker.
    task_url: str = ""
    mark: str = ""  # In all that it writes to a tracker, so that a write can be found again.
    host: str = ""

    status: Status = "queued"
    reason: str = ""
    stage: Stage = "open"
    phase: str = "INTAKE"
    seats: Sequence[Seat] = ()
    profile: Profile = "auto"  # Settled by INTAKE.
    areas: Sequence[Area] = ()

    start: str = ""  # Where its branch leaves the base. All that follows is reviewed, whoever wrote it.
    head: str = ""  # The commit when this stage began.
    checked: str = ""  # The commit on which each gate was passed.
    audited: str = ""
    approved: str = ""
    setbacks: int = 0  # Failed checks and audits since a person last looked.
    reworks: int = 0  # Reviews that asked for changes.
    findings: Sequence[str] = ()  # What EXECUTION must put right.
    open_items: Mapping[str, str] = field(default_factory=dict)
    items_raised: int = 0
    corrections: Sequence[str] = ()
    replan: bool = False  # A correction is waiting to be planned for.
    attachments: Sequence[str] = ()  # A line about each.
    ledger: Sequence[Entry] = ()
    outcomes: Sequence[Outcome] = ()

    tokens: int | None = None
    quarantine: Sequence[int] = ()  # Processes of its agents that would not end.
    archived: bool = False
    created_at: float = 0
    updated_at: float = 0


def latest(run: TeamRun, *stages: Stage) -> Mapping[str, Any]:
    """The last hand-off in any of these stages."""
    return next((entry.output for entry in reversed(run.ledger) if entry.stage in stages), {})


def seat_of(run: TeamRun, agent: str) -> Seat | None:
    return next((seat for seat in run.seats if seat.agent == agent), None)


def gates(run: TeamRun) -> dict[str, bool]:
    """Whether each gate is open for the commit that the run is on."""
    passed = {"checks": run.checked, "audit": run.audited, "review": run.approved}
    return {name: bool(commit) and commit == run.head for name, commit in passed.items()}
