"""One control-mode connection to a tmux server: commands without a fork, and its notifications."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable

from dad.errors import DadError
from dad.tmux.quoting import command_line

LONGEST_LINE = 16 << 20


class TmuxError(DadError):
    """tmux refused a command."""


class TmuxGone(TmuxError):
    def __init__(self) -> None:
        super().__init__("the deck's tmux server is not answering; try again in a moment", "tmux_gone")


class Control:
    def __init__(self, process: asyncio.subprocess.Process, notify: Callable[[str], None]) -> None:
        self._process = process
        self._notify = notify
        self._pending: deque[asyncio.Future[list[str]]] = deque()
        # A request may yield any number of reply blocks, so each is followed by one that prints this.
        self._last_word = secrets.token_hex(8)
        self._attached: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.closed = asyncio.create_task(self._read())

    @classmethod
    async def attach(
        cls, socket: str, session: str, notify: Callable[[str], None] = lambda _: None
    ) -> "Control":
        """Raises TmuxGone if there is no such server or session."""
        process = await asyncio.create_subprocess_exec(
            *("tmux", "-N", "-u", "-S", socket, "-C", "attach", "-f", "no-output,ignore-size", "-t", session),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=LONGEST_LINE,
        )
        control = cls(process, notify)
        if not await control._attached:
            raise TmuxGone
        return control

    async def run(self, *commands: list[str]) -> list[str]:
        """Run commands with nothing in between, up to the first that fails. Returns the lines they print."""
        assert self._process.stdin
        if self.closed.done() or self._process.stdin.is_closing():
            raise TmuxGone
        reply: asyncio.Future[list[str]] = asyncio.get_running_loop().create_future()
        self._pending.append(reply)
        self._process.stdin.write(f"{command_line(*commands)}\ndisplay -p {self._last_word}\n".encode())
        return await reply

    async def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        await self.closed
        await self._process.communicate()  # The server holds its output open a little longer.

    async def _lines_until(self, *ends: bytes) -> tuple[list[str], bytes]:
        assert self._process.stdout
        lines = []
        while (line := await self._process.stdout.readline()) and line not in ends:
            lines.append(line[:-1].decode(errors="replace"))
        return lines, line

    async def _read(self) -> None:
        assert self._process.stdout
        output: list[str] = []
        failure = ""
        while (line := await self._process.stdout.readline()) and not line.startswith(b"%exit"):
            if not line.startswith(b"%begin "):
                if line.startswith(b"%session-changed") and not self._attached.done():
                    self._attached.set_result(True)
                self._notify(line[:-1].decode(errors="replace"))
                continue
            block, end = await self._lines_until(b"%end" + line[6:], b"%error" + line[6:])
            if line.endswith(b" 0\n"):  # A hook's output, not ours.
                continue
            if end.startswith(b"%error"):
                failure = " ".join(block)
            elif block != [self._last_word]:
                output += block
            else:
                self._answer(TmuxError(f"tmux: {failure}") if failure else output)
                output, failure = [], ""
        while self._pending:
            self._answer(TmuxGone())
        if not self._attached.done():
            self._attached.set_result(False)
        assert self._process.stdin
        self._process.stdin.close()

    def _answer(self, result: list[str] | TmuxError) -> None:
        reply = self._pending.popleft()
        if reply.cancelled():
            return
        if isinstance(result, TmuxError):
            reply.set_exception(result)
        else:
            reply.set_result(result)
