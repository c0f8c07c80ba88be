"""An orchestration that is running, and the tasks handed out in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Run:
    """A tab. Its agents name it in `Agent.run`."""

    id: str
    name: str
    orchestration: str
    dir: str
    members: Mapping[str, str] = field(default_factory=dict)  # Role to agent id, in card order.
    host: str = ""
    created_at: float = 0
    done_at: float = 0


@dataclass(frozen=True, kw_only=True)
class Task:
    """One delegation. Its id is its message's; its texts are `task:ID` and `report:ID`."""

    id: str
    run: str
    role: str
    worker: str
    sender: str
    title: str
    state: Literal["sending", "working", "superseded", "done", "dropped", "failed"] = "sending"
    reason: str = ""
    host: str = ""
    created_at: float = 0
    delivered_at: float = 0
    ended_at: float = 0
