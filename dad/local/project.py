"""Writing a first project file, and checking one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from dad.agents import registry
from dad.config import project, toml
from dad.config.outline import Where
from dad.config.project import Orchestration, Project, Role
from dad.errors import DadError

Remark = tuple[Where, str, bool]  # The place, the message, and whether it is an error.


@dataclass(frozen=True)
class Finding:
    severity: str
    scope: str  # The orchestration, or the file's name.
    line: int
    message: str


def init(directory: str) -> str:
    path = os.path.join(directory, project.FILE_NAME)
    try:
        with open(path, "xb") as file:
            file.write(files("dad.local").joinpath("starter.toml").read_bytes())
    except FileExistsError:
        raise DadError(f"{path} already exists") from None
    except OSError as failure:
        raise DadError(f"cannot write {path}: {failure.strerror}") from None
    return path


def validate(directory: str) -> list[Finding]:
    """Raises if the file cannot be loaded at all."""
    return examine(project.read(directory))


def examine(file: toml.File) -> list[Finding]:
    loaded = project.resolve(file)
    problems = file.unknown_keys(Project) + [file.problem(*remark) for remark in _project(file, loaded)]
    findings = [
        Finding("error" if each.error else "warning", _scope(loaded, each.where), each.line, each.message)
        for each in problems
    ]
    return sorted(findings, key=lambda finding: finding.line)


def _scope(loaded: Project, where: Where) -> str:
    match where:
        case ("orchestrations", int(index), *_):
            return loaded.orchestrations[index].name
    return project.FILE_NAME


def _project(file: toml.File, loaded: Project) -> Iterator[Remark]:
    timeout = "worker_response_timeout_minutes"
    if file.data.get(timeout, project.USUAL_TIMEOUT) != loaded.worker_response_timeout_minutes:
        yield (
            (timeout,),
            f"{timeout} must be 0-{project.LONGEST_TIMEOUT}; {project.USUAL_TIMEOUT} is used",
            False,
        )
    if loaded.modes is not None:
        yield ("modes",), "workspace modes were removed; this block is ignored and can be deleted", False
    defaults = [each.name for each in loaded.orchestrations if each.default]
    for index, orchestration in enumerate(loaded.orchestrations):
        where = ("orchestrations", index)
        if orchestration.name in (each.name for each in loaded.orchestrations[:index]):
            yield (*where, "name"), "duplicate orchestration name", False
        if orchestration.default and any(each.default for each in loaded.orchestrations[:index]):
            message = f"more than one orchestration declares default = true ({', '.join(defaults)})"
            yield (*where, "default"), message, True
        yield from _orchestration(orchestration, where, file.at(where).get("roles", []))
    if len(loaded.teams) > 1 and not defaults:
        message = f"{len(loaded.teams)} orchestrations are defined and none declares default = true"
        yield ("orchestrations",), f"{message}, so schedules open the first, '{loaded.teams[0].name}'", False


def _orchestration(team: Orchestration, where: Where, written: list[dict[str, object]]) -> Iterator[Remark]:
    def place(role: Role) -> Where:
        own = [index for index, each in enumerate(written) if each["name"] == role.name]
        return (*where, "roles", own[-1]) if own else where

    if team.default and not team.roles:
        yield (*where, "default"), "declares default = true but defines no roles, so it cannot open", True
    if len(team.roles) < 2:
        yield where, "orchestration must have at least 2 roles", True
    if sum(role.start for role in team.roles) != 1:
        yield where, "orchestration must have exactly one role with start = true", True
    for role, fault in team.unusable_roles():
        yield place(role), fault, True
    for role in team.roles:
        for key, doubt in _doubts(role, role is team.lead):
            yield (*place(role), key), doubt, False


def _doubts(role: Role, leads: bool) -> Iterator[tuple[str, str]]:
    if not leads and not role.description.strip():
        yield (
            "name",
            f"worker role {role.name!r} has no description — orchestrator won't know its capabilities",
        )
    if role.agent and not registry.by_kind(role.agent):
        hint = (
            toml.suggest(role.agent, registry.adapters()) or f"; use one of {', '.join(registry.adapters())}"
        )
        yield "agent", f"role {role.name!r}: unknown agent {role.agent!r}{hint}"
    if not role.agent and role.command.strip() and not registry.recognise(role.command):
        doubt = f"the deck cannot tell which agent {role.command!r} launches and the role declares no agent"
        yield "command", f'role {role.name!r}: {doubt}; add a line such as agent = "claude"'
