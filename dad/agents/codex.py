"""Codex CLI."""

import hashlib
import json
import logging
import re
import shlex
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dad.agents import files, screen, shared_hooks
from dad.agents.adapter import Adapter, Instrumentation, Kit, Tally
from dad.agents.payloads import HOOKS, Payload, dig, failure, hook_event, number, said, text
from dad.agents.shared_hooks import Env
from dad.config import toml
from dad.core.events import Box, Event, Kind, Screen
from dad.core.records import Agent
from dad.errors import DadError

log = logging.getLogger(__name__)

EVENTS: dict[str, Kind] = HOOKS | {
    "Interrupt": "interrupt",
    "SubagentStop": "subagent_end",
    "PreCompact": "compact_start",
    "PostCompact": "compact_end",
}
TIMEOUT = 3  # The most that it grants to SessionEnd.
OWN_SERVER = "CODEX_EXEC_SERVER_URL"
PER_LAUNCH = "/<session-flags>/config.toml"
RULES_HEADING = "# Written by dad. These hand-off commands reach its socket from Codex's sandbox.\n"


def home(env: Env) -> Path:
    return shared_hooks.folder(env, "CODEX_HOME", ".codex")


def translate(payload: Payload) -> Sequence[Event]:
    kind = EVENTS.get(text(payload, "hook_event_name"))
    # Its start comes only with a prompt, and a plain one would pass for a nested agent's after /new.
    if kind is None or (kind == "started" and payload.get("source") not in ("clear", "resume")):
        return []
    return [hook_event(kind, payload)]


def trust(file: object, event: str, hook: str, rule: int = 0, handler: int = 0) -> tuple[str, str]:
    """The key and the hash by which Codex trusts one hook, and nothing else."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
    handlers = [{"async": False, "command": hook, "timeout": TIMEOUT, "type": "command"}]
    identity = json.dumps({"event_name": name, "hooks": handlers}, separators=(",", ":"), ensure_ascii=False)
    return f"{file}:{name}:{rule}:{handler}", f"sha256:{hashlib.sha256(identity.encode()).hexdigest()}"


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    if kit.allowed and (agent.kind == "codex" or (not agent.kind and home(env).is_dir())):
        allow(home(env), kit.allowed)
    hook = shared_hooks.command("codex")
    rule = f'[{{hooks=[{{type="command",command={json.dumps(hook)},timeout={TIMEOUT}}}]}}]'
    trusted = ",".join('"{}"={{trusted_hash="{}"}}'.format(*trust(PER_LAUNCH, name, hook)) for name in EVENTS)
    settings = [*(f"hooks.{name}={rule}" for name in EVENTS), f"hooks.state={{{trusted}}}"]
    # Its shared background server would run this pane's hooks and tools in another pane's environment. This
    # variable keeps it away even when empty, and unlike --no-daemon it gets past launchers and old releases.
    variables = shared_hooks.offer(kit, "codex") | {OWN_SERVER: env.get(OWN_SERVER, "")}
    return Instrumentation(variables, [f"--config={setting}" for setting in settings])


def allow(folder: Path, commands: Sequence[str]) -> None:
    """Its sandbox refuses every socket, and it takes the exceptions from no flag."""
    rules = [
        f'prefix_rule(pattern={json.dumps(shlex.split(c), ensure_ascii=False)}, decision="allow")\n'
        for c in commands
    ]

    def change(old: str) -> str:
        return (old or RULES_HEADING) + "".join(rule for rule in rules if rule not in old)

    try:
        toml.rewrite(str(folder / "rules/dad.rules"), change)
    except DadError as failure:
        log.warning("Codex will have to ask before it hands off: %s", failure)


@dataclass(frozen=True)
class TrustedSettings(shared_hooks.Settings):
    """`hooks.json`, and the record in `config.toml` that dad's hooks there are trusted."""

    def install(self, env: Env) -> list[str]:
        toml.read(
            str(home(env) / "config.toml")
        )  # Hooks that cannot be trusted would stop Codex at start-up.
        lines, wanted = super().install(env), self._trust(env)
        with toml.edit(str(home(env) / "config.toml")) as config:
            for key, digest in wanted.items():
                _table(config, "hooks", "state", key)["trusted_hash"] = digest
            off = [
                key.split(":")[-3] for key in wanted if config["hooks"]["state"][key].get("enabled") is False
            ]
        notes = [f"Note: the hook for {event} is turned off in Codex's /hooks list" for event in off]
        return [*lines, f"Trusted hooks: {len(wanted)}", *notes]

    def uninstall(self, env: Env) -> list[str]:
        if self.path(env).exists() and (ours := self._trust(env)):
            with toml.edit(str(home(env) / "config.toml")) as config:
                state = dig(config, "hooks.state") or {}
                for key in ours.keys() & state.keys():
                    del state[key]
                if dig(config, "hooks.state") == {}:
                    del config["hooks"]["state"]
                if config.get("hooks") == {}:
                    del config["hooks"]
        (home(env) / "rules/dad.rules").unlink(missing_ok=True)
        return super().uninstall(env)

    def _trust(self, env: Env) -> dict[str, str]:
        path, hook = self.path(env), shared_hooks.command("codex")
        found = self.positions(path.read_text("utf-8-sig").strip() or "{}", path)
        return dict(trust(path, event, hook, rule, handler) for event, rule, handler in found)


