"""OpenCode, which reports through the plugin in `plugins/opencode.js`."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from dad.agents import files, injection, jsonc, screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit
from dad.agents.limits import LIMIT
from dad.agents.payloads import Payload, dig, failure, items, number, said, subject, text
from dad.core.events import Box, Event, Kind, Screen, Usage
from dad.core.records import Agent

EVENTS: dict[str, Kind] = {
    "plugin.loaded": "started",
    "chat.message": "prompt",
    "tool.execute.before": "tool_start",
    "tool.execute.after": "tool_end",
    "permission.asked": "ask",
    "question.asked": "ask",
    "permission.replied": "answered",
    "question.replied": "answered",
    "question.rejected": "answered",
    "session.status": "busy",
    "session.error": "error",
    "experimental.session.compacting": "compact_start",
    "session.compacted": "compact_end",
    "totals": "usage",
}
CONFIG = "OPENCODE_CONFIG_CONTENT"
PLUGIN = shared_hooks.Plugin(
    "opencode", lambda env: shared_hooks.folder(env, "XDG_CONFIG_HOME", ".config") / "opencode/plugin/dad.js"
)
LONG_WAIT_SECONDS = 120


def translate(payload: Payload) -> Sequence[Event]:
    name = text(payload, "hook", "type")
    if name not in EVENTS:
        return []
    facts = payload.get("properties") or payload.get("input")
    session = text(facts, "sessionID")
    event = Event(EVENTS[name], call=text(facts, "callID", "tool.callID"))
    child = dig(payload, "session.parentID")
    event = replace(event, subagent=session) if child else replace(event, session=session)
    match name:
        case "chat.message":
            parts = [part for part in items(payload, "output.parts") if not dig(part, "synthetic")]
            event = replace(event, text=said(parts), call=text(payload, "output.message.id"))
        case "tool.execute.before":
            event = replace(event, tool=text(facts, "tool"), text=subject(dig(payload, "output.args")))
        case "permission.asked":
            about = text(facts, "metadata.command", "patterns.0")
            event = replace(event, tool=text(facts, "permission"), text=about, approvable=True)
        case "question.asked":
            event = replace(event, tool="question", text=subject(facts))
        case "session.error" if text(facts, "error.name") == "MessageAbortedError":
            event = replace(event, kind="interrupt")
        case "session.error":
            message = text(facts, "error.data.message", "error.name")
            event = failure(event, message, dig(facts, "error.data.statusCode") in (402, 429))
        case "session.status":
            return [*_progress(event, payload), *_usage(event.session, payload.get("session"))]
        case "totals":
            return _usage(event.session, payload.get("session"))
    return [event]


def _progress(event: Event, payload: Payload) -> list[Event]:
    status = dig(payload, "properties.status")
    if text(status, "type") == "idle":
        return [
            replace(
                event,
                kind="subagent_end" if event.subagent else "turn_end",
                text=text(payload, "session.reply"),
            )
        ]
    # It waits out a limit by itself, for hours if it is told to.
    retry_at, message = number(status, "next") / 1000, text(status, "message")
    if retry_at > time.time() + LONG_WAIT_SECONDS and LIMIT.search(message):
        return [replace(event, kind="blocked", text=message, resets_at=retry_at)]
    return [event]


def _usage(session: str, known: object) -> list[Event]:
    tokens = number(dig(known, "tokens"), "input", "output", "reasoning", "cache.read", "cache.write")
    if not (session and tokens):
        return []
    cost = number(known, "cost") or None  # 0 means that the model has no price.
    usage = Usage(text(known, "model"), int(tokens), int(number(known, "context")) or None, cost)
    return [Event("usage", session=session, usage=usage, window=int(number(known, "window")))]


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    variables = shared_hooks.offer(kit, "opencode") | injection.offer(agent)
    with suppress(ValueError, TypeError, AttributeError):  # OpenCode itself says what is wrong with it.
        config = jsonc.loads(env.get(CONFIG) or "{}")
        others = [plugin for plugin in config.get("plugin", []) if "/opencode-plugin/dad.js" not in plugin]
        config["plugin"] = [*others, PLUGIN.provide(kit).as_uri()]
        variables[CONFIG] = json.dumps(config)
    return Instrumentation(variables | {"DAD_ALLOWED": json.dumps(list(kit.allowed))})


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    bottom = screen.last_match(r"^\s*╹▀", rows)
    top = last = screen.last_match(r"^\s*┃", rows[:bottom]) or 0
    while top and rows[top - 1].lstrip().startswith("┃"):
        top -= 1
    if bottom is None:
        asking = screen.last_match(r"enter (confirm|submit|toggle)|esc dismiss", rows[top:]) is not None
        return Box("dialog", screen.question(rows[top : last + 1])) if asking else Box("absent")
    left, right = rows[bottom].index("╹"), rows[bottom].rindex("▀")  # A wide pane has a sidebar beside it.
    if not (shown.cursor_visible and top <= shown.cursor[1] < last and left < shown.cursor[0] <= right):
        return Box("absent")  # A menu is drawn over it.
    inside = (row[: right + 1].rstrip() for row in rows[top:last])
    menu = re.compile(r"\s*┃.*┃$")  # Completions stand right above the box.
    typed = screen.joined([row for row in inside if not menu.match(row)], left + 3)
    if re.match(r"Ask anything(…|\.\.\.)", typed) and shown.cursor[0] == left + 3:
        typed = ""
    shell_mode = "!" if rows[last][left + 3 :].startswith("Shell") else ""
    busy = screen.last_match(r"esc (again to )?interrupt", rows[bottom:]) is not None
    return Box("busy" if busy else "ready", shell_mode + typed)


OPENCODE = Adapter(
    kind="opencode",
    label="OpenCode",
    program="opencode",
    markers=("DAD_LINKED", "OPENCODE", "OPENCODE_PID"),
    passthrough=(
        "-v", "--version", "-h", "--help", "agent", "auth", "completion", "db", "debug", "export", "import",
        "mcp", "models", "plugin", "providers", "session", "stats", "uninstall", "upgrade",
    ),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    announces_start=True,
    prompt_args=lambda prompt: [f"--prompt={prompt}"],
    resume_args=files.resume_with("--session"),
    inject=injection.inject,
    approve_keys=("Enter",),
    deny_keys=("Escape",),
)  # fmt: skip
