"""The asyncio client: many calls at once, and a subscription, on one connection."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from dad import paths, wire
from dad.errors import DadError, Unreachable

Change = tuple[str, str, dict[str, Any] | None]  # Table, id, and the record or None if it has gone.
LONGEST_REPLY = 256 << 20


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._calls: dict[str, asyncio.Future[dict[str, Any]]] = {}
        self._changes: asyncio.Queue[list[Change] | None] = asyncio.Queue()
        self._reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def connect(cls, path: str = "") -> "Client":
        path = path or paths.attach_socket()
        try:
            reader, writer = await asyncio.open_unix_connection(path, limit=LONGEST_REPLY)
        except OSError as error:
            raise Unreachable(f"no daemon is running ({error.strerror})") from None
        try:
            wire.require_own_daemon(writer.get_extra_info("socket"), path)
        except DadError:
            writer.close()
            raise
        return cls(reader, writer)

    async def call(self, method: str, /, **params: Any) -> Any:
        return await self.request(method, params)

    async def request(self, method: str, params: dict[str, Any], id: str = "") -> Any:
        """Repeat an id to retry a request: the daemon carries it out once."""
        if self._reading.done():
            raise Unreachable("the daemon went away")
        id = id or os.urandom(12).hex()
        self._calls[id] = asyncio.get_running_loop().create_future()
        self._writer.write(wire.encode(method, params, id))
        try:
            return wire.result_of(await self._calls[id])
        finally:
            del self._calls[id]

    async def follow(self, tables: list[str] | None = None) -> AsyncIterator[list[Change]]:
        """First every live record, then each commit's changes. Raises Unreachable when the daemon goes."""
        snapshot = await self.call("subscribe", tables=tables)
        yield [(table, record["id"], record) for table, records in snapshot.items() for record in records]
        while (changes := await self._changes.get()) is not None:
            yield changes
        raise Unreachable("the daemon went away")

    def close(self) -> None:
        self._writer.close()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while (line := await reader.readline()).endswith(b"\n"):
                message = json.loads(line)
                if "changes" in message:
                    self._changes.put_nowait(message["changes"])
                elif (call := self._calls.get(message["id"])) and not call.done():
                    call.set_result(message)
        self._changes.put_nowait(None)
        for call in self._calls.values():
            if not call.done():
                call.set_exception(Unreachable("the daemon went away"))
