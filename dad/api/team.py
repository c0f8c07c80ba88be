"""Team runs, their hand-offs and their lessons."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field

from dad.api.method import Environment, Method, PaneMethod, Text
from dad.core.team.lessons import Lesson
from dad.core.team.run import Profile, TeamRun

RunName = Annotated[str, Field(description="A team run's id, name, branch or task.")]


class StartTeamRun(Method[list[TeamRun]]):
    """Queue a run for a tracker's task or a description; with `child_strategy` branch, one for each child."""

    method = "team.start"
    dir: str
    task: str = ""
    description: Text | None = None
    name: str = ""
    solo: str = Field(default="", description="The one role that does it all.")
    base_branch: str = ""
    branch: str = ""
    existing_branch: str = ""
    worktree: bool = True
    sandbox: bool = True
    child_strategy: Literal["inline", "branch"] = "inline"
    profile: Profile | None = None
    screenshots: bool | None = None
    env: Environment = None


class StartSecurityCheck(Method[TeamRun]):
    """Queue a read-only security audit of a directory."""

    method = "team.security_check"
    dir: str
    sandbox: bool = True
    env: Environment = None


class ListTeamRuns(Method[list[TeamRun]]):
    """Live and past runs, oldest first, without their ledgers."""

    method = "team.list"
    archived: bool = Field(default=False, description="Include the archived ones.")


class GetTeamRun(Method[TeamRun]):
    """One run with its ledger. With `after`, block until its `updated_at` differs from that."""

    method = "team.get"
    blocks = True
    run: RunName
    after: float | None = None


class PauseTeamRun(Method[TeamRun]):
    """Stop a run's agents and keep its checkpoint. A correction is saved at once."""

    method = "team.pause"
    run: RunName
    correction: Text | None = None


class ResumeTeamRun(Method[TeamRun]):
    """Queue a paused or cancelled run again. After a correction it plans anew."""

    method = "team.resume"
    run: RunName
    correction: Text | None = None
    env: Environment = None


class CancelTeamRun(Method[TeamRun]):
    """End a run's processes and close its tab. Its branch stays, and so does a worktree with unsaved work."""

    method = "team.cancel"
    run: RunName


class ArchiveTeamRun(Method[TeamRun]):
    """Close a run that has ended and leave it out of listings. Its record and outcomes stay."""

    method = "team.archive"
    run: RunName


class DeleteTeamRun(Method[None]):
    """Close a run that has ended and delete its record, outcomes and screenshots. Its branch stays."""

    method = "team.delete"
    run: RunName


class HandOff(PaneMethod[None]):
    """End this pane's part in its run's current stage."""

    method = "team.handoff"
    handoff: str = Field(description="TOML or JSON, with the fields that the pane's brief lists.")
    screenshots: dict[str, Base64Bytes] = Field(default_factory=dict, max_length=20)


class ListLessons(Method[list[Lesson]]):
    """The lessons of a directory's repository, oldest first."""

    method = "team.lessons"
    dir: str


class RetireLesson(Method[Lesson]):
    """Keep a lesson out of every later prompt."""

    method = "team.retire_lesson"
    lesson: str
