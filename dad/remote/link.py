"""One lasting SSH connection to a host, which carries its daemon's changes, calls and terminals."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import asyncssh
from asyncssh import SSHClientConnection as Connection

from dad import wire
from dad.client import LONGEST_REPLY, Change, Client
from dad.config.remotes import Remote
from dad.core.fleet import TABLES, Host, HostState
from dad.errors import DadError, Unreachable
from dad.remote import bridge, program, shell
from dad.remote.login import LinkDown, Login, patience, pauses

log = logging.getLogger(__name__)

PULSE_SECONDS = 3
SLOW_SECONDS = 1
REFUSED_SECONDS = 300  # Hosts ban an address that keeps failing to log in.


class Link:
    """`changed(changes, whole)` hears the host's records; `whole` means that any others have gone."""

    def __init__(
        self, remote: Remote, moved: Callable[[Host], object], changed: Callable[[list[Change], bool], object]
    ) -> None:
        self.remote, self._moved, self._changed = remote, moved, changed
        self.host = Host(id=remote.name, target=remote.target, since=time.time())
        self.connection: Connection | None = None
        self.hello: bridge.Hello | None = None
        self._client: Client | None = None
        self._failures, self._made = 0, time.monotonic()
        self._heard = 0.0
        self._news, self._hurry = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        """Until cancelled. Then whoever waits on this link is let go, and nothing more is announced."""
        self._moved(self.host)
        try:
            await self._persist()
        finally:
            self._moved = lambda _: None
            self._report("stopped", "its entry in remotes.toml has changed")

    async def _persist(self) -> None:
        login, waits = Login(self.remote), pauses()
        while True:
            began = time.monotonic()
            try:
                async with login.open() as connection:
                    await self._serve(connection)
            except DadError as failure:
                why, refused = str(failure), not isinstance(failure, LinkDown)
            except Exception as failure:
                log.exception("the link to %s failed", self.remote.name)
                why, refused = f"dad could not follow this host: {failure!r}", False
            self._failures += 1
            self._hurry.clear()
            self._report("offline", why)
            if self._heard > began + PULSE_SECONDS:  # It worked for a while, so this is a new fault.
                waits = pauses()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurry.wait(), REFUSED_SECONDS if refused else next(waits))

    def hurry(self) -> None:
        """Try again now, if waiting to."""
        self._hurry.set()

    async def first_look(self, timeout: float) -> None:
        """Wait for the first word about the host, but only until `timeout` after the link was made."""
        await self.until(lambda: self.host.state != "connecting", self._made + timeout - time.monotonic())

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    await self._news.wait()
        return bool(condition())

    def _report(self, state: HostState, detail: str = "", **more: Any) -> None:
        since = self.host.since if state == self.host.state else time.time()
        if (host := replace(self.host, state=state, detail=detail, since=since, **more)) != self.host:
            self.host = host
            self._moved(host)
        self._news.set()
        self._news.clear()

    async def _serve(self, connection: Connection) -> None:
        """Follow one daemon after another, for as long as the connection lasts."""
        try:
            while True:
                async with shell.start(connection, program.bridge(self.remote, "join")) as process:
                    await self._greet(connection, process)
                    await self._follow(process)
                if connection.is_closed():
                    raise LinkDown("the connection was lost")
                self._report("connecting", "its daemon is restarting")
                await asyncio.sleep(bridge.POLL_SECONDS)
        finally:
            self.connection = None

    async def _greet(self, connection: Connection, process: shell.Process) -> None:
        said = ""
        async for line in process.stdout:
            said = shell.printable(line).strip() or said
            if said.startswith("{"):
                self.hello, self.connection = program.read_hello(said), connection
                program.check_protocol(self.remote, self.hello)
            elif said == bridge.WAITING:
                self._changed([], True)
                self._report("stopped", "no daemon runs there; starting an agent starts one")
            elif said == bridge.JOINED:
                return
        await program.hello(connection, self.remote)  # It names the usual causes.
        raise LinkDown(f"dad on the host stopped: {said}")

    async def _follow(self, process: shell.Process) -> None:
        reader = asyncio.StreamReader(LONGEST_REPLY)
        client = Client(reader, cast(asyncio.StreamWriter, process.stdin))
        helpers = [asyncio.create_task(_feed(process, reader)), asyncio.create_task(self._pulse(client))]
        try:
            with suppress(Unreachable):
                async for changes in client.follow(list(TABLES)):
                    self._changed(changes, self._client is None)
                    if self._client is None:
                        self._client = client
                        self._report("online")
        finally:
            self._client = None
            for helper in helpers:
                helper.cancel()

    async def _pulse(self, client: Client) -> None:
        later = asyncio.get_running_loop().call_later
        with suppress(DadError, OSError):
            while True:
                began = time.monotonic()
                warning = later(SLOW_SECONDS, self._report, "slow", "no answer")
                try:
                    await client.call("daemon.ping")
                finally:
                    warning.cancel()
                self._heard = time.monotonic()
                ms, known = max(round((time.monotonic() - began) * 1000), 1), self.host.latency_ms
                ms = known if abs(ms - known) < max(known / 2, 5) and known else ms  # Jitter is not news.
                if self._client:
                    slow = ms > SLOW_SECONDS * 1000
                    self._report("slow" if slow else "online", f"answers take {ms} ms" * slow, latency_ms=ms)
                await asyncio.sleep(PULSE_SECONDS)

    async def call(
        self, method: str, params: dict[str, Any], id: str = "", start: bool = False, patient: bool = False
    ) -> Any:
        """If the link drops, the request goes again under the same id, so the host carries it out once.

        `start` starts the host's daemon if need be. A `patient` call sits out a drop of any length.
        """
        id, client = id or os.urandom(12).hex(), await self._ready(start)
        while True:
            with suppress(Unreachable, BrokenPipeError):
                return await client.request(method, params, id)
            client = await self._successor(client, None if patient else wire.RETRY_SECONDS + patience())

    async def _successor(self, lost: Client, timeout: float | None) -> Client:
        def settled() -> bool:
            return self._client not in (None, lost) or self.host.state == "stopped"

        if await self.until(settled, timeout):
            return await self._ready(start=False)
        advice = "check there before you try again"
        raise DadError(
            f"the link to {self.remote.name} dropped before it answered; {advice}", "host_unreachable"
        )

    async def _ready(self, start: bool) -> Client:
        failures, seconds = self._failures, patience() + program.START_SECONDS
        self.hurry()
        await self.until(
            lambda: self._client or self.host.state == "stopped" or self._failures > failures, seconds
        )
        if self.host.state == "stopped" and self.connection:
            if not start:
                raise DadError(f"no daemon is running on {self.remote.name}", "host_stopped")
            await program.daemon(self.connection, self.remote, "start")
            await self.until(lambda: self._client or self._failures > failures, seconds)
        if not self._client:
            raise DadError(f"{self.remote.name} is {self.host.state}: {self.host.detail}", "host_unreachable")
        return self._client


async def _feed(process: shell.Process, reader: asyncio.StreamReader) -> None:
    """asyncssh's own reader splits a long line, and raises where a socket's would end."""
    try:
        with suppress(asyncssh.Error, OSError):
            while data := await process.stdout.read(1 << 20):
                reader.feed_data(data)
    finally:
        reader.feed_eof()
