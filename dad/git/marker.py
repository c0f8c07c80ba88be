"""The proof that dad made a worktree. It lives in git's own record of the worktree, so it ends with it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from dad.core.records import revive
from dad.git.repository import Checkout

FILE = "dot-agent-deck-owner"
# git locks a worktree with this reason from its first instant until it is whole and has its marker.
UNFINISHED = "dad is still making this worktree"


@dataclass(frozen=True)
class Marker:
    unit: str = ""
    name: str = ""
    sandboxed: bool = False  # Repositories nested in it are not to be trusted.
    disposable: Sequence[str] = ()  # Patterns of ignored files that are never anyone's work.
    provided: Mapping[str, str] = field(
        default_factory=dict
    )  # Fingerprints of the ignored files it began with.
    edited: Sequence[str] = ()  # Ignored files that somebody changed between two tries at the setup.
    landed: str = ""


def read(checkout: Checkout) -> Marker | None:
    if not checkout.admin:
        return None
    try:
        return revive(Marker, json.loads(Path(checkout.admin, FILE).read_bytes()))
    except FileNotFoundError:
        return None
    except ValueError:
        return Marker()  # dot-agent-deck's marker has the same name and is not JSON.


def write(checkout: Checkout, **fields: Any) -> None:
    draft = Path(checkout.admin, FILE + ".new")
    draft.write_text(json.dumps(asdict(replace(read(checkout) or Marker(), **fields))))
    os.replace(draft, Path(checkout.admin, FILE))
