"""Why an agent has its status, what agents have used, and status reports from any other program."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from dad.api.deck import Entry
from dad.api.method import AgentName, Method, PaneMethod
from dad.core.events import Box
from dad.core.records import Agent, Message
from dad.core.usage import Grouping, Total


@dataclass(frozen=True)
class Evidence:
    agent: Agent
    open: list[str]  # Tool calls and questions that have begun and not ended.
    box: Box
    activity: str  # What its screen or status file says now.
    messages: list[Message]
    journal: list[Entry]


class Why(Method[Evidence]):
    """The evidence for an agent's status, and its latest journal entries."""

    method = "agent.why"
    agent: AgentName
    limit: int = Field(20, ge=0, le=5000)


class ReadUsage(Method[list[Total]]):
    """Tokens and cost since a time, largest first, or days in order. Closed agents count too."""

    method = "usage.read"
    since: float = 0
    by: Grouping = "agent"


class SetStatus(PaneMethod[None]):
    """A program with no adapter says what it is doing."""

    method = "agent.report"
    durable = False
    type: Literal["running", "waiting", "finished", "error"]
    text: str = ""


class TakeSeed(PaneMethod[str]):
    """The message that is waiting for this pane, which then counts as delivered. Empty if there is none."""

    method = "agent.seed"