def _table(document: Any, *names: str) -> Any:
    import tomlkit

    for name in names:
        if name not in document:
            document[name] = tomlkit.table(is_super_table=name != names[-1])
        document = document[name]
    return document


SETTINGS = TrustedSettings("codex", lambda env: home(env) / "hooks.json", lambda _: list(EVENTS), TIMEOUT)


def read_box(shown: Screen) -> Box:
    rows = screen.plain(shown)
    if not shown.cursor_visible:
        choice = screen.last_match(r"^\s*› \d+\. ", rows)
        heading = screen.last_match(r"^  (Would you|Allow|Trust|Hooks need)", rows[:choice])
        return (
            Box("absent")
            if choice is None
            else Box("dialog", "" if heading is None else rows[heading].strip())
        )
    top = screen.last_match(r"^[›!]( |$)", rows[: shown.cursor[1] + 1])
    # It draws the box before its start-up dialogs, but its title and status line only after them.
    titled = shown.title not in ("", socket.gethostname())
    if top is None or not (titled or screen.last_match(r" · [/~]", rows[shown.cursor[1] + 1 :]) is not None):
        return Box("absent")
    below = range(shown.cursor[1] + 1, len(rows))
    bottom = next((i for i in below if rows[i].startswith("─") or not rows[i]), len(rows))
    typed = screen.joined(screen.undimmed(shown)[top:bottom], margin=2)
    if typed == "Ask Codex to do anything" and shown.cursor == (2, top):
        typed = ""
    shell_mode = "!" if rows[top].startswith("!") else ""
    working = screen.last_match(r"\(.*esc to interrupt\)", rows[max(top - 8, 0) : top]) is not None
    return Box("busy" if working or re.match(r"[⠀-⣿]", shown.title) else "ready", shell_mode + typed)


def read_row(tally: Tally, row: Payload) -> None:
    body = row.get("payload")
    match text(body, "type") or row.get("type"):
        case "turn_context":
            tally.model = text(body, "model")
        case "token_count" if dig(body, "info"):
            tally.tokens = int(number(body, "info.total_token_usage.total_tokens")) or None
            tally.context = int(number(body, "info.last_token_usage.total_tokens")) or None
            tally.window = int(number(body, "info.model_context_window"))
        case "task_complete" if message := text(body, "error.message"):  # No hook reports a failed turn.
            limited = dig(body, "error.codex_error_info") == "usage_limit_exceeded"
            tally.ending = failure(Event("error", turn=text(body, "turn_id")), message, limited)


def prompt_in(row: Payload) -> str:
    return said(dig(row, "payload.content")) if dig(row, "payload.role") == "user" else ""


CODEX = Adapter(
    kind="codex",
    label="Codex",
    program="codex",
    markers=("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    passthrough=(
        "-V", "--version", "-h", "--help", "agents", "app-server", "completion", "debug", "doctor",
        "features", "help", "login", "logout", "mcp", "plugin", "queue", "sandbox", "update",
    ),
    instrument=instrument,
    translate=translate,
    read_box=read_box,
    prompt_args=lambda prompt: ["--", prompt],
    resume_args=files.resume_with("resume"),
    has_prompt=files.prompt_finder(prompt_in),
    read_row=read_row,
    approve_keys=("Enter",),
    deny_keys=("Escape",),
)  # fmt: skip
