"""Calling the copy of dad that is on a host."""

import json
import shlex
from typing import Literal

from asyncssh import SSHClientConnection as Connection

from dad import wire
from dad.config.remotes import Remote
from dad.core.records import revive
from dad.errors import DadError
from dad.remote import installer, shell
from dad.remote.bridge import Hello
from dad.remote.login import patience

MANAGED = f'"$HOME/{installer.ROOT}/current/bin/dad"'
NOT_RUN = (126, 127)
START_SECONDS = 60  # Beyond the network's share: Python starting on a busy host.


def path(remote: Remote) -> str:
    """As a word for sh."""
    if not remote.binary:
        return MANAGED
    return "~/" + shlex.quote(remote.binary[2:]) if remote.binary[:2] == "~/" else shlex.quote(remote.binary)


def bridge(remote: Remote, action: str) -> str:
    return f"exec {path(remote)} remote bridge {action}"


async def hello(connection: Connection, remote: Remote) -> Hello:
    result = await shell.run(connection, bridge(remote, "hello"), timeout=patience() + START_SECONDS)
    if result.status in NOT_RUN:
        place = remote.binary or f"~/{installer.ROOT}"
        raise _unusable(remote, f"is reachable but dad was not found at {place}", "absent")
    try:
        return read_hello(result.last_line)
    except (ValueError, TypeError, AttributeError):
        raise _unusable(
            remote, f"did not answer the handshake ({result.last_line[:200]})", "broken"
        ) from None


def read_hello(line: str | bytes) -> Hello:
    return revive(Hello, json.loads(line))


def check_protocol(remote: Remote, answer: Hello) -> None:
    """Only the fleet needs this: `connect` shows the host's own TUI, whatever its version."""
    if answer.protocol != wire.PROTOCOL:
        raise _unusable(remote, f"runs dad {answer.version}, which speaks another protocol", "broken")


def _unusable(remote: Remote, why: str, code: str) -> DadError:
    return DadError(f"Remote '{remote.name}' {why}. Run `dad remote upgrade {remote.name}`", code)


async def daemon(connection: Connection, remote: Remote, action: Literal["start", "renew"]) -> None:
    result = await shell.run(connection, bridge(remote, action), timeout=patience() + 2 * START_SECONDS)
    if result.status:
        raise DadError(
            f"the daemon on {remote.name} did not start: {result.last_line.removeprefix('Error: ')}"
        )
