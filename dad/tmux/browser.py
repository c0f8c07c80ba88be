"""A browser's side of the deck server: a tmux client on a pty, in a view session that links one window."""

import asyncio
import os
import signal
import termios
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from dad import paths
from dad.tmux.control import Control, TmuxError
from dad.tmux.deck import HOME_SESSION, PLACEHOLDER

Size = tuple[int, int]  # Columns and rows.
OPTIONS = {"status": "off", "prefix": "None", "prefix2": "None", "detach-on-destroy": "on"}
FEATURES = "RGB,extkeys,clipboard,focus"
SIZE = "#{window_width} #{window_height}"


def _size(line: str) -> Size:
    columns, rows = line.split()
    return int(columns), int(rows)


@dataclass
class View:
    """While its pty is as large as the window, it changes the size of nothing."""

    output: asyncio.StreamReader
    keys: asyncio.WriteTransport
    size: Size
    _control: Control
    _client: asyncio.subprocess.Process
    _window: str
    _pty: int
    _tty: str
    _size_before: Size | None = None  # Set while the window takes its size from this view.

    async def look(self) -> tuple[Size, bool]:
        """The window's size, and whether it is on show in another terminal that has a say in that."""
        size, *clients = await self._control.run(
            ["display", "-p", "-t", self._window, SIZE],
            ["list-clients", "-F", "#{window_id} #{client_tty} #{m:*ignore-size*,#{client_flags}}"],
        )
        rows = (client.split(" ") for client in clients)
        return _size(size), any(
            window == self._window and tty != self._tty and ignored == "0" for window, tty, ignored in rows
        )

    async def lead(self, size: Size) -> None:
        """Give the window this size."""
        if not self._size_before:
            await self._control.run(["refresh-client", "-t", self._tty, "-f", "!ignore-size"])
            self._size_before = self.size
        self._resize(size)

    async def follow(self) -> None:
        """Leave the window's size to others, and take it on."""
        if self._size_before:
            await self._control.run(
                ["refresh-client", "-t", self._tty, "-f", "ignore-size"],
                ["set", "-wu", "-t", self._window, "window-size"],  # Makes tmux work the size out again.
            )
            self._size_before = None
        self._resize((await self.look())[0])

    def _signal(self, number: int) -> None:
        # Not `send_signal`, which may collect the exit status behind asyncio's back.
        if self._client.returncode is None:
            os.kill(self._client.pid, number)

    async def close(self) -> None:
        """An agent is not left as narrow as the phone that last showed it."""
        with suppress(ProcessLookupError):
            self._signal(signal.SIGTERM)
        await self._client.wait()
        if self._size_before and not (await self.look())[1]:
            columns, rows = map(str, self._size_before)
            await self._control.run(
                ["resize-window", "-t", self._window, "-x", columns, "-y", rows],
                ["set", "-wu", "-t", self._window, "window-size"],
            )

    def _resize(self, size: Size) -> None:
        if size != self.size:
            self.size = size
            termios.tcsetwinsize(self._pty, size[::-1])
            with suppress(ProcessLookupError):
                self._signal(signal.SIGWINCH)


async def _window_of(control: Control, agent: str) -> str:
    """Found by its tag: once tmux has restarted, a remembered window id is another agent's."""
    for line in await control.run(["list-panes", "-a", "-F", "#{window_id} #{@dad_agent}#{@dad_remote}"]):
        window, _, tag = line.partition(" ")
        if tag == agent:
            return window
    raise TmuxError("the agent has no pane")


@asynccontextmanager
async def view(agent: str, read_only: bool) -> AsyncIterator[View]:
    loop, name = asyncio.get_running_loop(), f"_vb{os.urandom(6).hex()}"
    async with AsyncExitStack() as cleanup:
        control = await Control.attach(paths.tmux_socket(), f"={HOME_SESSION}")
        cleanup.push_async_callback(control.close)
        window = await _window_of(control, agent)
        cleanup.enter_context(suppress(TmuxError))
        await control.run(["new-session", "-d", "-s", name, "-c", "/", *PLACEHOLDER])
        cleanup.push_async_callback(control.run, ["kill-session", "-t", f"={name}"])
        options = OPTIONS | ({"mouse": "off"} if read_only else {})
        [line] = await control.run(
            *(["set", "-t", f"={name}:", option, value] for option, value in options.items()),
            ["link-window", "-k", "-s", window, "-t", f"={name}:^"],
            ["display", "-p", "-t", window, SIZE],
        )
        size = _size(line)

        pty, tty = os.openpty()
        termios.tcsetwinsize(pty, size[::-1])
        output = asyncio.StreamReader()
        reading, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(output), os.fdopen(pty, "rb", 0)
        )
        cleanup.callback(reading.close)
        keys, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(pty), "wb", 0))
        cleanup.callback(keys.abort)
        with os.fdopen(tty, "rb", 0):
            tty_name = os.ttyname(tty)
            client = await asyncio.create_subprocess_exec(
                "tmux", "-N", "-u", "-T", FEATURES, "-S", paths.tmux_socket(), "attach", "-E", "-t", f"={name}",
                "-f", "ignore-size,read-only" if read_only else "ignore-size",
                stdin=tty, stdout=tty, stderr=tty, start_new_session=True,
                env={"PATH": os.environ["PATH"], "TERM": "xterm-256color"},
            )  # fmt: skip
        shown = View(output, keys, size, control, client, window, pty, tty_name)
        cleanup.push_async_callback(shown.close)
        yield shown
