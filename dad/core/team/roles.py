"""The built-in roles, and who takes part in each stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dad.core.team.run import Area, TeamRun


@dataclass(frozen=True)
class Role:
    name: str
    description: str
    instructions: str
    reviews: bool = False
    areas: Sequence[Area] = ()  # It reviews only work that touches one of these; empty for all work.
    skips_small: bool = False


def _by_name(*roles: Role) -> dict[str, Role]:
    return {role.name: role for role in roles}


BUILT_IN = _by_name(
    Role(
        "lead",
        "Owns the scope, the plan and the final account",
        "Hold the work to what was asked: all of it, and no more. Believe evidence, not claims. Where others "
        "disagree, decide and say why. Let nothing be dropped in silence.",
        reviews=True,
        skips_small=True,
    ),
    Role(
        "developer",
        "Implements the change",
        "Read the code around a change first, and follow its conventions. Make the smallest change that does the "
        "whole job, with its tests and documentation. Never weaken a test or a check to make it pass.",
    ),
    Role(
        "architect",
        "Audits the structure of the change",
        "Look for logic in the wrong layer, logic written twice, new coupling, leaking abstractions and "
        "interfaces that will be hard to change. Reject for structure, not for taste.",
    ),
    Role(
        "qa",
        "Tries the change against its acceptance criteria",
        "Use the change as its users will. Try each acceptance criterion, then empty, huge, repeated and wrong "
        "input, and whatever used to work nearby. Give the steps that reproduce each fault.",
        reviews=True,
    ),
    Role(
        "tester",
        "Looks after tests and regression coverage",
        "Every changed behaviour needs a test that fails without the change. Look for tests that assert nothing, "
        "depend on time or order, or were loosened.",
        reviews=True,
    ),
    Role(
        "designer",
        "Looks after interaction, consistency and accessibility",
        "Compare it with the product's other screens. Check keyboard use, focus, contrast, labels, narrow "
        "screens, and the loading, empty and error states.",
        reviews=True,
        areas=("ui",),
    ),
    Role(
        "writer",
        "Looks after the words that users read",
        "Text must be plain, brief and in the product's own voice, with one name for each thing. An error "
        "message says what went wrong and what to do.",
        reviews=True,
        areas=("copy",),
    ),
    Role(
        "docs",
        "Keeps the documentation true",
        "Compare the README, guides, examples and package metadata with the code as it is now. Try the "
        "commands that they give.",
        reviews=True,
        areas=("docs",),
    ),
)
SURFACES = _by_name(
    Role(
        "server",
        "Audits services and data handling",
        "Cover authentication, authorisation, injection, request forgery, stored secrets and what is logged.",
    ),
    Role(
        "cli",
        "Audits commands, scripts and the build",
        "Cover shell and argument injection, paths and links, temporary files, file modes, dependencies and CI.",
    ),
    Role(
        "ui",
        "Audits what runs in a browser or on a screen",
        "Cover script injection, unsafe markup, tokens in storage or addresses, redirects and framing.",
    ),
    Role(
        "prompts",
        "Audits prompts, agents and their tools",
        "Cover untrusted text that reaches a model, what its tools can do, and model output that gets run.",
    ),
)


def reviewers(run: TeamRun, roles: Mapping[str, Role]) -> list[str]:
    chosen = [
        role.name
        for role in roles.values()
        if role.reviews
        and (not role.areas or set(role.areas) & set(run.areas))
        and not (role.skips_small and run.profile == "small")
    ]
    return chosen or ["lead"]  # No setting takes the gate away.


def cast(run: TeamRun, roles: Mapping[str, Role]) -> list[str]:
    """The roles of the stage that the run is in."""
    if run.stage == "review":
        return reviewers(run, roles)
    if run.stage == "inspect":
        return list(SURFACES)
    return [{"build": "developer", "audit": "architect", "solo": run.solo}.get(run.stage, "lead")]


def owes_screenshots(run: TeamRun, role: str) -> bool:
    return run.screenshots and run.stage == "review" and role == "qa" and "ui" in run.areas
