"""A unit: one piece of work on a branch and in a worktree of its own, from the queue to the merge."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dad.core.records import Agent
from dad.errors import DadError

UnitState = Literal["queued", "preparing", "running", "paused", "done", "landed", "failed", "cancelled"]
HOLDS_A_SLOT: frozenset[UnitState] = frozenset({"preparing", "running"})
UNFINISHED: frozenset[UnitState] = HOLDS_A_SLOT | {"queued", "paused"}
SUCCEEDED: frozenset[UnitState] = frozenset({"done", "landed"})
STOPPED: frozenset[UnitState] = frozenset({"failed", "cancelled"})
LONGEST_NAME = 80
IN_SETUP = "DOT_AGENT_DECK_SETUP"  # Set for the setup command.


@dataclass(frozen=True, kw_only=True)
class Unit:
    """Its texts are `task:ID` and `report:ID`."""

    id: str = ""
    name: str
    kind: str = "agent"  # What starts in it.
    pool: str = "dispatch"  # The cap that it counts against; empty for none.
    project: str  # The user's own directory. Setup and check commands come from there.
    repo: str = ""  # The repository's shared git directory.
    path: str = ""  # The top of its worktree.
    dir: str = ""  # Where its agents work: the project's place in that worktree.
    branch: str = ""
    base: str = ""  # The branch that it starts from and lands on.
    existing: bool = False  # The branch was there first.
    in_place: bool = False  # It has no worktree, and works on the current branch of the project itself.
    command: str = ""
    orchestration: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)  # Private to its kind.
    after: Sequence[str] = ()  # The units that must succeed first.
    dispatcher: str = ""  # The agent that gets its report.
    require_checks: bool = False
    sandbox: bool = False
    host: str = ""

    state: UnitState = "queued"
    reason: str = ""  # Why it waits, or why it stopped.
    held: bool = False  # It cannot start until a person acts.
    port: int = 0
    start_commit: str = ""
    on_disk: bool = False  # Its worktree exists.
    set_up: bool = False
    setup_agent: str = ""  # The pane that runs the setup command.
    agent: str = ""  # Its only agent, or its orchestrator.
    run: str = ""
    closed: bool = False  # Its panes are gone, so its worktree may go too.
    kept: str = ""  # Why the worktree stayed all the same.
    activity: str = ""  # The check or landing that is under way.

    head: str = ""
    commits: int = 0
    files: int = 0
    added: int = 0
    removed: int = 0
    conflicts: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Files, by rival unit or base.
    checked: str = ""  # The commit that `checks` is about.
    checks: Literal["", "passed", "failed"] = ""
    landed: str = ""  # Its last commit that reached the base.
    pull_request: str = ""

    created_at: float = 0
    active_at: float = 0
    reminded_at: float = 0
    stalled_at: float = 0  # When its agent was last found idle with no report.


def is_live(unit: Unit) -> bool:
    return unit.state in UNFINISHED or any((unit.on_disk, unit.agent, unit.run, unit.activity))


def has_ended(pane: Agent) -> bool:
    """Whether its process is over for good. One that a signal ended may be going down with the machine."""
    return pane.status == "Exited" and (pane.settled or 0 <= (pane.exit_code or 0) < 128)


def has_work_to_land(unit: Unit, head: str) -> bool:
    return head != unit.landed and (unit.existing or head != unit.start_commit)


def last_line(screen: str) -> str:
    lines = [line.strip() for line in screen.splitlines() if not line.startswith("Pane is dead")]
    return next(filter(None, reversed(lines)), "no output")[:200]


def slug(name: str) -> str:
    """A name that is safe in a path, a branch and a shell."""
    return re.sub(r"[^\w-]", "-", name)


def clean_name(name: str) -> str:
    cleaned = slug(name)
    if not cleaned.strip("-_"):
        raise DadError(f"the name {name!r} has no letter or digit; try one like fix-login", "invalid")
    if len(cleaned.encode()) > LONGEST_NAME:
        raise DadError(f"the name is over the limit of {LONGEST_NAME} bytes", "invalid")
    return cleaned


def variables(unit: Unit) -> dict[str, str]:
    """What its agents, setup and checks find in their environment."""
    ports = dict.fromkeys(["DOT_AGENT_DECK_PORT", "PORT"], str(unit.port)) if unit.port else {}
    return {"DOT_AGENT_DECK_UNIT": unit.name, "DOT_AGENT_DECK_PROJECT": unit.project, **ports}


def scratch_path(unit: Unit) -> str:
    """Where a landing tries its merge. No unit's name has a dot, so no unit is there."""
    return unit.path + ".landing"


def dir_within(unit: Unit, top: str) -> str:
    """The project's place in another checkout."""
    return os.path.normpath(os.path.join(top, os.path.relpath(unit.dir, unit.path)))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def figures(unit: Unit) -> str:
    return f"{counted(unit.commits, 'commit')} +{unit.added} -{unit.removed}"


def standing(unit: Unit) -> str:
    """How far the work is from its base, in a few words."""
    if unit.activity:
        return unit.activity
    if unit.landed and unit.landed == unit.head:
        return f"landed on {unit.base}"
    if unit.pull_request:
        return unit.pull_request
    return f"checks {unit.checks}" if unit.checks and unit.checked == unit.head else ""


def badges(unit: Unit) -> dict[str, str]:
    """The lines on its card. An empty one is not shown."""
    return {
        "branch": unit.branch,
        "changes": " · ".join(filter(None, [figures(unit), standing(unit)])),
        "conflict": f"⚠ conflicts with {some(list(unit.conflicts))}" if unit.conflicts else "",
    }


def conflict_lines(unit: Unit) -> list[str]:
    return [f"conflicts with {rival} in {some(files)}" for rival, files in unit.conflicts.items()]


def note(unit: Unit) -> str:
    kept = unit.kept and f"worktree kept: {unit.kept}"
    return "; ".join(filter(None, [unit.reason, standing(unit), *conflict_lines(unit), kept]))


def heading(unit: Unit) -> list[str]:
    """The lines above its diff."""
    title = [f"{unit.name}: {unit.branch} → {unit.base}", figures(unit), standing(unit)]
    return [" · ".join(filter(None, title)), *(f"⚠ {line}" for line in conflict_lines(unit))]
