"""A pane's environment: that of the client that asked for it, less what tied it to another pane or agent."""

import asyncio
import os
from collections.abc import Mapping
from functools import cache

from dad import paths
from dad.agents.registry import adapters
from dad.core.records import Agent
from dad.daemon.deck import Deck
from dad.local.startup import PANE_VARIABLES

OF_THE_TERMINAL = {
    "TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "STY", "COLUMNS", "LINES", "PWD", "OLDPWD",
    "SHLVL", "_",
}  # fmt: skip
LOGIN_SECONDS = 10
_given: dict[str, Mapping[str, str]] = {}


def key_of(agent: Agent) -> str:
    """The roles of a run share one environment."""
    return agent.run or agent.id


def remember(deck: Deck, key: str, env: Mapping[str, str]) -> None:
    _given[key] = env
    deck.spawn(deck.tmux.store_environment(key, env))


async def forget(deck: Deck, key: str) -> None:
    _given.pop(key, None)
    await deck.tmux.store_environment(key, None)


async def of_client(deck: Deck, key: str) -> dict[str, str]:
    """After a reboot nothing is left, and the daemon's own is that of the client that started it."""
    stored = await deck.tmux.stored_environment(key)
    env = _given[key] = stored or _given.get(key) or dict(os.environ)
    if not stored:
        await deck.tmux.store_environment(key, env)
    dropped = (
        OF_THE_TERMINAL | PANE_VARIABLES | {name for each in adapters().values() for name in each.markers}
    )
    kept = {name: value for name, value in env.items() if name not in dropped and name and "=" not in name}
    if not any(kept.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG")):
        kept["LANG"] = "C.UTF-8"
    return kept


def search_path(env: Mapping[str, str]) -> list[str]:
    """The client's PATH, then what only the login shell has, if that is known by now."""
    login = login_path()
    folders = [*env.get("PATH", os.defpath).split(os.pathsep), *(login.result() if login.done() else [])]
    ours = (paths.state("panes"), paths.state("kit"))
    return [folder for folder in dict.fromkeys(folders) if folder and not folder.startswith(ours)]


@cache
def login_path() -> asyncio.Task[list[str]]:
    return asyncio.create_task(_ask_login_shell())


async def _ask_login_shell() -> list[str]:
    quiet = asyncio.subprocess.DEVNULL
    try:
        shell = await asyncio.create_subprocess_exec(
            *(os.environ.get("SHELL") or "/bin/sh", "-ilc", "echo; printenv PATH | sed s/^/dad-path=/"),
            stdin=quiet, stdout=asyncio.subprocess.PIPE, stderr=quiet, start_new_session=True,
        )  # fmt: skip
    except OSError:
        return []
    assert shell.stdout
    try:
        async with asyncio.timeout(LOGIN_SECONDS):
            async for line in shell.stdout:
                if line.startswith(b"dad-path="):
                    return line.decode(errors="replace").removeprefix("dad-path=").strip().split(os.pathsep)
    except (TimeoutError, ValueError):
        shell.kill()
    return []
