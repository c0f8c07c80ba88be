"""Hooks in an agent's own settings, for agents that take none per pane and for launchers that get round them.

An installed hook names no path. It runs whatever the pane's environment offers, and nothing outside a deck,
so it never goes stale and serves any number of decks.
"""

import json
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dad import paths
from dad.agents import files, jsonc
from dad.agents.adapter import Kit
from dad.agents.payloads import dig, items
from dad.config import toml
from dad.errors import DadError

log = logging.getLogger(__name__)

Env = Mapping[str, str]


def command(kind: str) -> str:
    return f'[ -z "$DAD_HOOKS" ] || . "$DAD_HOOKS/{kind}"'


def offer(kit: Kit, kind: str) -> dict[str, str]:
    """The variables through which installed hooks and plugins reach this deck."""
    return {"DAD_HOOKS": str(files.provide(Path(kit.dir, "hooks", kind), kit.hook + "\n").parent)}


def folder(env: Env, variable: str, default: str) -> Path:
    """Where an agent keeps its settings: the path in this variable, or else a folder in the home."""
    chosen = env.get(variable, "")
    return Path(chosen) if os.path.isabs(chosen) else Path(env.get("HOME") or Path.home(), default)


@dataclass(frozen=True)
class Settings:
    """A JSON file with a `hooks` table in the shape of Claude Code's."""

    kind: str
    path: Callable[[Env], Path]
    events: Callable[[Env], Sequence[str]]
    timeout: int = 10

    def install(self, env: Env) -> list[str]:
        events, path = self.events(env), self.path(env)
        rule = {"hooks": [{"type": "command", "command": command(self.kind), "timeout": self.timeout}]}

        def change(text: str) -> str:
            text = self._without(text if text.strip() else "{}\n", path, keep=events)
            if "hooks" not in jsonc.loads(text):
                text = jsonc.add(text, (), {}, "hooks")
            present = {event for event, _, _ in self.positions(text, path)}
            for event in (event for event in events if event not in present):
                if event not in jsonc.loads(text)["hooks"]:
                    text = jsonc.add(text, ("hooks",), [], event)
                text = jsonc.add(text, ("hooks", event), rule)
            return text

        toml.rewrite(str(path), change)
        self._refusal().unlink(missing_ok=True)
        return [f"Installed hooks: {', '.join(events)}", f"Settings file: {path}"]

    def uninstall(self, env: Env) -> list[str]:
        path = self.path(env)
        if path.exists():
            toml.rewrite(str(path), lambda text: text.strip() and self._without(text, path))
        files.provide(self._refusal(), "")
        return [f"Removed dad's hooks from {path}"]

    def ensure(self, env: Env) -> None:
        """Install for a pane that is about to start, unless the user has uninstalled."""
        try:
            if not self._refusal().exists():
                self.install(env)
        except DadError as failure:
            log.warning("no hooks for %s: %s", self.kind, failure)

    def positions(self, text: str, path: Path) -> list[tuple[str, int, int]]:
        """The event, rule and handler of each of dad's hooks."""
        return [
            (event, i, j)
            for event, rules in _hooks(text, path).items()
            for i, rule in enumerate(rules if isinstance(rules, list) else [])
            for j, handler in enumerate(items(rule, "hooks"))
            if dig(handler, "command") == command(self.kind)
        ]

    def _without(self, text: str, path: Path, keep: Sequence[str] = ()) -> str:
        for event in keep:
            if not isinstance(_hooks(text, path).get(event, []), list):
                raise DadError(f"{path}: hooks.{event} must be a list; the file was left unchanged")
        for event, i, j in reversed(self.positions(text, path)):
            if event not in keep:
                hooks = _hooks(text, path)
                # What holds nothing else goes with it.
                nests: list[tuple[Any, jsonc.Where]] = [
                    (hooks[event][i]["hooks"], ("hooks", event, i, "hooks", j)),
                    (hooks[event], ("hooks", event, i)),
                    (hooks, ("hooks", event)),
                ]
                text = jsonc.remove(text, next((at for nest, at in nests if len(nest) > 1), ("hooks",)))
        return text

    def _refusal(self) -> Path:
        return Path(paths.state("uninstalled", self.kind))


def _hooks(text: str, path: Path) -> dict[str, Any]:
    try:
        settings = jsonc.loads(text)
    except json.JSONDecodeError as failure:
        raise DadError(
            f"{path} is not valid JSON (left unchanged): {failure.msg} on line {failure.lineno}"
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise DadError(f"{path} must hold an object whose `hooks` is an object; it was left unchanged")
    return hooks


@dataclass(frozen=True)
class Plugin:
    """A script that an agent loads. It is one file of dad's own, so nothing is merged."""

    kind: str
    path: Callable[[Env], Path]

    def source(self) -> str:
        scripts = Path(__file__).with_name("plugins")
        hook = f"const HOOK = {json.dumps(command(self.kind))};\n"
        return hook + (scripts / "link.js").read_text() + (scripts / f"{self.kind}.js").read_text()

    def provide(self, kit: Kit) -> Path:
        return files.provide(Path(kit.dir, f"{self.kind}-plugin", "dad.js"), self.source())

    def install(self, env: Env) -> list[str]:
        toml.rewrite(str(self.path(env)), lambda _: self.source())
        return [f"Installed plugin: {self.path(env)}"]

    def uninstall(self, env: Env) -> list[str]:
        self.path(env).unlink(missing_ok=True)
        return [f"Removed {self.path(env)}"]
