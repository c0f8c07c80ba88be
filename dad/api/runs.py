"""Orchestrations, and the hand-offs between their roles."""

from dataclasses import dataclass, field

from pydantic import Field

from dad.api.method import Environment, Method, PaneMethod, Text
from dad.core.records import Agent
from dad.core.runs import Run, Task


@dataclass(frozen=True)
class Delegated:
    sent: dict[str, str] = field(default_factory=dict)  # Role to delivery id.
    busy: dict[str, str] = field(default_factory=dict)  # Role to the task that it still owes.
    missed: dict[str, str] = field(default_factory=dict)  # Role to the reason.
    superseded: dict[str, str] = field(default_factory=dict)  # Role to its earlier task.


class StartRun(Method[Run]):
    """Start one of a directory's orchestrations, by default its default, in a tab of its own."""

    method = "run.start"
    dir: str
    orchestration: str = ""
    name: str = ""
    prompt: Text | None = None
    env: Environment = None


class ListRuns(Method[list[Run]]):
    """The runs that are open."""

    method = "run.list"


class ListTasks(Method[list[Task]]):
    """The delegations of one run, or of all that are open, oldest first."""

    method = "task.list"
    run: str = ""
    limit: int = Field(1000, description="The newest so many of each run.")


class ReviveRole(Method[Agent]):
    """Start a role whose pane was closed. Reports that were kept for it are then delivered."""

    method = "role.revive"
    run: str
    role: str


class Delegate(PaneMethod[Delegated]):
    """Give a task to workers of the caller's own run. Only its orchestrator may."""

    method = "delegate"
    to: list[str] = Field(min_length=1)
    task: Text
    supersede: bool = False


class Ack(PaneMethod[None]):
    """Say that a task has arrived."""

    method = "ack"
    delivery: str


class WorkDone(PaneMethod[None]):
    """Report on a task; or, with `done`, on the whole run."""

    method = "work-done"
    report: Text
    done: bool = False
    delivery: str = ""


class RestartRole(PaneMethod[Agent]):
    """Replace a worker's agent and drop its task. One that has not exited needs `force`."""

    method = "pane.restart"
    role: str
    force: bool = False


class SpawnRole(PaneMethod[Agent]):
    """Start a role that is in the project file but not running."""

    method = "pane.spawn"
    role: str
