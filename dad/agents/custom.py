"""Adapters that users write: one TOML file for each agent, in `agents/` beside `config.toml`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from dad import paths
from dad.agents import screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit
from dad.agents.payloads import Payload, dig, failure, subject, text
from dad.config import toml
from dad.core.events import Box, Event, Screen
from dad.core.records import Agent
from dad.errors import DadError


def _pattern(source: str) -> str:
    try:
        return re.compile(source).pattern
    except re.error as fault:
        raise ValueError(f"{source!r} is not a regular expression: {fault}") from None


def _program(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError("program must be a command's bare name, with no folder or arguments")
    return name


Pattern = Annotated[str, AfterValidator(_pattern)]
Meaning = Literal[
    "started", "prompt", "tool_start", "tool_end", "ask", "answered", "turn_end", "interrupt", "error",
    "compact_start", "compact_end", "ended",
]  # fmt: skip


class Looks(toml.Section):
    prompt: Pattern
    dialog: Pattern = ""
    busy: Pattern = ""


class Fields(toml.Section):
    """Dotted paths into an event's JSON."""

    event: str = "hook_event_name"
    session: str = "session_id"
    prompt: str = "prompt"
    reply: str = "last_assistant_message"
    error: str = "error"
    tool: str = "tool_name"
    arguments: str = "tool_input"


class Description(toml.Section):
    program: Annotated[str, AfterValidator(_program)]
    label: str = ""
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    prompt_args: list[str] = Field(default_factory=list)
    resume_args: list[str] = Field(default_factory=list)
    approve_keys: list[str] = Field(default_factory=list)
    deny_keys: list[str] = Field(default_factory=list)
    enter_gap_ms: int = Field(0, ge=0, le=5000)
    screen: Looks
    events: dict[str, Meaning] = Field(default_factory=dict)
    fields: Fields = Field(default_factory=Fields)

    def translate(self, payload: Payload) -> Sequence[Event]:
        if not (kind := self.events.get(text(payload, self.fields.event))):
            return []
        event = Event(kind, session=text(payload, self.fields.session))
        if kind == "error":
            return [failure(event, text(payload, self.fields.error))]
        if kind in ("prompt", "turn_end"):
            return [
                replace(
                    event, text=text(payload, self.fields.prompt if kind == "prompt" else self.fields.reply)
                )
            ]
        about = subject(dig(payload, self.fields.arguments))
        approvable = kind == "ask" and bool(self.approve_keys)
        return [replace(event, tool=text(payload, self.fields.tool), text=about, approvable=approvable)]

    def read_box(self, shown: Screen) -> Box:
        """Only the cursor's row can be the prompt or a question: earlier ones are history."""
        rows = [f"{row} " for row in screen.plain(shown)]
        here = rows[shown.cursor[1]]
        if self.screen.dialog and re.search(self.screen.dialog, here):
            return Box("dialog", here.strip())
        if self.screen.busy and screen.last_match(self.screen.busy, rows) is not None:
            return Box("busy")
        top = shown.cursor[1]
        while top and len(rows[top - 1]) >= shown.width > 0:  # The line has wrapped.
            top -= 1
        prompts = (i for i in range(top, shown.cursor[1] + 1) if re.match(self.screen.prompt, rows[i]))
        if (first := next(prompts, None)) is None:
            return Box("absent" if self.screen.busy else "busy")
        typed = (f"{row} " for row in screen.undimmed(shown)[first : shown.cursor[1] + 1])
        return Box(
            "ready", screen.joined([re.sub(f"^(?:{self.screen.prompt})", "", row).rstrip() for row in typed])
        )

    def adapter(self, kind: str) -> Adapter:
        def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
            variables = {name: value.replace("{hook}", kit.hook) for name, value in self.env.items()}
            return Instrumentation(
                shared_hooks.offer(kit, kind) | variables, _filled(self.args, "hook", kit.hook)
            )

        def resume_args(agent: Agent) -> Sequence[str] | None:
            named = agent.session or not any("{session}" in word for word in self.resume_args)
            return (named and agent.turns and _filled(self.resume_args, "session", agent.session)) or None

        return Adapter(
            kind=kind,
            label=self.label or kind,
            program=self.program,
            instrument=instrument,
            translate=self.translate,
            read_box=self.read_box,
            prompt_args=(lambda prompt: _filled(self.prompt_args, "prompt", prompt))
            if self.prompt_args
            else None,
            resume_args=resume_args,
            enter_gap=self.enter_gap_ms / 1000,
            approve_keys=self.approve_keys,
            deny_keys=self.deny_keys,
            reports="prompt" in self.events.values(),
        )


def _filled(words: Sequence[str], name: str, value: str) -> list[str]:
    return [word.replace(f"{{{name}}}", value) for word in words]


def load() -> tuple[dict[str, Adapter], list[str]]:
    """The adapters that can be used, and what is wrong with the others."""
    found, faults = {}, []
    for path in sorted(Path(paths.config_dir(), "agents").glob("[!.]*.toml")):
        try:
            found[path.stem.lower()] = _read(path, os.stat(path).st_mtime_ns)
        except (DadError, OSError) as fault:
            faults.append(str(fault))
    return found, faults


@lru_cache(maxsize=64)
def _read(path: Path, changed: int) -> Adapter:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", path.stem):
        raise DadError(f"{path}: an adapter's name may hold only letters, digits, - and _")
    file = toml.read(str(path))
    description = file.validate(Description)
    for problem in file.unknown_keys(Description):
        raise problem
    return description.adapter(path.stem.lower())
