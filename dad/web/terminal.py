"""A live terminal: binary messages are the screen one way and keys the other; text messages are about them."""

import asyncio
from contextlib import suppress
from typing import Annotated

from aiohttp import WSMsgType, web
from pydantic import BaseModel, Field

from dad.errors import DadError
from dad.tmux import browser
from dad.web import sockets
from dad.web.access import share_of
from dad.web.fleet import Fleet
from dad.web.site import SITE

# Past this much undrawn output nothing more is read, and tmux skips ahead to the newest screen.
UNDRAWN_BYTES = 64 << 10
LOOK_SECONDS = 0.4  # tmux tells no client when another starts to show its window.
Cells = Annotated[int, Field(ge=2, le=1000)]


class Note(BaseModel):
    drawn: int = Field(default=0, ge=0)  # Bytes, since the last note.
    room: tuple[Cells, Cells] | None = None  # What would fit in the page.
    claim: bool = False  # Take the size even from a terminal that shows this agent.


class Terminal:
    def __init__(self, socket: web.WebSocketResponse, view: browser.View, read_only: bool) -> None:
        self._socket, self._view, self._read_only = socket, view, read_only
        self._undrawn = 0
        self._room: browser.Size | None = None
        self._claimed = False
        self._attached, self._drawn, self._moved = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        await self._socket.send_json({"size": self._view.size, "leads": None})
        with suppress(OSError):  # A pty ends with an error.
            await sockets.race(self._show(), self._listen(), self._keep_size())

    async def _show(self) -> None:
        while output := await self._view.output.read(UNDRAWN_BYTES):
            self._attached.set()
            self._undrawn += len(output)
            await self._socket.send_bytes(output)
            while self._undrawn >= UNDRAWN_BYTES:
                self._drawn.clear()
                await self._drawn.wait()

    async def _listen(self) -> None:
        await self._attached.wait()  # Until then the pty would echo keys.
        async for message in self._socket:
            if message.type is WSMsgType.BINARY and not self._read_only:
                self._view.keys.write(message.data)
            elif message.type is WSMsgType.TEXT:
                note = Note.model_validate_json(message.data)
                self._undrawn -= note.drawn
                self._drawn.set()
                if note.room and not self._read_only and (note.room != self._room or note.claim):
                    self._room, self._claimed = note.room, self._claimed or note.claim
                    self._moved.set()

    async def _keep_size(self) -> None:
        told = None
        await self._attached.wait()
        while True:
            await sockets.wait(self._moved, LOOK_SECONDS)
            moved = self._moved.is_set()
            self._moved.clear()
            size, watched = await self._view.look()
            if size != self._view.size and not moved:
                self._claimed = False  # Someone has typed in the other terminal since.
            room = self._room if self._claimed or not watched else None
            await (self._view.lead(room) if room else self._view.follow())
            if (now := (self._view.size, bool(room))) != told:
                told = now
                await self._socket.send_json({"size": now[0], "leads": now[1]})


async def serve(request: web.Request) -> web.StreamResponse:
    site, share = request.app[SITE], share_of(request)
    try:
        agent = Fleet(site.mirror, share).find("agents", request.match_info["agent"])
    except DadError as error:
        raise web.HTTPNotFound(text=str(error)) from None
    async with site.sockets.open(request, share) as socket:
        try:
            if agent["host"]:
                await site.mirror.call("remote.terminal", agent=agent["id"])
            async with browser.view(agent["id"], read_only=bool(share)) as view:
                await Terminal(socket, view, read_only=bool(share)).run()
        except DadError as error:
            await socket.send_json({"error": str(error)})
    return socket
