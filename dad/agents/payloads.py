"""Reading what agents report. Any field may be missing, or change its type in a newer release."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dad.agents.limits import LIMIT, reset_time
from dad.core.events import Event, Kind

Payload = Mapping[str, Any]

SUBJECTS = ("command", "cmd", "file_path", "filePath", "path", "pattern", "url", "query", "description")

# The hook events that Claude Code introduced and other agents took over.
HOOKS: dict[str, Kind] = {
    "SessionStart": "started",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "tool_start",
    "PostToolUse": "tool_end",
    "PermissionRequest": "ask",
    "Stop": "turn_end",
    "SessionEnd": "ended",
}


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for name in path.split("."):
        if isinstance(value, list) and name.isdecimal():
            value = dict(enumerate(value)).get(int(name))
        else:
            value = value.get(name) if isinstance(value, Mapping) else None
    return value


def text(value: Any, *paths: str) -> str:
    """The first text found at one of these paths."""
    return next((found for path in paths if isinstance(found := dig(value, path), str) and found), "")


def items(value: Any, path: str) -> list[Any]:
    return found if isinstance(found := dig(value, path), list) else []


def number(value: Any, *paths: str) -> float:
    """The sum of the numbers at these paths."""
    return sum(found for path in paths if isinstance(found := dig(value, path), int | float))


def said(content: Any) -> str:
    """The text of a message, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text(part, "text") for part in content)))
    return content if isinstance(content, str) else ""


def subject(arguments: Any) -> str:
    """The argument that tells most about a tool call."""
    return text(arguments, *SUBJECTS, "questions.0.question")


def failure(event: Event, message: str, limited: bool = False) -> Event:
    """The event as a failed turn: Blocked if a limit or credit ran out, else Error."""
    if limited or LIMIT.search(message):
        return replace(event, kind="blocked", text=message, resets_at=reset_time(message))
    return replace(event, kind="error", text=message)


def hook_event(kind: Kind, payload: Payload) -> Event:
    """An event from a payload in the shape of Claude Code's."""
    event = Event(
        kind,
        session=text(payload, "session_id"),
        transcript=text(payload, "transcript_path"),
        subagent=text(payload, "agent_id"),
        turn=text(payload, "prompt_id", "turn_id"),
        window=int(number(payload, "context_window.context_window_size")),
    )
    match kind:
        case "started" if (origin := payload.get("source")) in ("clear", "resume"):
            return replace(event, origin="clear" if origin == "clear" else "resume")
        case "prompt":
            return replace(event, text=text(payload, "prompt"))
        case "tool_start" | "tool_end" | "ask":
            tool, call = text(payload, "tool_name"), text(payload, "tool_use_id")
            about = subject(payload.get("tool_input"))
            return replace(event, tool=tool, call=call, text=about, approvable=kind == "ask" and bool(tool))
        case "turn_end" | "error":
            reply = text(payload, "last_assistant_message", "prompt_response")
            return replace(event, text=reply, background=bool(payload.get("background_tasks")))
    return event
