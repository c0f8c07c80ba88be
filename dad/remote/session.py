"""`dad connect`: the host's own TUI in this terminal, kept up through sleep and dropped links."""

import asyncio
import os
import re
import shlex
import signal
from contextlib import suppress

from asyncssh import SSHClientConnection as Connection

from dad import __version__
from dad.config import remotes
from dad.errors import DadError
from dad.remote import install, options, program, terminal, tunnels
from dad.remote.login import LinkDown, Login, pauses

LOST = 255
FIRST_ATTEMPTS = 5


class Session:
    def __init__(self, login: Login, say: install.Say) -> None:
        self.login, self.say, self.name = login, say, login.remote.name
        self.terminal = terminal.Terminal(0, 1, os.environ.get("TERM") or "xterm-256color")
        self.sessions = 0

    async def run(self) -> int:
        """The exit status for this process."""
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        loop.add_signal_handler(signal.SIGWINCH, self.terminal.resize)
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(stop, task.cancel)
        try:
            status = await self._persist()
        except asyncio.CancelledError:
            with suppress(OSError):
                self.say(f"\nLeft '{self.name}'. Its agents keep running.")
            return LOST
        except DadError as failure:
            self.say(f"Error: {failure}")
            return LOST
        if status == 0:
            with suppress(DadError):  # A read-only registry is no reason to fail a good session.
                remotes.update(self.name, last_connected=remotes.now())
        return status

    async def _persist(self) -> int:
        attempt, waits = 1, pauses()
        while True:
            before = self.sessions
            try:
                async with self.login.open() as connection:
                    return await self._sit(connection)
            except LinkDown as failure:
                if self.sessions > before:
                    attempt, waits = 1, pauses()
                attempt += 1
                self._announce(attempt, failure)
            await asyncio.sleep(next(waits))

    def _announce(self, attempt: int, failure: LinkDown) -> None:
        if self.sessions:
            self.say(f"connection to '{self.name}' lost — reconnecting… (attempt {attempt}; Ctrl+C gives up)")
        elif attempt <= FIRST_ATTEMPTS:
            self.say(f"'{self.name}' not reachable yet — retrying… (attempt {attempt}/{FIRST_ATTEMPTS})")
        else:
            raise DadError(f"Could not reach remote '{self.name}': {failure}", failure.code)

    async def _sit(self, connection: Connection) -> int:
        if not self.sessions:
            await self._check(connection)
        await self._forward(connection)
        colours = shlex.quote(os.environ.get("COLORTERM", ""))
        script = f"export COLORTERM={colours}; {program.bridge(self.login.remote, 'tui')}"
        self.sessions += 1
        status = None
        try:
            with terminal.raw(self.terminal.keys):
                status = await self.terminal.run(connection, script)
        finally:
            if status is None:
                self.terminal.reset()
        if status is None:
            raise LinkDown("the connection was lost")
        return status

    async def _check(self, connection: Connection) -> None:
        theirs = (await program.hello(connection, self.login.remote)).version
        if not (os.isatty(self.terminal.keys) and os.isatty(self.terminal.screen)):
            raise DadError(f"connect needs a terminal; scripts can use `dad --on {self.name} ...`")
        offer = f"Remote '{self.name}' runs {theirs}; you have {__version__}. Upgrade and connect? [y/N]"
        ask = self.login.ask
        if _release(theirs) < _release(__version__) and ask and ask(offer, False).lower() in ("y", "yes"):
            try:
                self.login.remote = await install.upgrade(connection, self.login.remote, self.say)
            except DadError as failure:
                self.say(f"warning: upgrade of remote '{self.name}' failed: {failure}")
                self.say(f"Connecting to the existing {theirs} install instead.")

    async def _forward(self, connection: Connection) -> None:
        try:
            await tunnels.open_all(
                connection, await options.for_remote(self.login.remote), lambda it: self.say(f"warning: {it}")
            )
        except DadError as failure:
            if self.sessions:  # The host holds the port until it notices that the old link is dead.
                self.say(str(failure))
                raise LinkDown(str(failure)) from None
            raise DadError(
                f"SSH forwarding failed for remote '{self.name}': {failure}. "
                f"`dad remote doctor {self.name}` tells a taken port from an sshd that forbids it"
            ) from None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
