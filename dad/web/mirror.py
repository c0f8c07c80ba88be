"""A live copy of the daemon's tables, shared by every open page."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

from dad import wire
from dad.client import Client
from dad.errors import DadError, Unreachable

Record = dict[str, Any]
RETRY_SECONDS = 0.5


class Mirror:
    def __init__(self) -> None:
        self.tables: defaultdict[str, dict[str, Record]] = defaultdict(dict)
        self.state: Literal["connecting", "online", "stopped", "incompatible"] = "connecting"
        self.detail = ""
        self.settled = asyncio.Event()  # The first attempt to connect is over.
        self.listeners: set[Callable[[set[str]], None]] = set()  # Each hears which tables have changed.
        self._client: Client | None = None

    async def call(self, method: str, /, **params: Any) -> Any:
        if not self._client:
            raise Unreachable("the daemon is not connected")
        return await self._client.call(method, **params)

    async def keep_current(self) -> None:
        while True:
            try:
                await self._follow()
            except DadError as error:
                state: Any = "stopped" if isinstance(error, Unreachable) else "incompatible"
                if (state, str(error)) != (self.state, self.detail):
                    self.state, self.detail = state, str(error)
                    self._announce(set())
            await asyncio.sleep(RETRY_SECONDS)

    async def _follow(self) -> None:
        client = await Client.connect()
        try:
            daemon = await client.call("daemon.ping")
            if daemon["protocol"] != wire.PROTOCOL:
                older = "the daemon" if daemon["protocol"] < wire.PROTOCOL else "this dashboard"
                raise DadError(
                    f"The daemon is version {daemon['version']}, and {older} is too old for the other."
                )
            async for changes in client.follow():
                if not self._client:
                    self.tables.clear()
                    self._client, self.state, self.detail = client, "online", ""
                for table, id, record in changes:
                    if record:
                        self.tables[table][id] = record
                    else:
                        self.tables[table].pop(id, None)
                self._announce({table for table, _, _ in changes})
        finally:
            self._client = None
            client.close()

    def _announce(self, tables: set[str]) -> None:
        self.settled.set()
        for listener in self.listeners:
            listener(tables)
