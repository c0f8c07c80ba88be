"""What each command prints with --json: `docs/schemas/output.json`, and the same as tables in `docs/json.md`."""

import inspect
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema

from dad.api.deck import Entry
from dad.api.units import Diff, Target
from dad.api.usage import Evidence
from dad.cli.agents import PRIVATE
from dad.config.remotes import Remote
from dad.config.schedules import Schedule
from dad.core.records import Agent, Attention, Status
from dad.core.runs import Task
from dad.core.schedules import Fire
from dad.core.team.lessons import Lesson
from dad.core.team.roles import Role
from dad.core.team.run import TeamRun
from dad.core.units import Unit
from dad.core.usage import Total
from dad.local import doctor, project, worktrees
from dad.local.manual import FOLDER as DOCS
from dad.remote import doctor as remote_doctor

OPENING = """\
# JSON output

What each command prints with `--json`. `just docs` makes this page from the code, together with a
[JSON Schema](schemas/output.json) that `dad docs schemas/output` prints.

Times are seconds since the epoch, and 0 means "not yet". Text that is not known is `""`. A later version may add
fields, so ignore those that you do not know. `dad events` prints one value a line; the others print one in all.
"""


@dataclass(kw_only=True, frozen=True)
class Delegation(Task):
    """One task that an orchestrator gave to a worker."""

    task: str  # In full.
    report: str | None  # In full, once it is done.


@dataclass
class Tool:
    name: str


@dataclass(kw_only=True)
class Pane:
    """An agent in the form that dot-agent-deck prints. A field with no value is left out."""

    agent_id: str
    pane_id: str  # The same as `agent_id`.
    label: str
    cwd: str
    status: Status
    role: str = ""  # Followed by ` (orchestrator)` for the one that leads.
    active_tool: Tool | None = None
    tmux_pane: str = ""
    pid: int = 0


@dataclass
class DaemonStatus:
    schema_version: Literal[2]
    agents: list[Pane]
    daemon_pid: int


@dataclass
class Worktrees:
    schema_version: Literal[1]
    worktrees: list[worktrees.Finding]


@dataclass
class Setting:
    key: str
    value: Any
    source: str  # `default`, `file`, or the name of a variable.
    help: str


Scheduled = create_model(
    "Scheduled",
    **{name: (field.annotation, field) for name, field in Schedule.model_fields.items()},
    directory=(str, Field(description="`working_dir`, expanded.")),
    when=(str, Field(description="`cron`, in words.")),
    opens=(str, Field(description="What a run would start now.")),
    next_at=(float | None, Field(description="Null if it never runs again.")),
    next=(str, Field(description="The same, as a local time.")),
)


@dataclass(frozen=True)
class RemoteCheck(remote_doctor.Finding):
    check: str = ""


OUTPUTS = {
    "ls": list[Agent],
    "why": Evidence,
    "usage": list[Total],
    "inbox": list[Attention],
    "tasks": list[Delegation],
    "validate": list[project.Finding],
    "dispatch": Unit | list[Target],
    "queue": list[Unit],
    "queue list": list[Unit],
    "diff": Diff,
    "worktree list": Worktrees,
    "runs": list[TeamRun],
    "team show": TeamRun,
    "team lessons": list[Lesson],
    "team roles": list[Role],
    "schedule list": list[Scheduled],
    "schedule history": list[Fire],
    "remote list": list[Remote],
    "remote doctor": list[RemoteCheck],
    "config list": list[Setting],
    "daemon status": DaemonStatus,
    "events": Entry,
    "doctor": list[doctor.Checked],
}
# These share their names with other records.
RENAMED = {"dad.core.team.run.Entry": "LedgerEntry", "dad.local.worktrees.Finding": "Worktree"}


class Described(GenerateJsonSchema):
    """The comment after a field is its description, and a default does not make a field optional."""

    def get_defs_ref(self, core_mode_ref: Any) -> Any:
        reference, mode = core_mode_ref
        return super().get_defs_ref((RENAMED.get(reference.partition(":")[0], reference), mode))

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        return self._described(schema["cls"], super().dataclass_schema(schema))

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return self._described(schema["cls"], super().model_schema(schema))

    def _described(self, record: type, made: dict[str, Any]) -> dict[str, Any]:
        fields = {name: field for name, field in made["properties"].items() if name not in PRIVATE}
        for kind in reversed(record.__mro__):
            if is_dataclass(kind):
                for name, comment in re.findall(r"^    (\w+): .*  # (.*)", inspect.getsource(kind), re.M):
                    fields.get(name, {})["description"] = comment
        for field in fields.values():
            field.pop("default", None)
        required = made["required"] if record is Pane else list(fields)
        return {"type": "object", "properties": fields, "required": required}


def schema() -> dict[str, Any]:
    inputs = [(command, "serialization", TypeAdapter(output)) for command, output in OUTPUTS.items()]
    made, shared = TypeAdapter.json_schemas(inputs, schema_generator=Described)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": "Each property is what the command of that name prints with --json.",
        "properties": {command: output for (command, _), output in made.items()},
        **shared,
    }


def spell(kind: dict[str, Any]) -> str:
    match kind:
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            return f"[{name}](#{name.lower()})"
        case {"anyOf": choices}:
            return " or ".join(dict.fromkeys(map(spell, choices)))
        case {"enum": values}:
            return ", ".join(f"`{json.dumps(value)}`" for value in values)
        case {"const": value}:
            return f"`{json.dumps(value)}`"
        case {"type": "array", "items": item}:
            return f"list of {spell(item)}"
        case {"type": "object", "additionalProperties": dict(value)}:
            return f"map to {spell(value)}"
    return str(kind.get("type", "any"))


def page(document: dict[str, Any]) -> Iterator[str]:
    yield from (OPENING, "| Command | Prints |", "|---|---|")
    for command, output in document["properties"].items():
        yield f"| `dad {command}` | {spell(output)} |"
    for name, record in document["$defs"].items():
        yield from ("", f"## {name}", "", "| Field | Type | Meaning |", "|---|---|---|")
        for field, kind in record["properties"].items():
            yield f"| `{field}` | {spell(kind)} | {kind.get('description', '')} |"


def pages() -> Iterator[tuple[Path, str]]:
    document = schema()
    yield DOCS / "schemas/output.json", json.dumps(document, indent=2) + "\n"
    yield DOCS / "json.md", "\n".join(page(document)) + "\n"
