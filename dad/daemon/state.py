"""The deck's state: tables of records, changed only in transactions.

A feature declares a `Table`, changes it in `with state.change() as tx`, and keeps other tables in step with
`@TABLE.reacts`. Reactions run inside the transaction, so a crash leaves all of a change or none of it.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast

from pydantic import TypeAdapter
from pydantic_core import to_json

from dad.errors import DadError
from dad.store.database import Database

if TYPE_CHECKING:
    from dad.daemon.deck import Deck


class Record(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def id(self) -> str: ...


R = TypeVar("R", bound=Record)
T = TypeVar("T")
Reaction = Callable[["Transaction", R | None, R | None], None]
Change = tuple["Table[Any]", str, Any]  # The record is None once it is no longer live.

TABLES: dict[str, "Table[Any]"] = {}
current_request: ContextVar[str] = ContextVar("current_request", default="")


class Table(Generic[R]):
    """One kind of record. Live ones are held in memory and sent to subscribers; the rest are history."""

    def __init__(
        self,
        name: str,
        record: type[R],
        live: Callable[[R], bool] = lambda _: True,
        owner: Callable[[R], str] = lambda _: "",
        public: bool = True,
    ) -> None:
        self.name, self.record, self.live, self.owner, self.public = name, record, live, owner, public
        self.reactions: list[Reaction[R]] = []
        TABLES[name] = self

    @cached_property
    def codec(self) -> TypeAdapter[R]:
        return TypeAdapter(self.record)

    def reacts(self, reaction: Reaction[R]) -> Reaction[R]:
        """Call `reaction(tx, old, new)` for each change. `old` is None for a new record, `new` for a deleted one."""
        self.reactions.append(reaction)
        return reaction


@dataclass(frozen=True)
class Value:
    id: str
    value: Any


VALUES = Table("values", Value)


class State:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.commits = 0
        self.listeners: list[Callable[[list[Change]], None]] = []
        self._live: dict[Table[Any], dict[str, Any]] = {}
        self._committed = asyncio.Event()
        self._interruption: DadError | None = None

    def __getitem__(self, table: Table[R]) -> dict[str, R]:
        """The live records, oldest first. Read only."""
        if table not in self._live:
            records = map(table.codec.validate_json, self.database.live(table.name))
            self._live[table] = {record.id: record for record in records}
        return self._live[table]

    def find(self, table: Table[R], id: str) -> R | None:
        """A record, live or not."""
        if record := self[table].get(id):
            return record
        data = self.database.record(table.name, id)
        return table.codec.validate_json(data) if data else None

    def history(self, table: Table[R], owner: str | None = None, limit: int = 1000) -> list[R]:
        return [table.codec.validate_json(data) for data in self.database.history(table.name, owner, limit)]

    def value(self, key: str, default: Any = None) -> Any:
        found = self[VALUES].get(key)
        return found.value if found else default

    @contextmanager
    def change(self) -> Iterator["Transaction"]:
        """Commit all that the block does, or nothing. Never await inside it."""
        tx = Transaction(self)
        try:
            with self.database.transaction():
                yield tx
                tx.react()
        except BaseException:
            for table, _ in tx.touched:
                self._live.pop(table, None)  # Read again from the disk, which has rolled back.
            raise
        self.commits += 1
        changes = [(table, id, self[table].get(id)) for table, id in tx.touched]
        for listener in self.listeners:
            listener(changes)
        self._committed.set()
        self._committed.clear()
        for effect in tx.effects:
            effect()

    def interrupt(self, error: DadError) -> None:
        """End every `until` with this error."""
        self._interruption = error
        self._committed.set()

    async def until(self, condition: Callable[[], T | None], timeout: float | None = None) -> T:
        """The first true result of `condition`, which is tried now and after each commit."""
        try:
            async with asyncio.timeout(timeout):
                while not (result := condition()):
                    if self._interruption:
                        raise self._interruption
                    await self._committed.wait()
        except TimeoutError:
            raise DadError(f"timed out after {timeout:g} s", "timeout") from None
        return result


class Transaction:
    def __init__(self, state: State) -> None:
        self.state = state
        self.deck = cast("Deck", state)
        self.now = time.time()
        self.touched: dict[tuple[Table[Any], str], None] = {}
        self.effects: list[Callable[[], object]] = []
        self._unseen: deque[tuple[Table[Any], Any, Any]] = deque()

    def __getitem__(self, table: Table[R]) -> dict[str, R]:
        return self.state[table]

    def put(self, table: Table[R], record: R) -> R:
        old = self.state.find(table, record.id)
        if record != old:
            live = table.live(record)
            self._note(table, record.id, old, record)
            self.state.database.put(
                table.name, record.id, table.owner(record), to_json(record), None if live else self.now
            )
            if live:
                self[table][record.id] = record
            else:
                self[table].pop(record.id, None)
        return record

    def update(self, table: Table[R], id: str, /, **fields: Any) -> R:
        """Change some fields of the record as it is now."""
        if (record := self.state.find(table, id)) is None:
            raise DadError(f"{id} is no longer among the deck's {table.name}", "not_found")
        return self.put(table, replace(record, **fields))

    def delete(self, table: Table[R], id: str) -> None:
        if old := self.state.find(table, id):
            self._note(table, id, old, None)
            self.state.database.delete(table.name, id)
            self[table].pop(id, None)

    def _note(self, table: Table[R], id: str, old: R | None, new: R | None) -> None:
        self.touched[table, id] = None
        self._unseen.append((table, old, new))

    def react(self) -> None:
        """Run the reactions to what has changed so far. The commit does this too."""
        while self._unseen:
            table, old, new = self._unseen.popleft()
            for reaction in table.reactions:
                reaction(self, old, new)

    def next_id(self, counter: str) -> str:
        """A short id that this deck has never used."""
        number = self.state.value(f"last-{counter}", 0) + 1
        self.put(VALUES, Value(f"last-{counter}", number))
        return str(number)

    def skip_past(self, counter: str, id: str) -> None:
        """Note an id that was issued before the database was lost."""
        self.put(VALUES, Value(f"last-{counter}", max(self.state.value(f"last-{counter}", 0), int(id))))

    def put_text(self, key: str, body: str) -> None:
        """Store a long text under `NOUN:RECORD-ID`; read it with `database.text`."""
        self.state.database.put_text(key, body, self.now)

    def log(self, kind: str, agent: str = "", text: str = "") -> None:
        self.state.database.log(self.now, kind, agent, text[:500])

    def answer(self, result: T) -> T:
        """Store the answer with the change, so that a retried request is not carried out twice."""
        if request := current_request.get():
            self.state.database.put_answer(request, to_json(result), self.now)
        return result

    def after(self, effect: Callable[[], object]) -> None:
        """Call `effect` once this has committed. A crash may skip it, so start-up must be able to redo it."""
        self.effects.append(effect)
