"""The open websockets. None outlasts its visitor's key."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import WSCloseCode, web
from pydantic import ValidationError

from dad.web.keys import Share

LONGEST_MESSAGE = 8 << 20
MOST_FOR_A_LINK = 32  # A terminal takes a pty and two tmux clients, which agents need more.
SHUT_OUT = 4401  # The code with which a guest's sockets close when the link ends.


class Sockets:
    def __init__(self) -> None:
        self._open: dict[web.WebSocketResponse, tuple[str, Any]] = {}  # Its share's id, and its task.

    def _of(self, share_id: str) -> list[web.WebSocketResponse]:
        return [socket for socket, (id, _) in self._open.items() if id == share_id]

    @asynccontextmanager
    async def open(self, request: web.Request, share: Share | None) -> AsyncIterator[web.WebSocketResponse]:
        if share and len(self._of(share.id)) >= MOST_FOR_A_LINK:
            raise web.HTTPTooManyRequests(text="Too many pages are open on this link.")
        socket = web.WebSocketResponse(heartbeat=20, max_msg_size=LONGEST_MESSAGE, compress=False)
        await socket.prepare(request)
        self._open[socket] = share.id if share else "", asyncio.current_task()
        try:
            async with asyncio.timeout(share.expires_at - time.time() if share else None):
                yield socket
        except TimeoutError:
            await socket.close(code=SHUT_OUT)
        except ValidationError:
            await socket.close(code=WSCloseCode.INVALID_TEXT)
        except ConnectionError:
            pass  # The page has gone.
        finally:
            del self._open[socket]

    async def shut_out(self, share_id: str) -> None:
        await asyncio.gather(*(socket.close(code=SHUT_OUT) for socket in self._of(share_id)))

    async def close(self) -> None:
        """Hang up, and let each terminal put its window back as it was."""
        await asyncio.gather(*(socket.close() for socket in self._open))
        await asyncio.gather(*(task for _, task in self._open.values()), return_exceptions=True)


async def race(*jobs: Coroutine[Any, Any, None]) -> None:
    """Run a socket's jobs until one of them ends."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
