"""Schedules. Their fields are the keys of `schedules.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from dad.api.method import Method
from dad.core.schedules import Fire


@dataclass(frozen=True)
class Row:
    name: str
    status: Literal["live", "idle", "disabled", "failed"]
    when: str
    next_at: float | None
    agent: str  # The one that it started, while that is alive.


@dataclass(frozen=True)
class Listing:
    schedules: list[Row]
    warnings: list[str]


@dataclass(frozen=True)
class Details:
    fields: Mapping[str, Any]
    directory: str
    opens: str
    history: list[Fire]


@dataclass(frozen=True)
class Reloaded:
    registered: list[str]
    warnings: list[str]


class ListSchedules(Method[Listing]):
    """Every schedule with its status, and what is wrong with the file."""

    method = "schedule.list"


class GetSchedule(Method[Details]):
    """One schedule's fields, what it would open now, and its last runs."""

    method = "schedule.get"
    name: str


class AddSchedule(Method[None]):
    """Add an entry to the file."""

    method = "schedule.add"
    fields: dict[str, Any]


class UpdateSchedule(Method[None]):
    """Change some fields of an entry. An empty text removes its key."""

    method = "schedule.update"
    name: str
    changes: dict[str, Any]


class RemoveSchedule(Method[None]):
    """Delete an entry. Its agents keep running."""

    method = "schedule.remove"
    name: str


class RunSchedule(Method[Fire]):
    """Run an enabled schedule now. Answers once the run has started or been skipped."""

    method = "schedule.run"
    name: str


class ReloadSchedules(Method[Reloaded]):
    """Read the file now, without waiting for the watcher."""

    method = "schedule.reload"


class ScheduleHistory(Method[list[Fire]]):
    """The newest runs and skips, oldest first."""

    method = "schedule.history"
    name: str | None = None
    limit: int = 20
