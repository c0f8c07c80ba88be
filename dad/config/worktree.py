"""`[worktree]` and `[checks]` in the project file."""

from pathlib import PurePath

from pydantic import Field, field_validator

from dad.config.toml import Section


class Worktree(Section):
    files: list[str] = Field(
        default_factory=list,
        alias="copy",
        description="Ignored files to copy into each worktree, such as .env.",
    )
    setup: str = Field(default="", description="A shell command that makes a new worktree ready for work.")
    disposable: list[str] = Field(
        default_factory=list, description="Ignored files that never keep a worktree, such as node_modules."
    )
    first_port: int = Field(default=4100, ge=1024, le=60_000, description="Where the units' ports begin.")

    @field_validator("files", "disposable")
    @classmethod
    def _stay_inside(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            parts = PurePath(pattern).parts
            if not parts or {"/", "..", ".git"} & set(parts) or "\0" in pattern:
                raise ValueError(f"{pattern!r} must name files inside the project, such as .env")
        return patterns


class Checks(Section):
    build: str = Field(default="", description="The shell command that builds the project.")
    lint: str = Field(default="", description="The shell command that lints it.")
    test: str = Field(default="", description="The shell command that tests it.")
    required: bool = Field(default=False, description="Accept any unit's report only once they pass.")
    timeout_minutes: float = Field(default=30, gt=0, description="How long each command may take.")

    @property
    def commands(self) -> dict[str, str]:
        """The ones that are set, in the order that they run."""
        named = {"build": self.build, "lint": self.lint, "test": self.test}
        return {name: command for name, command in named.items() if command.strip()}
