"""The daemon itself, and what clients share through it."""

from dataclasses import dataclass
from typing import Any

from dad.api.method import Environment, Method
from dad.core.records import Agent


@dataclass(frozen=True)
class DeckStatus:
    daemon_pid: int
    agents: list[Agent]


@dataclass(frozen=True)
class Entry:
    """One line of the journal."""

    seq: int
    at: float
    kind: str
    agent: str
    text: str


@dataclass(frozen=True)
class Mode:
    """A choice in the New Agent form."""

    id: str
    label: str
    takes_command: bool = True
    warning: str = ""


class Ping(Method[dict[str, int | str]]):
    """The daemon's process id, protocol and version."""

    method = "daemon.ping"


class GetStatus(Method[DeckStatus]):
    """The daemon's process id and its agents."""

    method = "daemon.status"


class Stop(Method[None]):
    """Stop the daemon. While agents run this needs `force`, and stops them too; the next start restores them."""

    method = "daemon.stop"
    durable = False
    force: bool = False


class Restart(Method[None]):
    """Hand over to a new daemon of the caller's build. No agent stops."""

    method = "daemon.restart"
    command: list[str]
    env: dict[str, str]


class Subscribe(Method[dict[str, list[Any]]]):
    """Every live record by table. Then one line a commit follows: {"changes": [[TABLE, ID, RECORD or null]]}."""

    method = "subscribe"
    tables: list[str] | None = None


class ReadJournal(Method[list[Entry]]):
    """The entries after a sequence number, or else the newest. With `wait`, block until there is one."""

    method = "journal.read"
    blocks = True
    after: int | None = None
    agent: str = ""
    limit: int = 100
    wait: bool = False


class ReadText(Method[str]):
    """A stored text, such as `task:ID`, `report:ID`, `message:ID` or `reply:AGENT`."""

    method = "text.read"
    key: str


class ReadTexts(Method[list[str | None]]):
    """Several stored texts at once, or the start of each."""

    method = "text.read-many"
    keys: list[str]
    longest: int | None = None


class Remember(Method[None]):
    """Keep a small value for clients, such as the selection. It shows in the table `values`."""

    method = "value.set"
    durable = False
    key: str
    value: Any


class SetStageSize(Method[None]):
    """Say how large a shown pane is, so that new panes start at that size."""

    method = "stage.size"
    durable = False
    columns: int
    rows: int


class ListModes(Method[list[Mode]]):
    """What the New Agent form offers in a directory."""

    method = "mode.list"
    dir: str


class StartMode(Method[Agent]):
    """Submit the New Agent form. Answers with the agent to show."""

    method = "mode.start"
    mode: str
    dir: str
    name: str = ""
    command: str = ""
    prompt: str = ""
    env: Environment = None
