"""Starting, prompting, reading and closing agents."""

from typing import Any

from dad.api.method import AgentName, Environment, Method, PaneMethod, Text
from dad.core.records import Agent, Message, Status


class NewAgent(Method[Agent]):
    """Start one agent on the Dashboard tab. With no command and no kind, start a shell."""

    method = "agent.new"
    dir: str
    name: str = ""
    command: str = ""
    kind: str = ""
    prompt: Text | None = None
    env: Environment = None


class AdoptPane(Method[dict[str, str]]):
    """Give a card to a pane made with plain tmux. Answers with the environment for its shell."""

    method = "agent.adopt"
    tmux_pane: str


class ListAgents(Method[list[Agent]]):
    """Every agent, in card order."""

    method = "agent.list"


class GetAgent(Method[Agent]):
    """One agent."""

    method = "agent.get"
    agent: AgentName


class RenameAgent(Method[Agent]):
    """Rename an agent's card and window."""

    method = "agent.rename"
    agent: AgentName
    name: str


class RestartAgent(Method[Agent]):
    """Run an agent's command again. One that has not exited needs `force`."""

    method = "agent.restart"
    agent: AgentName
    resume: bool = False
    force: bool = False


class Close(Method[list[str]]):
    """Stop and remove an agent, or a run with all of its agents. Answers with their ids."""

    method = "close"
    target: str


class Read(Method[str]):
    """The text in an agent's pane, or its last reply."""

    method = "agent.read"
    agent: AgentName
    lines: int | None = None
    last_message: bool = False


class Wait(Method[list[Agent]]):
    """Block until the agents have a status; Idle also means an empty mailbox. Fails with code `timeout`."""

    method = "agent.wait"
    blocks = True
    agents: list[AgentName]
    until: Status = "Idle"
    any: bool = False
    timeout: float | None = None


class Send(Method[Message]):
    """Store a person's prompt for an agent."""

    method = "message.send"
    agent: AgentName
    text: Text


class AwaitMessage(Method[Message]):
    """Block until the turn that a message starts has ended. Fails if it cannot, or with code `timeout`."""

    method = "message.wait"
    blocks = True
    id: str
    timeout: float | None = None


class CancelMessage(Method[Message]):
    """Withdraw a message that the agent has not taken."""

    method = "message.cancel"
    id: str


class Report(PaneMethod[str]):
    """One hook payload, as the agent wrote it. Answers with what the hook should print."""

    method = "event"
    durable = False
    kind: str
    stamp: int  # Nanoseconds since the epoch; a repeat of an event has the same one.
    backup: bool = False  # From a hook in the user's own settings, which dad's usually duplicates.
    payload: dict[str, Any]
