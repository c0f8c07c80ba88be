"""The two sockets. A request is one JSON line, and so is its reply."""

import asyncio
import json
import logging
import os
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from dad import wire
from dad.api.deck import Subscribe
from dad.api.method import Method, PaneMethod
from dad.daemon import events, registry
from dad.daemon.deck import Deck
from dad.daemon.state import TABLES, current_request
from dad.errors import DadError

log = logging.getLogger(__name__)
BUILD = wire.build()
LONGEST_BACKLOG = 32 << 20  # A client that is this far behind has stopped reading.


class Server:
    def __init__(self, deck: Deck) -> None:
        self.deck = deck
        self._listeners: list[asyncio.Server] = []
        self._running: dict[str, asyncio.Task[bytes]] = {}

    async def listen(self, path: str, trusted: bool) -> None:
        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(asyncio.CancelledError):
                await Connection(self, writer, trusted).serve(reader)

        try:
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            if wire.is_listening(path):
                raise DadError(f"another program is listening at {path}; choose another socket path")
            self._listeners.append(
                await asyncio.start_unix_server(serve, path, limit=wire.LONGEST_LINE, backlog=1024)
            )
            os.chmod(path, 0o600)
        except OSError as error:
            raise DadError(f"cannot listen at {path}: {error.strerror or error}") from None

    def close(self) -> None:
        for listener in self._listeners:
            listener.close()

    async def once(self, key: str, call: Method[Any]) -> bytes:
        """The answer to a request, which is carried out only the first time that its id is seen."""
        if call.blocks:
            return to_json(await registry.METHODS[call.method][1](self.deck, call))
        if key not in self._running:
            if (stored := self.deck.database.answer(key)) is not None:
                return stored
            self._running[key] = asyncio.create_task(self._carry_out(key, call))
        return await asyncio.shield(self._running[key])

    async def _carry_out(self, key: str, call: Method[Any]) -> bytes:
        current_request.set(key)
        commits = self.deck.commits
        try:
            answer = to_json(await registry.METHODS[call.method][1](self.deck, call))
            if call.durable and self.deck.commits != commits:
                await asyncio.to_thread(self.deck.database.flush)
            return answer
        finally:
            del self._running[key]


class Connection:
    def __init__(self, server: Server, writer: asyncio.StreamWriter, trusted: bool) -> None:
        self.server, self.deck, self.writer, self.trusted = server, server.deck, writer, trusted
        self.tables: list[str] | None = None

    async def serve(self, reader: asyncio.StreamReader) -> None:
        replies: set[asyncio.Task[None]] = set()
        self.deck.clients += self.trusted
        self.deck.called = True
        try:
            while _peer_is_owner(self.writer) and (line := await reader.readline()).endswith(b"\n"):
                reply = asyncio.create_task(self.reply(line))
                replies.add(reply)
                reply.add_done_callback(replies.discard)
                await asyncio.sleep(0)  # It starts even if the client has hung up, and before the next.
        except ValueError:
            self.refuse(
                "", DadError(f"the request is over the limit of {wire.LONGEST_LINE >> 20} MiB", "too_large")
            )
        except OSError:
            pass
        finally:
            self.deck.clients -= self.trusted
            if self.push in self.deck.subscribers:
                self.deck.subscribers.remove(self.push)
            for reply in replies:
                reply.cancel()
            self.writer.close()

    async def reply(self, line: bytes) -> None:
        id = ""
        try:
            request = events.parse(line)
            id = str(request.get("id", ""))[:100]
            self.write(b'{"id":%s,"result":%s}' % (to_json(id), await self.answer(id, request)))
        except DadError as error:
            self.refuse(id, error)
        except Exception as error:
            log.exception("a request failed")
            self.refuse(id, DadError(f"the daemon failed ({error!r}); its log has the details", "internal"))

    async def answer(self, id: str, request: dict[str, Any]) -> bytes:
        name, params = str(request.get("method")), request.get("params", {})
        if self.trusted and isinstance(params, dict):
            if request.get("build", 0) > BUILD:
                raise DadError("this daemon is an older build", "outdated")
            current_request.set(id)
            for forward in registry.forwards:
                if elsewhere := forward(self.deck, name, params):
                    return to_json(await elsewhere)
        call = self.validate(name, params)
        if self.deck.ending.done():
            self.writer.close()  # The client tries again, and finds the next daemon.
            raise asyncio.CancelledError
        if self.deck.stopping:
            raise DadError("the daemon is being stopped", "stopped")
        if isinstance(call, Subscribe):
            return self.subscribe(call)
        if isinstance(call, PaneMethod):
            events.admit(self.deck, call)
            id = id and f"{call.pane}/{id}"
        return await self.server.once(id or os.urandom(12).hex(), call)

    def validate(self, name: str, params: object) -> Method[Any]:
        method = Subscribe if name == Subscribe.method else registry.METHODS.get(name, [None])[0]
        if method is None or not (self.trusted or issubclass(method, PaneMethod)):
            raise DadError(f"this socket has no method {name!r}", "unknown_method")
        try:
            return method.model_validate(params)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise DadError(f"{'.'.join(map(str, first['loc']))}: {cause}", "invalid") from None

    def subscribe(self, call: Subscribe) -> bytes:
        snapshot = {name: list(self.deck[table].values()) for name, table in TABLES.items() if table.public}
        for name, records in self.deck.mirrored.items():
            snapshot.setdefault(name, []).extend(records.values())
        self.tables = call.tables
        if self.push not in self.deck.subscribers:
            self.deck.subscribers.append(self.push)
        return to_json({name: records for name, records in snapshot.items() if self.wants(name)})

    def wants(self, table: str) -> bool:
        return self.tables is None or table in self.tables

    def push(self, changes: list[tuple[str, str, Any]]) -> None:
        if wanted := [change for change in changes if self.wants(change[0])]:
            self.write(to_json({"changes": wanted}))

    def refuse(self, id: str, error: DadError) -> None:
        self.write(
            json.dumps(
                {"id": id, "error": {"code": error.code, "message": str(error)}}, separators=(",", ":")
            ).encode()
        )

    def write(self, line: bytes) -> None:
        transport = self.writer.transport
        if transport.get_write_buffer_size() > LONGEST_BACKLOG:
            transport.abort()
        elif not transport.is_closing():
            transport.write(line + b"\n")


def _peer_is_owner(writer: asyncio.StreamWriter) -> bool:
    return wire.peer_uid(writer.get_extra_info("socket")) == os.getuid()
