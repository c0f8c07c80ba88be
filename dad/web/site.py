"""What every request shares."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from dad.web.address import Address
from dad.web.keys import Keys, Share
from dad.web.mirror import Mirror

LONGEST_MESSAGE = 8 << 20
SHUT_OUT = 4401  # The code with which a guest's sockets close when the link ends.


@dataclass
class Site:
    address: Address
    keys: Keys
    mirror: Mirror = field(default_factory=Mirror)
    sockets: dict[web.WebSocketResponse, Share | None] = field(default_factory=dict)
    _handlers: set[Any] = field(default_factory=set)  # The task that serves each socket.
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run something to its end, even if the page that asked for it closes."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def revoke(self, share_id: str) -> None:
        for socket, share in self.sockets.items():
            if share and share.id == share_id:
                self.spawn(socket.close(code=SHUT_OUT))
        self.keys.revoke(share_id)

    async def close(self) -> None:
        """Hang up, and let each terminal put its window back as it was."""
        await asyncio.gather(*(socket.close() for socket in self.sockets))
        await asyncio.gather(*self._handlers, return_exceptions=True)

    @asynccontextmanager
    async def socket(self, request: web.Request, share: Share | None) -> AsyncIterator[web.WebSocketResponse]:
        """A websocket that lasts no longer than its visitor's key."""
        socket = web.WebSocketResponse(heartbeat=20, max_msg_size=LONGEST_MESSAGE, compress=False)
        await socket.prepare(request)
        self.sockets[socket] = share
        self._handlers.add(handler := asyncio.current_task())
        try:
            async with asyncio.timeout(share.expires_at - time.time() if share else None):
                yield socket
        except TimeoutError:
            await socket.close(code=SHUT_OUT)
        except ConnectionError:
            pass  # The page has gone.
        finally:
            del self.sockets[socket]
            self._handlers.remove(handler)


SITE = web.AppKey("site", Site)
