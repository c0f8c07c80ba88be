"""What every request shares."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from dad.web.address import Address
from dad.web.keys import Keys
from dad.web.mirror import Mirror
from dad.web.sockets import Sockets


@dataclass
class Site:
    address: Address
    keys: Keys
    mirror: Mirror = field(default_factory=Mirror)
    sockets: Sockets = field(default_factory=Sockets)
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run something to its end, even if the page that asked for it closes."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


SITE = web.AppKey("site", Site)
