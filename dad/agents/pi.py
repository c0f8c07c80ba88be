"""Pi, which reports through the extension in `plugins/pi.js`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dad.agents import files, injection, screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit, Tally
from dad.agents.payloads import Payload, dig, failure, number, said, subject, text
from dad.core.events import Box, Event, Kind, Screen
from dad.core.records import Agent

EVENTS: dict[str, Kind] = {
    "session_start": "started",
    "input": "prompt",
    "agent_start": "busy",
    "tool_execution_start": "tool_start",
    "tool_execution_end": "tool_end",
    "ui_prompt_start": "ask",
    "ui_prompt_end": "answered",
    "agent_settled": "turn_end",
    "session_before_compact": "compact_start",
    "session_compact": "compact_end",
    "session_compact_failed": "compact_end",
    "session_shutdown": "ended",
}
EXTENSION = shared_hooks.Plugin(
    "pi", lambda env: shared_hooks.folder(env, "PI_CODING_AGENT_DIR", ".pi/agent") / "extensions/dad.js"
)


def translate(payload: Payload) -> Sequence[Event]:
    kind, reason = EVENTS.get(text(payload, "type")), payload.get("reason")
    if kind is None or (kind == "ended" and reason != "quit"):
        return []
    event = Event(
        kind,
        text=text(payload, "text", "title") or subject(payload.get("args")),
        session=text(payload, "session"),
        transcript=text(payload, "transcript"),
        tool=text(payload, "toolName"),
        call=text(payload, "toolCallId"),
        approvable=payload.get("kind") == "confirm",
        window=int(number(payload, "window")),
    )
    match kind:
        case "started" if reason in ("new", "resume", "fork"):
            event = replace(event, origin="clear" if reason == "new" else "resume")
        case "prompt":  # The same words may be sent twice.
            event = replace(event, call=str(payload.get("at", "")))
        case "turn_end" if payload.get("aborted"):
            event = replace(event, kind="interrupt")
        case "turn_end" if dig(payload, "message.stopReason") == "error":
            event = failure(event, text(payload, "message.errorMessage"))
        case "turn_end":
            event = replace(event, text=said(dig(payload, "message.content")))
    return [event]


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    variables = shared_hooks.offer(kit, "pi") | injection.offer(agent)
    return Instrumentation(variables, ["--extension", str(EXTENSION.provide(kit))])


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    top, bottom = screen.last_frame(r"^──.*─$", r"^──.*─$", rows)
    if top is None:
        return Box("absent")
    inside = rows[top + 1 : bottom]
    if screen.last_match(r"(?i)(escape|esc)(/ctrl\+c)?( to)? cancel", inside) is not None:
        return Box("dialog", screen.question(inside))
    if not top < shown.cursor[1] < bottom:
        return Box("absent")
    return Box("busy" if re.search(r"[⠀-⣿]", rows[top]) else "ready", screen.joined(inside))


def read_row(tally: Tally, row: Payload) -> None:
    if used := dig(row, "message.usage"):
        context = number(used, "input", "cacheRead", "cacheWrite")
        tally.count("", text(row, "message.model"), context, number(used, "output"))
        tally.cost_usd = (tally.cost_usd or 0) + number(used, "cost.total") or None  # 0 means no price.


def prompt_in(row: Payload) -> str:
    return said(dig(row, "message.content")) if dig(row, "message.role") == "user" else ""


PI = Adapter(
    kind="pi",
    label="Pi",
    program="pi",
    markers=("DAD_LINKED", "PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE"),
    passthrough=(
        "-v", "--version", "-h", "--help", "auth", "config", "install", "list", "mcp", "remove", "uninstall",
        "update",
    ),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    announces_start=True,
    # An argument that starts with @ names a file to attach.
    prompt_args=lambda prompt: ["--", f" {prompt}" if prompt.startswith("@") else prompt],
    resume_args=files.resume_with("--session"),
    inject=injection.inject,
    has_prompt=files.prompt_finder(prompt_in),
    read_row=read_row,
    approve_keys=("Enter",),
    deny_keys=("Escape",),
)  # fmt: skip
