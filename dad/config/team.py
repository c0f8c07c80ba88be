"""`[team]` in the project file, and `[sandbox]` in the user's settings."""

import os
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from dad.config.toml import Section
from dad.core.team.run import Area, Profile

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Launch(Section):
    command: str = Field(default="", description="The shell command that starts the agent.")
    agent: str = Field(
        default="", description="Which agent the command starts, if it goes through a launcher."
    )
    model: str = Field(default="", description="Given to the command as --model.")


class Phases(Section):
    intake: Launch = Field(default_factory=Launch)
    plan: Launch = Field(default_factory=Launch)
    execution: Launch = Field(default_factory=Launch)
    review: Launch = Field(default_factory=Launch)
    summary: Launch = Field(default_factory=Launch)


class TeamRole(Launch):
    name: str = Field(
        pattern=r"^\w[\w-]{0,39}$", description="A new role, a built-in one, or one in .claude/agents."
    )
    description: str = Field(default="", description="What it is for, in a line.")
    instructions: str = Field(default="", description="How it works. Added to what the role already has.")
    areas: list[Area] | None = Field(
        default=None, description="It reviews only work that touches one of these. Empty is all work."
    )
    reviews: bool | None = Field(default=None, description="Whether it takes part in REVIEW.")


class Tracker(Section):
    kind: Literal["none", "github", "jira", "linear"] = Field(default="none", description="Where tasks are.")
    project: str = Field(default="", description="GitHub: OWNER/NAME. Jira: project key. Linear: team key.")
    url: str = Field(default="", description="Jira's site, or the API of a GitHub Enterprise server.")
    issue_type: str = Field(default="Task", description="The type of the issues that dad creates in Jira.")

    @field_validator("url")
    @classmethod
    def _encrypted(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and not (parts.hostname and parts.scheme in ("https", "http" * (parts.hostname in LOOPBACK))):
            raise ValueError("must start with https://, since your token is sent there")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _complete(self) -> "Tracker":
        if self.kind == "github" and self.project.count("/") != 1:
            raise ValueError('needs project = "OWNER/NAME"')
        if self.kind != "none" and not self.project:
            raise ValueError('needs a project, such as project = "ENG"')
        if self.kind == "jira" and not self.url:
            raise ValueError('needs a url, such as url = "https://example.atlassian.net"')
        return self


class Team(Launch):
    profile: Profile = Field(default="auto", description="With auto, INTAKE decides how large the task is.")
    instructions: str = Field(default="", description="Rules for every role in every phase.")
    screenshots: bool = Field(default=True, description="Have qa take screenshots of work on a UI.")
    publish: Literal["auto", "pr", "push", "local"] = Field(
        default="auto", description="With auto: a pull request on GitHub, a push to any other remote."
    )
    phases: Phases = Field(default_factory=Phases)
    roles: list[TeamRole] = Field(default_factory=list)
    tracker: Tracker = Field(default_factory=Tracker)


class Sandbox(Section):
    """Not in the project file: neither a cloned repository nor an agent may widen its own sandbox."""

    read: list[str] = Field(default_factory=list, description="More paths that a sandbox may read.")
    write: list[str] = Field(default_factory=list, description="More paths that it may write.")
    pass_env: list[str] = Field(
        default_factory=list, description="Variables that it gets although they look like secrets."
    )

    @field_validator("read", "write")
    @classmethod
    def _absolute(cls, paths: list[str]) -> list[str]:
        for path in paths:
            if not os.path.isabs(os.path.expanduser(path)):
                raise ValueError(f"{path!r} must start with / or ~")
        return paths
