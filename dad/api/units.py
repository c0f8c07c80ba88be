"""Units: dispatching, the queue, review and landing."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from dad.api.method import Environment, Method, PaneMethod, Text
from dad.core.units import Unit

UnitName = Annotated[str, Field(description="A unit's id, name or branch, or one of its agents.")]


class Order(BaseModel):
    """What to dispatch."""

    model_config = ConfigDict(defer_build=True)
    dir: str
    name: str
    task: Text
    single: bool = False
    orchestration: str | None = Field(default=None, description="Empty for the project's default.")
    base_branch: str = ""
    branch: str = ""
    existing_branch: str = ""
    after: list[UnitName] = Field(default_factory=list)
    require_checks: bool = False
    sandbox: bool = False
    env: Environment = None


@dataclass(frozen=True)
class Target:
    name: str
    roles: int
    default: bool


@dataclass(frozen=True)
class Diff:
    unit: Unit
    report: str
    commits: list[str]
    patch: str
    truncated: bool


@dataclass(frozen=True)
class Landing:
    summary: str
    commit: str
    pull_request: str = ""


@dataclass(frozen=True)
class Closing:
    path: str
    losses: list[str]  # If there are any, the worktree will be kept.


class Dispatch(Order, Method[Unit]):
    """Queue a unit: an agent or an orchestration in a worktree of its own. Answers once it is stored."""

    method = "unit.dispatch"


class DispatchFromPane(Order, PaneMethod[Unit]):
    """Queue a unit that reports back to this pane."""

    method = "dispatch"


class ListTargets(Method[list[Target]]):
    """The orchestrations that can be dispatched from a directory."""

    method = "unit.targets"
    dir: str


class ListTargetsFromPane(PaneMethod[list[Target]]):
    """The orchestrations that this pane can dispatch."""

    method = "dispatch.targets"
    dir: str


class AwaitStart(Method[Unit]):
    """Block while a unit is being prepared, but only for `timeout` once its setup runs. Fails if that does."""

    method = "unit.await_start"
    blocks = True
    unit: UnitName
    timeout: float | None = None


class AwaitStartFromPane(PaneMethod[Unit]):
    """`unit.await_start`, for a unit that this pane dispatched."""

    method = "dispatch.await_start"
    blocks = True
    unit: str
    timeout: float | None = None


class NewInWorktree(Method[Unit]):
    """Start one agent in a worktree of its own, outside the queue's cap. Answers once it is stored."""

    method = "unit.new"
    dir: str
    name: str = ""
    command: str = ""
    kind: str = ""
    prompt: Text | None = None
    base_branch: str = ""
    branch: str = ""
    existing_branch: str = ""
    sandbox: bool = False
    env: Environment = None


class ListUnits(Method[list[Unit]]):
    """Units that are queued or still have a worktree, oldest first. With `all`, past ones too."""

    method = "unit.list"
    all: bool = False


class UnitMethod(BaseModel):
    model_config = ConfigDict(defer_build=True)
    unit: UnitName
    dir: str = Field(default="", description="Of units with the same name, means the one in this repository.")


class CancelUnit(UnitMethod, Method[Unit]):
    """Take a unit out of the queue, or stop it if it has started. Unsaved work keeps its worktree."""

    method = "unit.cancel"


class StartUnit(UnitMethod, Method[Unit]):
    """Start a queued unit now, whatever it waits for; or queue one that failed or was cancelled again."""

    method = "unit.start"
    env: Environment = None


class GetDiff(UnitMethod, Method[Diff]):
    """All that a unit has changed since it left its base, committed or not."""

    method = "unit.diff"
    stat: bool = False


class CheckUnit(UnitMethod, Method[Unit]):
    """Run the project's checks on a unit's commit. Fails with code `check_failed` and their output."""

    method = "unit.check"
    env: Environment = None


class Land(UnitMethod, Method[Landing]):
    """Check the merged result, then merge it or open a pull request. A failure changes nothing."""

    method = "unit.land"
    pr: bool = False
    hand_back: bool = Field(default=False, description="Give a conflict or failure to the unit's agent.")
    env: Environment = None


class PreviewClose(Method[Closing | None]):
    """What closing an agent or a run would do to a worktree; null if it has none."""

    method = "unit.preview_close"
    target: str


class Refresh(Method[None]):
    """Look at every unit's worktree again, after one was removed without the daemon."""

    method = "unit.refresh"
