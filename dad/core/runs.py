"""An orchestration that is running, the tasks handed out in it, and whose task a report answers."""

from collections.abc import Iterable, Mapping, Sequence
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
    lead: str = ""  # The orchestrator's role.
    folder: str = ".dot-agent-deck"  # For its task and report files; relative to `dir`.
    context: str = ""  # The file that briefs its orchestrator.
    host: str = ""
    created_at: float = 0
    done_at: float = 0


TaskState = Literal["sending", "working", "superseded", "done", "dropped", "failed"]
OWED: frozenset[TaskState] = frozenset({"sending", "working"})
# A superseded task holds nobody up, but a late report for it still counts.
ANSWERABLE: frozenset[TaskState] = OWED | {"superseded"}


@dataclass(frozen=True, kw_only=True)
class Task:
    """One delegation. Its id is its message's; its texts are `task:ID` and `report:ID`."""

    id: str
    run: str
    role: str
    worker: str
    sender: str
    title: str
    state: TaskState = "sending"
    reason: str = ""
    file: str = ""
    report_file: str = ""
    require_checks: bool = False
    inherited: bool = False  # The conversation that delegated it is over, so it does not block a new task.
    host: str = ""
    created_at: float = 0
    sent_at: float = 0  # First typed.
    delivered_at: float = 0
    ended_at: float = 0

    timeout: float = 0  # Seconds; 0 for none.
    excused: float = 0  # Seconds since it was sent in which no agent could run.
    heard: bool = False  # The worker gave a receipt or an ack.
    told: Sequence[str] = ()  # The reports that its orchestrator has had about it.
    notices: Sequence[str] = ()  # Their messages.
    waiting_request: str = ""  # The last wait that was reported, and when.
    waiting_told_at: float = 0


def credited(tasks: Iterable[Task], worker: str, named: str = "") -> Task | None:
    """The task that a worker's report answers: the one it names, or else the last that it was really given."""
    given = [task for task in tasks if task.worker == worker and task.state in ANSWERABLE and task.sent_at]
    if named:
        return next((task for task in given if task.id == named), None)
    return max(given, key=lambda task: (task.delivered_at, task.sent_at), default=None)
