"""Devin CLI, from its documentation alone: it needs an account, so it has never been run against dad.

Its approve and deny keys are not documented, so dad presses none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dad.agents import files, screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit, box_activity
from dad.agents.payloads import HOOKS, Payload, hook_event, text
from dad.core.events import Box, Event, Kind, Screen
from dad.core.records import Agent

EVENTS: dict[str, Kind] = HOOKS | {"PostCompaction": "compact_end"}
SETTINGS = shared_hooks.Settings(
    "devin",
    lambda env: shared_hooks.folder(env, "XDG_CONFIG_HOME", ".config") / "devin/config.json",
    lambda _: list(EVENTS),
)


def translate(payload: Payload) -> Sequence[Event]:
    kind = EVENTS.get(text(payload, "hook_event_name"))
    return [replace(hook_event(kind, payload), approvable=False)] if kind else []


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    if agent.kind == "devin":
        SETTINGS.ensure(env)
    return Instrumentation(shared_hooks.offer(kit, "devin"))


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    if (choice := screen.last_match(r"(?i)approve once", rows)) is not None:
        return Box("dialog", screen.question(rows[max(choice - 8, 0) : choice]))
    if (row := screen.last_match(r"^\s*❭( |$)", rows)) is None:
        return Box("absent")
    typed = rows[row].partition("❭")[2].strip()
    busy = screen.last_match(r"(?i)esc (twice )?to interrupt", rows[max(row - 4, 0) :]) is not None
    return Box("busy" if busy else "ready", "" if typed.startswith("Ask Devin to build") else typed)


DEVIN = Adapter(
    kind="devin",
    label="Devin",
    program="devin",
    passthrough=("--version", "-h", "--help", "auth", "mcp", "update"),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    prompt_args=lambda prompt: ["--", prompt],
    resume_args=files.resume_with("--resume"),
    activity=lambda agent, box: "" if box.state == "ready" else box_activity(agent, box),
    enter_gap=0.15,
)
