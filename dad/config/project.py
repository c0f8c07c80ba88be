"""`.dot-agent-deck.toml`: a project's orchestrations."""

import os
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from dad.config import toml
from dad.config.team import Team
from dad.config.toml import File, Section
from dad.config.worktree import Checks, Worktree
from dad.errors import DadError

FILE_NAME = ".dot-agent-deck.toml"
USUAL_TIMEOUT, LONGEST_TIMEOUT = 120, 10_080


class Role(Section):
    name: str = Field(description="Shown on its card, and given to `delegate --to`.")
    command: str = Field(default="", description="The shell command that starts its agent.")
    agent: str = Field(
        default="", description="Which agent the command starts, if it goes through a launcher."
    )
    start: bool = Field(default=False, description="Marks the orchestrator.")
    description: str = Field(
        default="", description="What it is for. The orchestrator chooses workers by this."
    )
    prompt_template: str = Field(default="", description="Standing instructions, given with every task.")
    clear: bool = Field(default=True, description="Start each task in a fresh conversation.")
    require_checks: bool = Field(
        default=False, description="Accept its report only once the project's checks pass."
    )


class Orchestration(Section):
    name: str = Field(default="", description="Default: the directory's name.")
    default: bool = Field(default=False, description="Open this one when none is named.")
    extends: str | None = Field(default=None, description="The orchestration whose roles it inherits.")
    roles: list[Role] = Field(default_factory=list)

    @property
    def lead(self) -> Role:
        return max(self.roles, key=lambda role: (role.start, not role.start and role.name == "orchestrator"))

    def unusable_roles(self) -> Iterator[tuple[Role, str]]:
        """A role's name goes into file names, and is its address."""
        seen = set()
        for role in self.roles:
            if not role.name.strip():
                yield role, "role name is empty or whitespace"
            elif any(part in role.name for part in ("/", "\\", "..")):
                yield role, f"role name {role.name!r} contains unsafe path characters (../, /, or \\)"
            elif not role.name.isprintable() or len(role.name.encode()) > 200:
                yield role, f"role name {role.name[:40]!r} must be printable text of at most 200 bytes"
            elif role.name in seen:
                yield role, f"duplicate role name '{role.name}'"
            if not role.command.strip():
                yield role, f"role {role.name!r} has an empty command"
            seen.add(role.name)


class Features(Section):
    experimental: bool = Field(default=False, description="Turns on the entry lock.")


class Project(Section):
    worker_response_timeout_minutes: int = Field(
        default=USUAL_TIMEOUT,
        description="How long a worker may take before its orchestrator is told. 0 is off.",
    )
    orchestrations: list[Orchestration] = Field(default_factory=list)
    features: Features = Field(default_factory=Features)
    worktree: Worktree = Field(default_factory=Worktree)
    checks: Checks = Field(default_factory=Checks)
    team: Team = Field(default_factory=Team)
    modes: Any = Field(default=None, description="Ignored.")

    @property
    def teams(self) -> list[Orchestration]:
        """The orchestrations that have roles."""
        return [each for each in self.orchestrations if each.roles]

    def pick(self, name: str = "") -> Orchestration:
        """The orchestration of that name, or the default."""
        if not self.teams:
            raise DadError(f"{FILE_NAME} defines no orchestration with roles", "no_orchestration")
        named = [each for each in self.teams if name in ("", each.name)]
        if not named:
            names = ", ".join(each.name for each in self.teams)
            raise DadError(f"{FILE_NAME} has no orchestration '{name}'; it has: {names}", "not_found")
        chosen = max(named, key=lambda each: each.default)
        for _, fault in chosen.unusable_roles():
            raise DadError(f"orchestration '{chosen.name}': {fault}; `dad validate` shows the line")
        return chosen


def read(directory: str) -> File:
    path = os.path.join(directory, FILE_NAME)
    if not os.path.exists(path):
        raise DadError(f"No {FILE_NAME} found in {directory}; `dad init` writes one", "no_project")
    return toml.read(path)


def load(directory: str) -> Project:
    return resolve(read(directory))


def resolve(file: File) -> Project:
    """The project with every name filled in and every `extends` applied."""
    written = file.validate(Project)
    folder = os.path.basename(os.path.dirname(os.path.abspath(file.path)))
    orchestrations = [
        block.model_copy(
            update={
                "name": block.name.strip() or folder,
                "roles": _roles(file, written.orchestrations, [index]),
            }
        )
        for index, block in enumerate(written.orchestrations)
    ]
    minutes = written.worker_response_timeout_minutes
    return written.model_copy(
        update={
            "orchestrations": orchestrations,
            "worker_response_timeout_minutes": minutes if 0 <= minutes <= LONGEST_TIMEOUT else USUAL_TIMEOUT,
        }
    )


def _roles(file: File, blocks: list[Orchestration], chain: list[int]) -> list[Role]:
    """The roles of the last block in a chain of children and their parents."""
    index = chain[-1]
    block = blocks[index]
    roles = [] if block.extends is None else _roles(file, blocks, [*chain, _parent(file, blocks, chain)])
    inherited = {role.name: place for place, role in enumerate(roles)}
    for number, role in enumerate(block.roles):
        if (place := inherited.get(role.name)) is not None:
            roles[place] = roles[place].model_copy(update=role.model_dump(exclude_unset=True))
        elif "command" in role.model_fields_set:
            roles.append(role)
        else:
            where = ("orchestrations", index, "roles", number)
            raise file.problem(
                where, f'role {role.name!r} has no command; add one, such as command = "claude"'
            )
    return roles


def _parent(file: File, blocks: list[Orchestration], chain: list[int]) -> int:
    child = blocks[chain[-1]]
    parents = [index for index, block in enumerate(blocks) if block.name and block.name == child.extends]
    if not parents:
        hint = toml.suggest(child.extends or "", (block.name for block in blocks))
        fault = f"which is not the name of an orchestration in this file{hint}"
    elif len(parents) > 1:
        fault = "a name that several orchestrations have; rename one"
    elif parents[0] in chain:
        fault = "which makes a cycle: " + " -> ".join(blocks[index].name for index in [*chain, parents[0]])
    else:
        return parents[0]
    raise file.problem(
        ("orchestrations", chain[-1], "extends"), f"'{child.name}' extends '{child.extends}', {fault}"
    )
