"""Reading and writing a project's `[team]` settings, and trying them out."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dad.config import project, roles, toml
from dad.config.project import Project
from dad.config.team import Tracker
from dad.core.team.roles import Role
from dad.errors import DadError
from dad.git.repository import locate
from dad.git.run import Git
from dad.sandbox import confine
from dad.trackers.connect import connect

USUAL_TESTS = {
    "Justfile": "just test",
    "package.json": "npm test",
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pyproject.toml": "python -m pytest",
    "Makefile": "make test",
}


def _file(directory: str) -> str:
    return os.path.join(directory, project.FILE_NAME)


def settings_of(directory: str) -> Project:
    return project.resolve(toml.read(_file(directory)))


def roles_of(directory: str) -> list[Role]:
    return list(roles.load(directory, settings_of(directory).team).values())


def likely_test(directory: str) -> str:
    return next((command for file, command in USUAL_TESTS.items() if Path(directory, file).exists()), "")


def origin(directory: str) -> str:
    """Raises unless the directory is in a git checkout."""
    asyncio.run(locate(Git(directory)))
    return asyncio.run(Git(directory).attempt("config", "remote.origin.url")).out.strip()


def tracker_from(answers: Mapping[str, str]) -> Tracker:
    try:
        return Tracker.model_validate(answers)
    except ValidationError as error:
        raise DadError(f"the tracker {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def try_tracker(tracker: Tracker) -> str:
    async def verify() -> str:
        return await (await connect(tracker, os.environ)).verify()

    return asyncio.run(verify())


def try_sandbox(directory: str) -> None:
    confine.require(directory)


def save(directory: str, answers: Mapping[tuple[str, ...], Mapping[str, Any]]) -> str:
    """Set these keys in these tables, and remove the empty ones. All else in the file stays as it is."""
    with toml.edit(_file(directory)) as document:
        for where, values in answers.items():
            table: Any = document
            for name in where:
                table = table.setdefault(name, {})
            for key, value in values.items():
                if value != "":
                    table[key] = value
                elif key in table:
                    del table[key]
    return _file(directory)
