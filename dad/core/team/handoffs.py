"""What a role must hand over to end its stage. The descriptions are also what its brief asks for."""

import json
import tomllib
from typing import Annotated, Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from dad.core.team.run import Area, Stage
from dad.errors import DadError

LONGEST = 64_000
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def listing(description: str, required: bool = False) -> Any:
    if required:
        return Field(min_length=1, description=description)
    return Field(default_factory=list, description=description)


class Strict(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")


class Handoff(Strict):
    summary: Words = Field(description="What you did and found, for those who come after you.")
    open_items: list[Words] = listing("Anything new that is left undone, deferred or in doubt.")
    resolved: list[Words] = listing("The ids of open items that are now settled.")


class Intake(Handoff):
    scope: Literal["small", "standard"] = Field(description='"small" if it needs no plan, else "standard".')
    areas: list[Area] = listing("Which of ui, copy, docs, api and data the change touches.")
    acceptance: list[Words] = listing("The conditions under which the task is done.", required=True)


class Plan(Handoff):
    steps: list[Words] = listing("The steps, in order, with the files that each touches.", required=True)


class Build(Handoff):
    evidence: list[Words] = listing("What you ran or looked at, and what it showed.", required=True)


class Verdict(Build):
    verdict: Literal["approved", "rejected"] = Field(description='"approved" or "rejected".')
    findings: list[Words] = listing("Each fault, with its file and line. A rejection needs at least one.")

    @model_validator(mode="after")
    def _gives_reasons(self) -> "Verdict":
        if self.verdict == "rejected" and not self.findings:
            raise ValueError("a rejection needs at least one finding")
        return self


class Review(Verdict):
    no_screenshots: str = Field(
        default="", description="If you were asked for screenshots and have none, why."
    )


class Proposal(Strict):
    text: Annotated[Words, Field(max_length=500)]
    evidence: Annotated[Words, Field(max_length=1000)]
    scope: str = Field(default="project", pattern=r"^(project|area:(ui|copy|docs|api|data)|path:.+)$")


class Summary(Handoff):
    done: list[Words] = listing("What was changed or added.", required=True)
    omitted: list[Words] = listing("What was skipped or deferred, each with its reason.")
    manual_steps: list[Words] = listing("What a person must do: migrations, variables, settings.")
    lessons: list[Proposal] = listing(
        "For each thing that later runs should know about this project, end with a [[lessons]] table that has "
        "text, evidence and scope (project, area:NAME or path:PREFIX)."
    )
    retire: list[Words] = listing("The ids of lessons that proved wrong or out of date.")


class Inspection(Build):
    findings: list[Words] = listing("Each weakness: its severity, file and line, how it is reached, the fix.")


class Blocked(Strict):
    blocked: Words


MODELS: dict[Stage, type[Handoff]] = {
    "intake": Intake,
    "plan": Plan,
    "build": Build,
    "audit": Verdict,
    "review": Review,
    "summary": Summary,
    "solo": Summary,
    "inspect": Inspection,
}


def parse(stage: Stage, text: str) -> dict[str, Any]:
    """A valid hand-off for this stage, or `{"blocked": ...}`. Raises with every fault."""
    if len(text) > LONGEST:
        raise DadError(f"it is over the limit of {LONGEST} characters", "invalid")
    try:
        # TOML is what is taught: Claude Code asks permission for a command in which a quote follows a brace.
        given = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise DadError(f"it is neither TOML nor JSON: {error}", "invalid") from None
    try:
        return (Blocked if list(given) == ["blocked"] else MODELS[stage]).model_validate(given).model_dump()
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".lstrip(": ")
            for fault in error.errors()[:10]
        )
        raise DadError("; ".join(faults), "invalid") from None


def form(stage: Stage) -> str:
    """A hand-off to fill in."""
    lines = []
    for name, field in sorted(
        MODELS[stage].model_fields.items(), key=lambda named: not named[1].is_required()
    ):
        blank = '"..."' if field.is_required() else '""'
        if get_origin(field.annotation) is list:
            blank = f"[{blank}]" if field.is_required() else "[]"
        lines += [f"# {field.description}", *[f"{name} = {blank}"] * (name != "lessons")]
    return "\n".join(lines)
