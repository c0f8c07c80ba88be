"""A project's tracker, with the user's credentials: from the environment, or else from the keyring."""

import asyncio
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from dad.config.team import Tracker as Settings
from dad.errors import DadError
from dad.trackers.github import GitHub
from dad.trackers.issues import GitHubIssues
from dad.trackers.jira import Jira
from dad.trackers.linear import Linear
from dad.trackers.tracker import Tracker

SERVICE = "dad"
NEEDS = {"github": ["GITHUB_TOKEN"], "jira": ["JIRA_EMAIL", "JIRA_API_TOKEN"], "linear": ["LINEAR_API_KEY"]}


def _account(settings: Settings, name: str) -> str:
    """A kept secret belongs to one host, whatever address a project's file gives."""
    return f"{name}@{urlsplit(settings.url).hostname or settings.kind}"


def keep(settings: Settings, name: str, secret: str) -> None:
    import keyring

    try:
        keyring.set_password(SERVICE, _account(settings, name), secret)
    except keyring.errors.KeyringError:
        raise DadError(
            f"this machine has no keyring that dad can use; set {name} in your environment"
        ) from None


def _kept(settings: Settings, name: str) -> str:
    import keyring

    try:
        return keyring.get_password(SERVICE, _account(settings, name)) or ""
    except keyring.errors.KeyringError:
        return ""


async def _secret(settings: Settings, name: str, env: Mapping[str, str]) -> str:
    of_github = settings.kind == "github"
    found = (
        (of_github and env.get("GH_TOKEN")) or env.get(name) or await asyncio.to_thread(_kept, settings, name)
    )
    if of_github and not found:
        with suppress(DadError):
            host = urlsplit(settings.url).hostname or "github.com"
            found = await GitHub(env=env)("auth", "token", f"--hostname={host}")
    if not (found := found.strip()):
        raise DadError(f"the tracker needs {name}; set it, or run `dad team init` to keep it", "signed_out")
    if not (found.isascii() and found.isprintable()):
        raise DadError(f"{name} has characters that no credential has; set it again", "signed_out")
    return found


async def connect(settings: Settings, env: Mapping[str, str]) -> Tracker:
    *user, token = [await _secret(settings, name, env) for name in NEEDS[settings.kind]]
    if settings.kind == "github":
        version = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        return GitHubIssues(settings, {"Authorization": f"Bearer {token}", **version})
    if settings.kind == "jira":
        return Jira(settings, {"Authorization": f"Basic {b64encode(f'{user[0]}:{token}'.encode()).decode()}"})
    return Linear(settings, {"Authorization": token})
