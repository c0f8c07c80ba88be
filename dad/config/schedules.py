"""`schedules.toml`: prompts that run on a timetable. One bad entry does not stop the others."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from dad import paths
from dad.config import cron, project, toml
from dad.config.project import Orchestration
from dad.config.toml import Problem, Section
from dad.errors import DadError

KEY = "scheduled_tasks"
NOT_A_LIST = f"write [[{KEY}]], with double brackets, above each schedule"
REPO = re.compile(r"[\w.][\w.-]*/[\w.][\w.-]*", re.ASCII)
SHAPE = re.compile(r"|single|orchestration(:.*\S.*)?")
VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")


def _filled(text: str, about: ValidationInfo) -> str:
    if not text.strip():
        raise ValueError(f"{about.field_name} is empty")
    if "\0" in text:
        raise ValueError(f"{about.field_name} contains a NUL character")
    return text


Filled = Annotated[str, AfterValidator(_filled)]


class IssueDispatch(Section):
    repo: str = Field(description="The GitHub repository, as owner/name.")
    max_per_run: int = Field(default=3, ge=1, description="How many unclaimed issues a run starts.")
    label: Filled | None = Field(default=None, description="Only issues with this label.")
    query: Filled | None = Field(default=None, description="Only issues that this GitHub search finds.")

    @field_validator("repo")
    @classmethod
    def _is_a_repo(cls, repo: str) -> str:
        if not REPO.fullmatch(repo):
            raise ValueError(f"repo {repo!r} must be owner/name")
        return repo

    @field_validator("label", "query")
    @classmethod
    def _is_no_flag(cls, text: str | None, about: ValidationInfo) -> str | None:
        if text and text.startswith("-"):
            raise ValueError(f"{about.field_name} must not start with -")
        return text


class Schedule(Section):
    name: Filled = Field(description="Unique. Commands select the schedule by it.")
    cron: str = Field(description="When it runs, such as `0 9 * * MON-FRI`. As a number, Sunday is 1.")
    working_dir: Filled = Field(description="Where it runs. ~ and $VAR are expanded; relative to your home.")
    command: str = Field(default="", description="Starts the agent, unless the run opens an orchestration.")
    prompt: Filled = Field(description="Sent to the agent or the orchestrator.")
    shape: str = Field(default="", description="single, orchestration or orchestration:NAME.")
    new_tab_per_fire: bool = Field(default=False, description="Start a new agent for every run.")
    enabled: bool = Field(default=True, description="False pauses it.")
    timezone: str = Field(default="", description="Such as Europe/Berlin. Default: the machine's.")
    catch_up: bool = Field(default=False, description="Run once for the times missed in sleep or downtime.")
    issue_dispatch: IssueDispatch | None = Field(default=None, description="Start an agent for each issue.")

    @field_validator("name")
    @classmethod
    def _is_one_line(cls, name: str) -> str:
        if not name.isprintable() or len(name) > 200:
            raise ValueError("name must be one line of at most 200 printable characters")
        return name

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, expression: str) -> str:
        try:
            cron.parse(expression).refuse_if_impossible()
        except DadError as failure:
            raise ValueError(failure) from None
        return expression

    @field_validator("shape")
    @classmethod
    def _is_a_shape(cls, shape: str) -> str:
        if not SHAPE.fullmatch(shape):
            raise ValueError(f"shape {shape!r} must be single, orchestration or orchestration:NAME")
        return shape

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            hint = toml.suggest(name, available_timezones()) or "; give a name such as Europe/Berlin"
            raise ValueError(f"unknown timezone {name!r}{hint}") from None

    @model_validator(mode="after")
    def _has_something_to_start(self) -> Self:
        if self.issue_dispatch and self.shape:
            raise ValueError("shape cannot be combined with issue dispatch (--repo); remove one")
        if not self.issue_dispatch and not self.command.strip():
            raise ValueError("command is required: give the one that starts your agent, such as claude")
        return self

    @property
    def directory(self) -> str:
        expanded = VARIABLE.sub(lambda name: os.environ.get(name[1] or name[2], ""), self.working_dir)
        return os.path.normpath(os.path.join(os.path.expanduser("~"), os.path.expanduser(expanded)))

    @property
    def zone(self) -> tzinfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    @property
    def words(self) -> str:
        return cron.parse(self.cron).words() + f" ({self.timezone})" * bool(self.timezone)

    def after(self, moment: float) -> float | None:
        return cron.parse(self.cron).after(moment, self.zone)

    def clock(self, moment: float) -> str:
        return f"{datetime.fromtimestamp(moment, UTC).astimezone(self.zone):%Y-%m-%d %H:%M:%S %Z}"

    def orchestration(self) -> Orchestration | None:
        """The team that a run would open now; None for a single agent."""
        if self.shape == "single":
            return None
        try:
            return project.load(self.directory).pick(self.shape.partition(":")[2])
        except DadError as failure:
            if self.shape or failure.code not in ("no_project", "no_orchestration"):
                raise
            return None

    def opens(self) -> str:
        """What a run would open now, in words."""
        if self.issue_dispatch:
            return f"up to {self.issue_dispatch.max_per_run} issues of {self.issue_dispatch.repo}"
        try:
            team = self.orchestration()
        except DadError as failure:
            return f"nothing: {failure}"
        return (
            f"orchestration {team.name} ({len(team.roles)} roles)" if team else f"one agent: {self.command}"
        )


class SchedulesFile(Section):
    scheduled_tasks: list[Schedule] = Field(default_factory=list)


@dataclass(frozen=True)
class Loaded:
    schedules: dict[str, Schedule]
    problems: list[Problem]
    broken: set[str]  # The names of entries that could not be read, unless they were being paused.

    @property
    def warnings(self) -> list[str]:
        return ["skipped malformed entry: " * problem.error + str(problem) for problem in self.problems]


def unknown(name: str, names: Iterable[str]) -> DadError:
    return DadError(f'no schedule named "{name}"{toml.suggest(name, names)}', "not_found")


def path() -> str:
    return paths.config_file("schedules")


def load() -> Loaded:
    """Raises only if the file as a whole cannot be read."""
    file = toml.read(path())
    entries = file.data.get(KEY, [])
    if not isinstance(entries, list):
        raise file.problem((KEY,), NOT_A_LIST)
    loaded = Loaded({}, [], set())
    for index, entry in enumerate(entries):
        try:
            schedule = file.validate(Schedule, (KEY, index))
            if loaded.schedules.setdefault(schedule.name, schedule) is not schedule:
                raise file.problem(
                    (KEY, index, "name"), f'an earlier schedule is also named "{schedule.name}"'
                )
        except Problem as problem:
            loaded.problems.append(problem)
            if isinstance(entry, dict) and entry.get("enabled", True) is True:
                loaded.broken.add(str(entry.get("name")))
    loaded.problems.extend(file.unknown_keys(SchedulesFile))
    return loaded
