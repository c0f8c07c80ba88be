"""Running commands on a host whose login shell may be any shell, and may print a banner."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection as Connection

from dad.errors import DadError
from dad.remote.login import LinkDown, explain

Process = asyncssh.SSHClientProcess[bytes]
BEGIN = "dad-output-begins"
# A command run by ssh reads no profile, so it lacks the places where people install tools.
PATH = (
    'export PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin:/opt/homebrew/bin:/usr/local/bin'
    ':/home/linuxbrew/.linuxbrew/bin:/usr/sbin"'
)


@dataclass(frozen=True)
class Result:
    status: int
    output: str

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]


def command(script: str) -> str:
    """A line that sh, csh and fish all take to mean: run this script in sh."""
    spelled = re.sub(r"['\\!\n%]", lambda special: f"\\{ord(special[0]):03o}", f"{PATH}; {script}")
    return f"""exec sh -c 'eval "$(printf "$0")"' '{spelled}'"""


async def spawn(connection: Connection, script: str, **terminal: Any) -> Process:
    """A session that opens after its caller has given up is closed, since a host allows only a few."""
    opening: asyncio.Future[Process] = asyncio.ensure_future(
        connection.create_process(command(script), **terminal)
    )
    try:
        return await asyncio.shield(opening)
    except asyncio.CancelledError:
        opening.add_done_callback(_discard)
        raise


def _discard(opening: asyncio.Future[Process]) -> None:
    if not (opening.cancelled() or opening.exception()):
        opening.result().close()


@asynccontextmanager
async def start(connection: Connection, script: str) -> AsyncIterator[Process]:
    """The script's process, with the login shell's chatter already read. Its errors come with its output."""
    try:
        process = await spawn(connection, f"exec 2>&1; echo {BEGIN}; {script}")
        try:
            while not (line := await process.stdout.readline()).endswith(f"{BEGIN}\n".encode()):
                if not line:
                    await _status(process)
                    said = printable(await process.stderr.read()).strip().rpartition("\n")[2]
                    raise DadError(f"the login shell on the host ran no command: {said or 'it said nothing'}")
            yield process
        finally:
            process.close()
    except (asyncssh.Error, ConnectionError) as failure:
        raise LinkDown(f"the connection was lost: {explain(failure)}") from None


async def run(
    connection: Connection,
    script: str,
    feed: bytes = b"",
    timeout: float | None = None,
    each_line: Callable[[str], object] = lambda _: None,
) -> Result:
    lines = []
    try:
        async with asyncio.timeout(timeout), start(connection, script) as process:
            if feed:
                process.stdin.write(feed)
            process.stdin.write_eof()
            while line := await process.stdout.readline():
                lines.append(printable(line))
                each_line(lines[-1].rstrip())
            return Result(await _status(process), "".join(lines))
    except TimeoutError:
        raise LinkDown(f"the host did not finish a command in {timeout:g} s") from None


async def _status(process: Process) -> int:
    await process.wait_closed()
    if process.returncode is None:
        raise LinkDown("the connection was lost")
    return process.returncode


def printable(said: bytes) -> str:
    """A host's words, without the controls that would act on this terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", said.decode(errors="replace"))
