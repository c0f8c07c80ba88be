"""What the deck remembers. Records are flat and frozen; they are stored, and sent to clients, as they are.

Times are seconds since the epoch, and 0 means "not yet". A new field needs a default, so that older rows load.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

Status = Literal[
    "Starting",
    "Thinking",
    "Working",
    "Compacting",
    "WaitingForInput",
    "Idle",
    "Error",
    "Blocked",
    "Exited",
    "NoAgent",
]
BUSY: frozenset[Status] = frozenset({"Thinking", "Working", "Compacting"})
BETWEEN_TURNS: frozenset[Status] = frozenset({"Idle", "Error", "Blocked"})


@dataclass(frozen=True, kw_only=True)
class Agent:
    """One pane: what to run there, the process that runs, and what it is doing."""

    id: str
    name: str
    dir: str
    command: str  # A shell command line; empty for the user's shell.
    kind: str = ""  # The adapter's name; empty until the program is recognised.
    run: str = ""  # Empty on the Dashboard tab.
    role: str = ""
    lead: bool = False  # The orchestrator of its run.
    description: str = ""
    allow: Sequence[str] = ()  # dad's own subcommands that it may run without asking.
    variables: Mapping[str, str] = field(default_factory=dict)  # Added to its environment. Never secrets.
    wrapper: Sequence[str] = ()  # Arguments that go before the command, such as a sandbox's.
    badges: Mapping[str, str] = field(default_factory=dict)  # A line on its card for each feature.
    host: str = ""  # The remote that it runs on; only ever set in what clients see.
    created_at: float = 0

    launch: int = 1  # Counts the processes started in this pane.
    resume: bool = False  # Whether this launch continues `session`.
    launched_at: float = 0
    token_hash: str = ""
    server: str = ""  # The tmux server that holds the pane.
    tmux_pane: str = ""
    tmux_window: str = ""
    pid: int = 0  # 0 until this launch has a process.
    inner_pid: int = 0  # The agent itself, where the pane's process is a shell that may outlive it.
    exit_code: int | None = None  # Negative for a signal.
    settled: bool = False  # It exited by itself and not with the machine, so a restore leaves it be.
    hooked: bool = False  # dad's own hooks have spoken in this launch.
    limits: str = ""  # What a launcher that bypasses dad's shim loses.

    status: Status = "Starting"
    since: float = 0
    active_at: float = 0  # Its last event in this launch.
    session: str = ""
    transcript: str = ""
    turns: int = 0  # Prompts taken in this conversation.
    tool: str = ""
    detail: str = ""  # The tool's argument, the open question, the error or the limit.
    request: str = ""  # Names the open question; changes with each one.
    approvable: bool = False  # The open question is a permission, which approve or deny can answer.
    background: bool = False  # Its turn ended with work still running.
    resets_at: float = 0
    prompts: Sequence[str] = ()  # The last three, shortened, oldest first.
    tools: Sequence[str] = ()  # Likewise.
    tool_count: int = 0
    last_message: str = ""  # The start of its last reply; the whole is the text `reply:ID`.
    model: str = ""
    tokens: int | None = None
    context_percent: float | None = None
    cost_usd: float | None = None
    tracking: Mapping[str, Any] = field(default_factory=dict)  # Private to core/status.py.


MessageState = Literal["queued", "held", "sent", "confirmed", "unconfirmed", "failed", "cancelled"]
WAITING: frozenset[MessageState] = frozenset({"queued", "held"})
OPEN: frozenset[MessageState] = WAITING | {"sent"}


@dataclass(frozen=True, kw_only=True)
class Message:
    """One prompt on its way to an agent. It ends `unconfirmed` only in a program that gives no receipts."""

    id: str
    to: str
    text: str  # The one line that the agent is given.
    kind: str = "prompt"  # `prompt` is a person's own. Others: `context`, `task`, `report`, `notice`.
    sender: str = ""  # The agent that hears of a long hold.
    file: str = ""  # The file that the line points at.
    fresh: bool = False  # Restart the agent first.
    interrupts: bool = False  # Do that even in the middle of a turn.
    state: MessageState = "queued"
    reason: str = ""  # Why it is held, or failed.
    overdue: bool = False  # It has waited long enough to need a person.
    step: Literal["", "offered", "pasted", "entered", "injected"] = ""  # How far a `sent` message got.
    launch: int = 0  # The launch that it was sent to.
    transcript: str = ""  # That of the launch it was sent to, once another has replaced it.
    transcript_size: int = 0  # When it was sent: an earlier prompt with the same words is no receipt.
    attempts: int = 0
    accepted_at: float = 0
    sent_at: float = 0
    confirmed_at: float = 0
    answered_at: float = 0  # When the turn that it started ended.


@dataclass(frozen=True, kw_only=True)
class Attention:
    """Something that needs a person."""

    id: str
    kind: str  # approval, question, held, undelivered, error, limit, exited, schedule, review, notice
    title: str
    text: str = ""
    agent: str = ""
    run: str = ""
    ref: str = ""  # The request, message, schedule or unit that it is about.
    host: str = ""
    since: float = 0


R = TypeVar("R")


def revive(kind: type[R], plain: Mapping[str, Any]) -> R:
    """A flat record from what the daemon sent, without the fields that only a newer daemon knows."""
    known = kind.__dataclass_fields__  # type: ignore[attr-defined]
    return kind(**{name: value for name, value in plain.items() if name in known})
