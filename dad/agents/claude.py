"""Claude Code."""

import json
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import psutil

from dad.agents import files, screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit, Tally, box_activity
from dad.agents.payloads import HOOKS, Payload, dig, failure, hook_event, number, said, text
from dad.core.events import Activity, Box, Event, Kind, Screen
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
# The oldest release that is known to have each of the later events.
NEWER = {
    "PermissionRequest": (2, 0, 76),
    "PostToolUseFailure": (2, 0, 76),
    "StopFailure": (2, 1, 78),
    "Elicitation": (2, 1, 100),
    "ElicitationResult": (2, 1, 100),
    "PostToolBatch": (2, 1, 358),
    "Interrupt": (2, 1, 358),
}
QUESTIONS = ("AskUserQuestion", "ExitPlanMode")  # They come as permissions, but their first choice is no yes.
WAITS = ("permission_prompt", "agent_needs_input", "elicitation_dialog")
ACTIVITIES: dict[str, Activity] = {"busy": "busy", "idle": "idle", "waiting": "waiting"}
PLUGINS = "CLAUDE_CODE_PLUGIN_DIRS"

RULE = r"^─{3,}.*─$"
DIALOG = r"(?i)esc to (?!interrupt)|enter to (confirm|continue|select)|^\s+❯ \d\. "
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
            event = replace(event, kind="leaving")
        case "Notification" if payload.get("notification_type") not in WAITS:
            return []
        case "Notification" | "Elicitation":
            event = replace(event, text=text(payload, "message"))
        case "PermissionRequest" if event.tool in QUESTIONS:
            event = replace(event, approvable=False)
        case "StopFailure":
            event = failure(event, event.text, payload.get("error") in ("rate_limit", "billing_error"))
    return [event]


def write_plugin(folder: Path, hook: str, apart: Collection[str] = ()) -> str:
    """An older release drops a whole file for one event that it lacks, so those `apart` get a file each."""
    rule = [{"hooks": [{"type": "command", "command": hook, "timeout": 10}]}]
    groups = {"hooks": [name for name in EVENTS if name not in apart], **{name: [name] for name in apart}}
    for file, names in groups.items():
        files.provide(folder / f"hooks/{file}.json", json.dumps({"hooks": dict.fromkeys(names, rule)}))
    manifest = {"name": "dad", "hooks": [f"./hooks/{name}.json" for name in apart]}
    files.provide(folder / ".claude-plugin/plugin.json", json.dumps(manifest))
    return str(folder)


def accepted_events(env: Mapping[str, str]) -> list[str]:
    """In settings, an event that the installed release lacks would stop it at start-up."""
    try:
        answer = subprocess.run(["claude", "--version"], env=env, capture_output=True, text=True, timeout=30)
        version = tuple(map(int, re.findall(r"\d+", answer.stdout)[:3]))
    except (OSError, subprocess.TimeoutExpired):
        version = ()
    return [name for name in EVENTS if NEWER.get(name, ()) <= version]


SETTINGS = shared_hooks.Settings(
    "claude",
    lambda env: shared_hooks.folder(env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
    accepted_events,
)


def flags(plugin: str, kit: Kit) -> list[str]:
    # With `=`, since a bare --allowedTools also swallows a prompt that follows it.
    return ["--plugin-dir", plugin, *(f"--allowedTools=Bash({command}:*)" for command in kit.allowed)]


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    """The variable reaches it behind any launcher; the flag survives settings that replace the variable."""
    plugin = write_plugin(Path(kit.dir, "claude-plugin"), kit.hook, apart=NEWER)
    others = [path for path in env.get(PLUGINS, "").split(":") if path and Path(path).name != "claude-plugin"]
    # The agent view moves the conversation to a background process that outlives the pane.
    view = "CLAUDE_CODE_DISABLE_AGENT_VIEW"
    variables = {PLUGINS: ":".join([*others, plugin]), view: env.get(view, "1")}
    return Instrumentation(variables | shared_hooks.offer(kit, "claude"), flags(plugin, kit))


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    top, bottom = screen.last_frame(RULE, RULE, rows)
    scrolled = top is not None and bool(re.match(r"─+ ↑ \d+ more", rows[top]))
    if top is None or not (scrolled or re.match(r"[❯>!](\xa0| |$)", rows[top + 1])):
        dialog = rows[screen.last_match(r"^[─▔]{3,}", rows) or 0 :]
        is_open = screen.last_match(DIALOG, dialog) is not None
        return Box("dialog", screen.question(dialog)) if is_open else Box("absent")
    if screen.last_match(DIALOG_ABOVE_DRAFT, rows[max(top - 4, 0) : top]) is not None:
        dialog = rows[screen.last_match(RULE, rows[:top]) or 0 : top]
        return Box("dialog", screen.question(dialog), over_draft=True)
    typed = screen.joined(screen.undimmed(shown)[top + 1 : bottom], margin=2) or "…" * scrolled
    shell_mode = "!" if rows[top + 1].startswith("!") else ""
    busy = any("esc to interrupt" in row for row in rows[bottom:])
    busy |= any("(esc to interrupt" in row for row in rows[max(top - 4, 0) : top])  # In older releases.
    return Box("busy" if busy else "ready", shell_mode + typed)


def read_row(tally: Tally, row: Payload) -> None:
    message = row.get("message")
    match row.get("type"):
        case "assistant":
            used = dig(message, "usage")
            context = number(used, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
            tally.count(text(message, "id"), text(message, "model"), context, number(used, "output_tokens"))
            tally.cost_usd = None  # It is written at exit only, so an earlier total is now too low.
        case "cost-state":
            tally.cost_usd = number(row, "totalCostUSD") or None
        case "user":  # Older releases have no Interrupt hook.
            cut = said(dig(message, "content")).startswith("[Request interrupted by user")
            tally.ending = Event("interrupt") if cut else None


def activity(agent: Agent, box: Box) -> Activity:
    """Its footer drops `esc to interrupt` when space is short, so only its status file can say `idle`."""
    if box.state in ("busy", "dialog"):
        return box_activity(agent, box)
    with suppress(LookupError):
        state = files.document(_status_file(agent.transcript, agent.session, agent.launched_at))
        if state.get("sessionId") == agent.session and psutil.pid_exists(int(number(state, "pid"))):
            return ACTIVITIES[text(state, "status")]
    return ""


@lru_cache(maxsize=1024)
def _status_file(transcript: str, session: str, launched_at: float) -> Path:
    """Each process keeps one, which outlives it if it is killed."""
    for path in Path(transcript).parents[2].glob("sessions/*.json"):
        state = files.document(path)
        if state.get("sessionId") == session and number(state, "startedAt") / 1000 > launched_at - 5:
            return path
    raise LookupError(session)


def prompt_in(row: Payload) -> str:
    return said(dig(row, "message.content") if row.get("type") == "user" else row.get("content"))


CLAUDE = Adapter(
    kind="claude",
    label="Claude Code",
    program="claude",
    markers=(
        "CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_CHILD_SESSION",
    ),
    passthrough=(
        "-v", "--version", "-h", "--help", "agents", "auth", "config", "doctor", "install", "mcp", "plugin",
        "plugins", "setup-token", "update", "upgrade",
    ),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    prompt_args=lambda prompt: ["--", prompt],
    resume_args=files.resume_with("--resume"),
    has_prompt=files.prompt_finder(prompt_in),
    read_row=read_row,
    activity=activity,
    subagent_files="subagents/*.jsonl",
    allows_heredoc=True,
    approve_keys=("1",),
    deny_keys=("Escape",),
)  # fmt: skip
