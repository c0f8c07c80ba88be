"""Deadlines. Each is a field of a stored record, so a restart only has to ask for them again."""

import asyncio
import logging
import time
from contextvars import Context
from typing import TYPE_CHECKING, Any

from dad.daemon import registry
from dad.daemon.registry import Deadline
from dad.daemon.state import Change, Table

if TYPE_CHECKING:
    from dad.daemon.deck import Deck

log = logging.getLogger(__name__)
JUMP_SECONDS = 5
RETRY_SECONDS = 1


class Timers:
    def __init__(self, deck: "Deck") -> None:
        self._deck = deck
        self._armed: dict[tuple[Deadline[Any], str], tuple[float, asyncio.TimerHandle]] = {}
        self._offset = time.time() - time.monotonic()
        deck.listeners.append(self._changed)

    def _changed(self, changes: list[Change]) -> None:
        for table, id, _ in changes:
            self.review(table, id)

    def review(self, table: Table[Any], id: str) -> None:
        for deadline in registry.deadlines:
            if deadline.table is table:
                self._arm(deadline, id)

    def review_all(self) -> None:
        self.cancel()
        for deadline in registry.deadlines:
            for id in self._deck[deadline.table]:
                self._arm(deadline, id)

    def cancel(self) -> None:
        while self._armed:
            self._armed.popitem()[1][1].cancel()

    def check_clock(self) -> bool:
        """Notice a sleep or a change of time, which the monotonic clock does not share."""
        jump = time.time() - time.monotonic() - self._offset
        if abs(jump) < JUMP_SECONDS:
            return False
        with self._deck.change() as tx:
            tx.log("clock", text=f"the clock moved by {jump:.0f} s")
            for hook in registry.on_time_jump:
                hook(tx, jump)
        self._offset += jump
        self.review_all()
        return True

    def _due(self, deadline: Deadline[Any], id: str) -> float | None:
        record = self._deck[deadline.table].get(id)
        return deadline.due(self._deck, record) if record else None

    def _arm(self, deadline: Deadline[Any], id: str, soonest: float = 0) -> None:
        due = self._due(deadline, id)
        if armed := self._armed.get((deadline, id)):
            if armed[0] == due:
                return
            self._armed.pop((deadline, id))[1].cancel()
        if due is not None and not self._deck.stopping:
            delay = max(due - time.time(), soonest)
            handle = asyncio.get_running_loop().call_later(delay, self._fire, deadline, id, context=Context())
            self._armed[deadline, id] = due, handle

    def _fire(self, deadline: Deadline[Any], id: str) -> None:
        del self._armed[deadline, id]
        try:
            if not self.check_clock() and (due := self._due(deadline, id)) is not None and due <= time.time():
                with self._deck.change() as tx:
                    deadline.fire(tx, tx[deadline.table][id])
            self._arm(deadline, id, 0.01)
        except Exception:
            log.exception("a deadline of %s %s failed", deadline.table.name, id)
            self._arm(deadline, id, RETRY_SECONDS)
