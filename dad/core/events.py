"""What an agent reports and shows, in dad's words."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "started", "prompt", "tool_start", "tool_end", "ask", "answered", "turn_end", "interrupt",
    "error", "blocked", "compact_start", "compact_end", "ended",
    "busy",  # A turn is under way, though no prompt may have announced it.
    "leaving",  # The process is about to turn to another conversation.
    "subagent_end",
    "usage",
]  # fmt: skip
# What an agent's screen or status file says that it is doing. Empty: there is no telling.
Activity = Literal["", "busy", "idle", "waiting", "limited"]


@dataclass(frozen=True)
class Usage:
    """A conversation's totals so far. None is unknown, which is not zero."""

    model: str = ""
    tokens: int | None = None
    context: int | None = None  # The tokens of its latest request.
    cost_usd: float | None = None


@dataclass(frozen=True)
class Event:
    kind: Kind
    text: str = ""  # The whole prompt, the whole last reply, the question or the error.
    session: str = ""
    transcript: str = ""
    tool: str = ""
    subagent: str = ""
    hears_reply: bool = False  # What the hook prints now reaches the model.
    turn: str = ""  # The agent's own name for the turn.
    call: str = ""  # Its name for the tool call or question. With no `tool` either, all that are open.
    approvable: bool = False  # The question is a permission.
    background: bool = False  # The turn leaves work running.
    origin: Literal["", "clear", "resume"] = ""  # How a session came to start, if not with its process.
    resets_at: float = 0
    usage: Usage | None = None
    window: int = 0  # How many tokens the model's context holds.
    source: str = "hook"  # Where dad learned it.


@dataclass(frozen=True)
class Screen:
    """One capture of a pane."""

    rows: tuple[str, ...]  # With their SGR sequences.
    title: str = ""
    cursor: tuple[int, int] = (0, 0)  # Column and row.
    cursor_visible: bool = False
    width: int = 0


@dataclass(frozen=True)
class Box:
    """An agent's input box. Only `ready` may be typed into, and only while `text` is empty."""

    state: Literal["ready", "busy", "dialog", "absent"]
    text: str = ""  # What is in it, placeholders left out; for a dialog, its question.
    over_draft: bool = False  # A dialog that takes only Esc until the draft below it is sent or cleared.

    def holds(self, pasted: str) -> bool:
        """Whether it holds this paste and nothing else. Agents wrap text, and fold a long paste."""
        shown = "".join(self.text.split())
        return shown == "".join(pasted.split()) or bool(re.fullmatch(r"(?i)\[paste[^]]*\]", shown))
