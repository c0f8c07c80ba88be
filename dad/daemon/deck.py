"""What every feature is handed: the state, the settings, tmux, timers and background work."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any

from dad.config.settings import Settings
from dad.core import names
from dad.core.records import Agent
from dad.daemon import registry
from dad.daemon.state import State
from dad.daemon.tables import AGENTS, RUNS
from dad.daemon.timers import Timers
from dad.errors import DadError
from dad.store.database import Database
from dad.tmux.deck import DeckServer

log = logging.getLogger(__name__)


class Deck(State):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        self.settings = settings
        self.timers = Timers(self)
        self.panes_changed = asyncio.Event()
        self.tmux = DeckServer(self.panes_changed.set)
        # Held while panes are started, closed or counted, so that each sees the others whole.
        self.pane_lock = asyncio.Lock()
        self.clients = 0
        self.called = False  # A client has come since the daemon last asked whether it is needed.
        # Set to end the daemon; to a command and its environment if that is to take over.
        self.ending: asyncio.Future[tuple[list[str], dict[str, str]] | None] = asyncio.Future()
        self.stopping = False
        self.mirrored: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        self.subscribers: list[Callable[[list[tuple[str, str, Any]]], None]] = []
        self._background: set[asyncio.Task[Any]] = set()
        self.listeners.append(
            lambda changes: self._publish(
                [(table.name, id, new) for table, id, new in changes if table.public]
            )
        )

    def agent(self, name: str) -> Agent:
        """The agent that an id, a name, a role or RUN/ROLE means."""
        return names.find_agent(name, self[AGENTS], self[RUNS])

    def use_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.timers.review_all()
        for hook in registry.on_settings:
            hook(self)

    def mirror(self, table: str, id: str, record: dict[str, Any] | None) -> None:
        """Show subscribers a record that is not stored here."""
        if record is None:
            self.mirrored[table].pop(id, None)
        else:
            self.mirrored[table][id] = record
        self._publish([(table, id, record)])

    def _publish(self, changes: list[tuple[str, str, Any]]) -> None:
        for subscriber in list(self.subscribers):
            subscriber(changes)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run something in the background. If it fails, that is logged."""
        task = asyncio.create_task(work, context=Context())  # Not part of the request that started it.
        self._background.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error(
                "%s failed: %s", task.get_coro(), error, exc_info=not isinstance(error, DadError) and error
            )

    def end(self, successor: tuple[list[str], dict[str, str]] | None = None) -> None:
        self.stopping = True
        if not self.ending.done():
            self.ending.set_result(successor)

    async def wind_down(self) -> None:
        self.timers.cancel()
        for task in self._background:
            task.cancel()
        if self._background:
            await asyncio.wait(self._background, timeout=2)
