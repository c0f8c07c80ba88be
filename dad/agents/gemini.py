"""Gemini CLI. It takes hooks per launch only from files that root owns, so they go in the user's settings."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dad.agents import files, jsonc, screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit, Tally, box_activity
from dad.agents.payloads import Payload, failure, hook_event, items, number, said, text
from dad.agents.shared_hooks import Env
from dad.core.events import Activity, Box, Event, Kind, Screen
from dad.core.records import Agent

EVENTS: dict[str, Kind] = {
    "SessionStart": "started",
    "BeforeAgent": "prompt",
    "BeforeTool": "tool_start",
    "AfterTool": "tool_end",
    "Notification": "ask",
    "AfterAgent": "turn_end",
    "SessionEnd": "ended",
}  # Not PreCompress, which comes before every model call.
WINDOW = 1 << 20


def home(env: Env) -> Path:
    return shared_hooks.folder(env, "GEMINI_CLI_HOME", "") / ".gemini"


SETTINGS = shared_hooks.Settings(
    "gemini", lambda env: home(env) / "settings.json", lambda _: list(EVENTS), 10_000
)


def translate(payload: Payload) -> Sequence[Event]:
    kind = EVENTS.get(text(payload, "hook_event_name"))
    if kind is None or (kind == "ended" and payload.get("reason") == "clear"):
        return []
    event = hook_event(kind, payload)
    if kind == "ask":
        about = text(payload, "details.command", "details.filePath", "details.title", "message")
        permission = text(payload, "details.type") in ("exec", "edit", "mcp", "info")
        event = replace(event, text=about, approvable=permission)
    # A failed turn ends like a silent one. The transcript or the screen tells which it was.
    return [] if event.text == "[no response text]" else [event]


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    if agent.kind == "gemini":
        SETTINGS.ensure(env)
    policies = [*_users_policies(agent, env), _policy(kit, agent)] if kit.allowed else []
    return Instrumentation(shared_hooks.offer(kit, "gemini"), [f"--policy={path}" for path in policies])


def _users_policies(agent: Agent, env: Env) -> list[str]:
    """--policy replaces them, and they may forbid things."""
    named: list[str] = []
    for folder in (home(env), Path(agent.dir, ".gemini")):
        with suppress(OSError, ValueError):
            named += items(jsonc.loads((folder / "settings.json").read_text("utf-8-sig")), "policyPaths")
    return named or [str(home(env) / "policies")]


def _policy(kit: Kit, agent: Agent) -> str:
    policy = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 1\n'
    policy += f"commandPrefix = {json.dumps(list(kit.allowed), ensure_ascii=False)}\n"
    return str(files.provide(Path(kit.dir, "gemini-policies", f"{'+'.join(agent.allow)}.toml"), policy))


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    top, bottom = screen.last_frame(r"^▄{3}", r"^▀{3}", rows)
    opening = screen.last_match(r"^ ?╭", rows[bottom:])
    if (
        opening is not None
        and screen.last_match(r"● +\d+\. ", dialog := rows[bottom + opening :]) is not None
    ):
        return Box("dialog", screen.question(dialog))
    # Past prompts are drawn like the box, but have no rule above them and never hold the cursor.
    ruled = top is not None and any(row.startswith("───") for row in rows[max(top - 4, 0) : top])
    if top is None or opening is not None or not (ruled or top < shown.cursor[1] < bottom):
        return Box("absent")
    typed = screen.joined(rows[top + 1 : bottom], margin=3)
    if typed.startswith("Type your message") and rows[top + 1][3] == " ":
        typed = ""
    shell_mode = "!" if rows[top + 1].startswith(" !") else ""
    # Its title alone is no proof, since it is written only once for each change.
    above = "\n".join(rows[max(top - 7, 0) : top])
    spinning = shown.title.startswith(("✦", "⏲")) and re.search(r"(?m)^ ?[⠀-⣿] ", above)
    return Box("busy" if spinning or "(esc to cancel" in above else "ready", shell_mode + typed)


def activity(agent: Agent, box: Box) -> Activity:
    return (
        "limited"
        if box.text.startswith("Usage limit reached") and box.state == "dialog"
        else box_activity(agent, box)
    )


def read_row(tally: Tally, row: Payload) -> None:
    match row.get("type"):
        case "gemini":
            output = number(row, "tokens.output", "tokens.thoughts")
            tally.count(text(row, "id"), text(row, "model"), number(row, "tokens.input"), output)
            tally.window, tally.ending = WINDOW if tally.model.startswith("gemini-") else 0, None
        case "user":
            tally.ending = None
        case "error":
            tally.ending = failure(Event("error"), said(row.get("content")))


GEMINI = Adapter(
    kind="gemini",
    label="Gemini CLI",
    program="gemini",
    markers=("GEMINI_CLI", "GEMINI_CLI_NESTED_SESSION"),
    passthrough=(
        "-v",
        "--version",
        "-h",
        "--help",
        "extensions",
        "gemma",
        "hooks",
        "mcp",
        "models",
        "skills",
    ),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    announces_start=True,
    prompt_args=lambda prompt: [f"--prompt-interactive={prompt}"],
    resume_args=files.resume_with("--resume"),
    enter_gap=0.15,
    has_prompt=files.prompt_finder(lambda row: said(row.get("content")) if row.get("type") == "user" else ""),
    read_row=read_row,
    activity=activity,
    approve_keys=("1",),
    deny_keys=("Escape",),
)
