"""A project's roles: the built-in ones, those in `.claude/agents/`, and what `[team]` makes of them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dad.config.team import Launch, Team
from dad.core.team.roles import BUILT_IN, Role
from dad.core.units import slug
from dad.errors import DadError

FOLDER = ".claude/agents"
FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)


def load(directory: str, team: Team) -> dict[str, Role]:
    """One that is only found can work solo; it reviews once `[team]` names it. Blocks."""
    roles = dict(BUILT_IN)
    roles |= {role.name: role for role in _found(Path(directory).resolve()) if role.name not in roles}
    for entry in team.roles:
        role = roles.get(entry.name) or Role(entry.name, "", "")
        usually_reviews = role.reviews or entry.name not in BUILT_IN
        roles[entry.name] = replace(
            role,
            description=entry.description or role.description,
            instructions=f"{role.instructions}\n\n{entry.instructions}".strip(),
            reviews=usually_reviews if entry.reviews is None else entry.reviews,
            areas=role.areas if entry.areas is None else entry.areas,
        )
    return roles


def _found(project: Path) -> Iterator[Role]:
    for file in sorted((project / FOLDER).rglob("*.md")):
        if file.is_file() and file.resolve().is_relative_to(project):
            try:
                text = file.read_text("utf-8-sig", "replace")
            except OSError as error:
                raise DadError(f"cannot read {file}: {error.strerror}") from None
            if head := FRONT_MATTER.match(text):
                name = slug(_field(head[1], "name") or file.stem)
                yield Role(name, _field(head[1], "description"), text[head.end() :].strip())


def _field(head: str, name: str) -> str:
    """These headers are often not valid YAML, and Claude Code reads them all the same."""
    found = re.search(rf"^{name}:[ \t]*(?:[>|][-+]?)?(.*(?:\n[ \t].*)*)", head, re.M)
    return " ".join(found[1].split()).strip("\"'") if found else ""


def launch_of(team: Team, phase: str, role: str) -> Launch:
    """A role's own settings come before its phase's, and those before the team's."""
    layers = [
        *(entry for entry in team.roles if entry.name == role),
        getattr(team.phases, phase.lower()),
        team,
    ]
    depth = next(
        (depth for depth, layer in enumerate(layers) if layer.command or layer.agent), len(layers) - 1
    )
    # A model that was named for one command means nothing to another.
    model = next((layer.model for layer in layers[: depth + 1] if layer.model), "")
    return Launch(command=layers[depth].command, agent=layers[depth].agent, model=model)
