"""A local terminal joined to a program on a host."""

import os
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import asyncssh
from asyncssh import SSHClientConnection as Connection

from dad.errors import DadError
from dad.remote import shell

# Undoes what a program that was cut off had turned on: synchronised output, the other screen, scroll
# margins, colours, mouse, focus and paste reports, special keys, and a hidden or reshaped cursor.
RESET = (
    b"\x18\x1b[?2026l\x1b[?1049l\x1b7\x1b[r\x1b8\x1b[m\x1b(B\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"
    b"\x1b[?1004l\x1b[?2004l\x1b[>4m\x1b[?1l\x1b>\x1b[?25h\x1b[0 q"
)


@contextmanager
def raw(keys: int) -> Iterator[None]:
    """Keys typed before or after are dropped: they were not meant for what would get them."""
    saved = termios.tcgetattr(keys)
    tty.setraw(keys, termios.TCSAFLUSH)
    try:
        yield
    finally:
        with suppress(termios.error):  # The terminal may be gone.
            termios.tcsetattr(keys, termios.TCSAFLUSH, saved)


class Terminal:
    def __init__(self, keys: int, screen: int, kind: str) -> None:
        self.keys, self.screen, self.kind = keys, screen, kind
        self._process: shell.Process | None = None
        self._size = os.terminal_size((0, 0))

    def resize(self) -> None:
        """Tell the host the terminal's size, if that has changed."""
        with suppress(OSError):
            if self._process and (size := os.get_terminal_size(self.keys)) != self._size:
                self._size = size
                self._process.change_terminal_size(*size)

    async def run(self, connection: Connection, script: str) -> int | None:
        """The script's exit status, or None if the link was lost."""
        blocking = {end: os.get_blocking(end) for end in (self.keys, self.screen)}
        self._process = process = await self._start(connection, script)
        if not process:
            return None
        try:
            self.resize()
            await process.redirect(
                stdin=open(os.dup(self.keys), "rb", 0),  # noqa: SIM115 (the process closes them)
                stdout=open(os.dup(self.screen), "wb", 0),  # noqa: SIM115
            )
            await process.wait_closed()
        finally:
            self._process = None
            await process.redirect(stdin=asyncssh.PIPE, stdout=asyncssh.PIPE)  # Let go of the terminal now.
            process.channel.abort()
            for end, blocked in blocking.items():
                os.set_blocking(end, blocked)
        if (status := process.returncode) and status < 0:
            self.reset()
            return 255
        return status

    async def _start(self, connection: Connection, script: str) -> shell.Process | None:
        self._size = os.get_terminal_size(self.keys)
        try:
            return await shell.spawn(connection, script, term_type=self.kind, term_size=tuple(self._size))
        except (asyncssh.Error, ConnectionError) as failure:
            if connection.is_closed():
                return None
            raise DadError(f"the host refused a terminal: {failure}") from None

    def reset(self, then: str = "") -> None:
        with suppress(OSError):
            os.write(self.screen, RESET + then.encode())
