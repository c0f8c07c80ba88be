"""Claude Code."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dad.agents import files, screen
from dad.agents.adapter import Adapter, Instrumentation, Kit
from dad.agents.payloads import HOOKS, Payload, dig, failure, hook_event, said, text
from dad.core.events import Box, Event, Kind, Screen
from dad.core.records import Agent

EVENTS: dict[str, Kind] = HOOKS | {
    "PostToolUseFailure": "tool_end",
    "PostToolBatch": "tool_end",  # The only word of a call that was refused.
    "Notification": "ask",
    "Elicitation": "ask",
    "ElicitationResult": "answered",
    "StopFailure": "error",
    "Interrupt": "interrupt",
    "SubagentStop": "subagent_end",
    "PreCompact": "compact_start",
}
QUESTIONS = ("AskUserQuestion", "ExitPlanMode")  # They come as permissions, but their first choice is no yes.
WAITS = ("permission_prompt", "agent_needs_input", "elicitation_dialog")
PLUGINS = "CLAUDE_CODE_PLUGIN_DIRS"

RULE = r"^─{3,}.*─$"
DIALOG = r"(?i)esc to (cancel|exit|go back)|enter to (confirm|continue|select)|^\s+❯ \d\. "
DIALOG_ABOVE_DRAFT = r"^\s+Send or clear your message to answer"


def translate(payload: Payload) -> Sequence[Event]:
    name = text(payload, "hook_event_name")
    if name not in EVENTS:
        return []
    event = hook_event(EVENTS[name], payload)
    match name:
        case "SessionStart" if payload.get("source") == "compact":
            event = replace(event, kind="compact_end", hears_reply=True)
        case "SessionEnd" if payload.get("reason") in ("clear", "resume"):
            return []
        case "Notification" if payload.get("notification_type") not in WAITS:
            return []
        case "Notification" | "Elicitation":
            event = replace(event, text=text(payload, "message"))
        case "PermissionRequest" if event.tool in QUESTIONS:
            event = replace(event, approvable=False)
        case "StopFailure":
            limited = payload.get("error") in ("rate_limit", "billing_error")
            event = replace(event, kind="blocked" if limited else failure(event.text))
    return [event]


def write_plugin(folder: Path, hook: str) -> str:
    """Hooks go in a plugin because there, unlike in settings, an event that a release lacks is ignored."""
    rule = [{"hooks": [{"type": "command", "command": hook, "timeout": 10}]}]
    files.provide(folder / ".claude-plugin/plugin.json", json.dumps({"name": "dad"}))
    files.provide(folder / "hooks/hooks.json", json.dumps({"hooks": dict.fromkeys(EVENTS, rule)}))
    return str(folder)


def flags(plugin: str, kit: Kit) -> list[str]:
    # With `=`, since a bare --allowedTools also swallows a prompt that follows it.
    return ["--plugin-dir", plugin, *(f"--allowedTools=Bash({command}:*)" for command in kit.allowed)]


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    """The variable reaches it behind any launcher; the flag survives settings that replace the variable."""
    plugin = write_plugin(Path(kit.dir, "claude-plugin"), kit.hook)
    others = [path for path in env.get(PLUGINS, "").split(":") if path and Path(path).name != "claude-plugin"]
    # The agent view moves the conversation to a background process that outlives the pane.
    view = "CLAUDE_CODE_DISABLE_AGENT_VIEW"
    return Instrumentation(
        {PLUGINS: ":".join([*others, plugin]), view: env.get(view, "1")}, flags(plugin, kit)
    )


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    bottom = screen.last_match(RULE, rows)
    top = screen.last_match(RULE, rows[:bottom])
    if top is None or bottom is None or not re.match(r"[❯!](\xa0| |$)", rows[top + 1]):
        dialog = rows[screen.last_match(r"^[─▔]{3,}", rows) or 0 :]
        is_open = screen.last_match(DIALOG, dialog) is not None
        return Box("dialog", screen.question(dialog)) if is_open else Box("absent")
    if screen.last_match(DIALOG_ABOVE_DRAFT, rows[max(top - 4, 0) : top]) is not None:
        return Box("dialog", screen.question(rows[screen.last_match(RULE, rows[:top]) or 0 : top]))
    typed = screen.joined(screen.undimmed(shown)[top + 1 : bottom], margin=2)
    shell_mode = "!" if rows[top + 1].startswith("!") else ""
    busy = any("esc to interrupt" in row for row in rows[bottom:])
    return Box("busy" if busy else "ready", shell_mode + typed)


def resume_args(agent: Agent) -> Sequence[str] | None:
    """A conversation has no transcript before its first prompt, and cannot be resumed."""
    return ["--resume", agent.session] if agent.session and os.path.exists(agent.transcript) else None


def has_prompt(agent: Agent, prompt: str) -> bool | None:
    if not agent.transcript:
        return None
    if not os.path.exists(agent.transcript):
        return False
    return any(
        prompt.strip()
        in said(dig(row, "message.content") if row.get("type") == "user" else row.get("content"))
        for row, _ in files.rows(agent.transcript)
    )


CLAUDE = Adapter(
    kind="claude",
    label="Claude Code",
    program="claude",
    markers=(
        *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID"),
        *(
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_SSE_PORT",
            "CLAUDE_CODE_EXECPATH",
            "CLAUDE_CODE_CHILD_SESSION",
        ),
    ),
    passthrough=(
        *("-v", "--version", "-h", "--help", "agents", "auth", "config", "doctor", "install", "mcp"),
        *("plugin", "plugins", "setup-token", "update", "upgrade"),
    ),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    prompt_args=lambda prompt: ["--", prompt],
    resume_args=resume_args,
    has_prompt=has_prompt,
    approve_keys=("1",),
    deny_keys=("Escape",),
)
