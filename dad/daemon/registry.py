"""How a feature joins the daemon. Every module under `dad.daemon` is imported at start-up and registers itself."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from dad.api.deck import Mode, StartMode
from dad.api.method import Method
from dad.core.events import Event
from dad.core.records import Agent
from dad.daemon.state import R, Table, Transaction

if TYPE_CHECKING:
    from dad.daemon.deck import Deck

F = TypeVar("F")
M = TypeVar("M", bound=Method[Any])
A = TypeVar("A")
Handler = Callable[["Deck", M], Awaitable[A]]


class Hooks(list[F]):
    """A list of functions that is its own decorator."""

    def __call__(self, function: F) -> F:
        self.append(function)
        return function


# Before clients are served, in no set order; so it must be quick. Use `deck.spawn` for anything slow.
on_start: Hooks[Callable[["Deck"], None]] = Hooks()
# The settings have changed.
on_settings: Hooks[Callable[["Deck"], None]] = Hooks()
# An agent's own event, after its status has moved. Return text for the hook to print if `event.hears_reply`.
on_event: Hooks[Callable[[Transaction, Agent, Event], str | None]] = Hooks()
# An agent is about to start again after a reboot; `agent.resume` says whether it keeps its conversation.
on_restore: Hooks[Callable[[Transaction, Agent], None]] = Hooks()
# A person has restarted an agent.
on_restart: Hooks[Callable[[Transaction, Agent], None]] = Hooks()
# The clock moved by this many seconds in which no agent ran: a sleep, a reboot or a change of time.
on_time_jump: Hooks[Callable[[Transaction, float], None]] = Hooks()
# True keeps a daemon with no agents and no clients from shutting down.
keeps_alive: Hooks[Callable[["Deck"], bool]] = Hooks()
# Sees each attach-socket request first, as (method, params). Returns an awaitable to answer it elsewhere.
forwards: Hooks[Callable[["Deck", str, dict[str, Any]], Awaitable[Any] | None]] = Hooks()

METHODS: dict[str, tuple[type[Method[Any]], Handler[Any, Any]]] = {}


def serves(method: type[M]) -> Callable[[Handler[M, A]], Handler[M, A]]:
    def register(handler: Handler[M, A]) -> Handler[M, A]:
        METHODS[method.method] = method, handler
        return handler

    return register


@dataclass(frozen=True)
class Deadline(Generic[R]):
    """`fire` runs, in a transaction, at the time that `due` gives a live record; it must move that time on.

    `due` is asked again when the record or the settings change, and on `deck.timers.review(table, id)`.
    """

    table: Table[R]
    due: Callable[["Deck", R], float | None]
    fire: Callable[[Transaction, R], object]


@dataclass(frozen=True)
class Modes:
    """Choices in the New Agent form whose ids are `name` or `name:SOMETHING`."""

    name: str
    order: int
    offer: Callable[["Deck", str], Awaitable[list[Mode]]]
    start: Callable[["Deck", StartMode], Awaitable[Agent]]


deadlines: Hooks[Deadline[Any]] = Hooks()
modes: Hooks[Modes] = Hooks()
