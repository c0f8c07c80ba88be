"""What each agent needs from the user's home in order to run in another one."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from dad.agents import jsonc
from dad.errors import DadError

SERVERS = ("mcpServers", "mcp_servers", "mcp")  # Their settings hold other services' credentials.


@dataclass(frozen=True)
class Folder:
    path: str  # Within the home.
    variable: str  # It names the folder instead...
    below: str = ""  # ...or the one that holds it, under this name.
    copied: Sequence[str] = ()  # Settings can name commands, so a change must never reach the originals.
    read: Sequence[str] = ()
    login: Sequence[str] = ()  # Shared, because renewing a token can revoke the old one.

    def source(self, env: Mapping[str, str]) -> Path:
        moved = env.get(self.variable, "")
        return Path(moved, self.below) if os.path.isabs(moved) else Path(env["HOME"], self.path)


FOLDERS: dict[str, Sequence[Folder]] = {
    "claude": (
        Folder("", "CLAUDE_CONFIG_DIR", copied=[".claude.json"]),
        Folder(
            ".claude", "CLAUDE_CONFIG_DIR", copied=["settings.json"], login=[".credentials.json"],
            read=["CLAUDE.md", "agents", "commands", "hooks", "rules", "skills"],
        ),
    ),
    "codex": (
        Folder(
            ".codex", "CODEX_HOME", copied=["config.toml"], login=["auth.json"],
            read=["AGENTS.md", "hooks.json", "prompts", "rules"],
        ),
    ),
    "gemini": (
        Folder(
            ".gemini", "GEMINI_CLI_HOME", ".gemini", copied=["settings.json", "trustedFolders.json"],
            read=["GEMINI.md", "commands", "policies"], login=["oauth_creds.json", "google_accounts.json"],
        ),
    ),
    # The logins of the next two can name commands as well.
    "opencode": (
        Folder(
            ".config/opencode", "XDG_CONFIG_HOME", "opencode", copied=["opencode.json", "opencode.jsonc"],
            read=["AGENTS.md", "agent", "agents", "command", "commands"],
        ),
        Folder(".local/share/opencode", "XDG_DATA_HOME", "opencode", copied=["auth.json"]),
    ),
    "pi": (
        Folder(
            ".pi/agent", "PI_CODING_AGENT_DIR", copied=["auth.json", "models.json", "settings.json"],
            read=["AGENTS.md", "bin", "extensions", "skills"],
        ),
    ),
    "devin": (
        Folder(".config/devin", "XDG_CONFIG_HOME", "devin", copied=["config.json"]),
        Folder(".local/share/devin", "XDG_DATA_HOME", "devin", login=["credentials.toml"]),
    ),
}  # fmt: skip


def folders(kind: str) -> Iterator[Folder]:
    """With no kind, every agent's: a launcher may start any of them."""
    for name, found in FOLDERS.items():
        if kind in ("", name):
            yield from found


def copy_of(file: Path, places: Sequence[str], screen: Callable[[Mapping[str, str]], object]) -> str:
    """A settings file without its servers, its secret variables, or what it knows of other projects."""

    def kept(settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        found = {name: kept(value) for name, value in settings.items() if name not in SERVERS}
        if isinstance(found.get("env"), dict):
            found["env"] = screen(found["env"])
        if isinstance(found.get("projects"), dict):
            found["projects"] = {
                path: value
                for path, value in found["projects"].items()
                if any(
                    Path(place).is_relative_to(path) or Path(path).is_relative_to(place) for place in places
                )
            }
        return found

    try:
        text = file.read_text("utf-8-sig")
        if file.suffix == ".toml":
            return tomlkit.dumps(kept(tomlkit.parse(text).unwrap()))
        return json.dumps(kept(jsonc.loads(text.strip() or "{}")))
    except ValueError as error:
        raise DadError(f"cannot read {file}: {error}") from None
