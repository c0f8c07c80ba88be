"""What one sandbox is for. It travels as an argument of `dad confine`, so it holds no secret."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Literal

from dad import paths
from dad.core.records import revive

Access = Literal["commit", "edit", "read"]


def digest(name: str) -> str:
    return sha256(os.fsencode(name)).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Box:
    unit: str
    top: str
    common: str  # The repository's shared git directory.
    admin: str = ""  # The checkout's own, if it is a linked worktree.
    branch: str = ""
    access: Access = "commit"  # With `edit`, files can change but git's records cannot.
    isolated: bool = True  # Otherwise only the credentials in the environment are withheld.
    state: str  # The deck's directory.
    hidden: Sequence[str] = ()  # Even where they lie within something that is in reach.
    pinned: Sequence[str] = ()  # Directories in the checkout that cannot be moved or replaced.
    guarded: Sequence[str] = ()  # Files in the checkout that stay read-only.
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    pass_env: Sequence[str] = ()

    @property
    def wrapper(self) -> list[str]:
        return [paths.program(), "confine", json.dumps(asdict(self)), "--"]

    @property
    def place(self) -> str:
        """It is within git's record of the checkout, so it goes when that does."""
        return os.path.join(self.admin or self.common, "dad-sandbox", digest(f"{self.unit} {self.branch}"))

    @property
    def private_git(self) -> str:
        return os.path.join(self.place, "git")

    @property
    def worktree_record(self) -> str:
        """Where the checkout's HEAD and index are, within a git directory."""
        return os.path.relpath(self.admin or self.common, self.common)

    def shared(self, name: str) -> str:
        """A directory that the sandboxes of one repository share."""
        return os.path.join(self.state, "sandboxes", digest(self.common), name)


def parse(text: str) -> Box:
    return revive(Box, json.loads(text))
