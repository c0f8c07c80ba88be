"""What an agent reports and shows, in dad's words."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "started", "prompt", "tool_start", "tool_end", "ask", "answered", "turn_end", "interrupt",
    "error", "blocked", "compact_start", "compact_end", "ended",
]  # fmt: skip


@dataclass(frozen=True)
class Event:
    kind: Kind
    text: str = ""  # The whole prompt, the whole last reply, the question or the error.
    session: str = ""
    transcript: str = ""
    tool: str = ""
    subagent: str = ""
    hears_reply: bool = False  # What the hook prints now reaches the model.


@dataclass(frozen=True)
class Screen:
    """One capture of a pane."""

    rows: tuple[str, ...]  # With their SGR sequences.
    title: str = ""
    cursor: tuple[int, int] = (0, 0)  # Column and row.
    cursor_visible: bool = False


@dataclass(frozen=True)
class Box:
    """An agent's input box. Only `ready` may be typed into, and only while `text` is empty."""

    state: Literal["ready", "busy", "dialog", "absent"]
    text: str = ""  # What is in it, placeholders left out; for a dialog, its question.
