"""The real agent CLIs, set up in a scratch HOME to talk to the scripted model API and to nothing else."""

import json
from pathlib import Path

import pytest

from tests.harness import need
from tests.model_api import ModelApi

KEY = "scripted-key"


def offline(url):
    """The scripted API is also the proxy, and refuses whatever else an agent tries to fetch."""
    return {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}


def write(path: Path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


def claude(home, project, url):
    trusted = {str(project): {"hasTrustDialogAccepted": True}}
    write(home / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    write(
        home / ".claude/settings.json",
        {"permissions": {"defaultMode": "default", "disableAutoMode": "disable"}},
    )
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_TMPDIR": str(home),
    }


def codex(home, project, url):
    write(
        home / ".codex/config.toml",
        f"""
model = "scripted-model"
model_provider = "scripted"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects.{json.dumps(str(project))}]
trust_level = "trusted"
""",
    )
    return {"SCRIPTED_KEY": KEY}


def opencode(home, project, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"scripted-model": {"limit": {"context": 100_000, "output": 1000}}},
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
    }
    config = {"model": "scripted/scripted-model", "autoupdate": False, "provider": {"scripted": provider}}
    write(home / ".config/opencode/opencode.json", config | {"permission": {"bash": "ask"}})
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}


# Pi asks nothing by itself. This is how its users add a permission prompt.
PI_ASKS = """
export default (pi) => pi.on("tool_call", async ({ input }, context) => {
  if (input.command?.startsWith("touch") && !(await context.ui.confirm("Run it?", input.command)))
    return { block: true, reason: "denied" };
});
"""


def pi(home, project, url):
    model = {"id": "scripted-model", "cost": {"input": 10, "output": 0, "cacheRead": 0, "cacheWrite": 0}}
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [model]}
    write(home / ".pi/agent/models.json", {"providers": {"scripted": provider}})
    write(home / ".pi/agent/settings.json", {"defaultProvider": "scripted", "defaultModel": "scripted-model"})
    write(home / ".pi/agent/extensions/asks.js", PI_ASKS)
    return {"PI_OFFLINE": "1"}


def gemini(home, project, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    write(home / ".gemini/settings.json", settings)
    write(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
    return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}


SETUPS = {setup.__name__: setup for setup in (claude, codex, opencode, pi, gemini)}


def install(deck, model, *kinds):
    """Put real agents on a deck's PATH. Call it before the deck's first command."""
    if not (deck.bin / "node").exists():
        (deck.bin / "node").symlink_to(need("node"))
    scratch = str(deck.root / "tmp")
    deck.env |= offline(model.url) | {"TMPDIR": scratch, "XDG_RUNTIME_DIR": scratch, "SHELL": "/bin/bash"}
    for kind in kinds:
        (deck.bin / kind).symlink_to(need(kind))
        deck.env |= SETUPS[kind](deck.home, deck.project, model.url)


@pytest.fixture
def model():
    with ModelApi() as api:
        yield api
