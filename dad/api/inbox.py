"""What needs a person, and answering it."""

from typing import Annotated

from pydantic import Field

from dad.api.method import AgentName, Method, Text
from dad.core.records import Attention, Message

Request = Annotated[
    str, Field(description="The item's `ref`. If another request is open now, nothing is done.")
]


class ListInbox(Method[list[Attention]]):
    """Everything that needs a person, oldest first."""

    method = "inbox.list"


class Dismiss(Method[None]):
    """Take an item off the list. An open question cannot be dismissed, only answered."""

    method = "inbox.dismiss"
    id: str


class Approve(Method[str]):
    """Allow, once, what an agent is asking permission for. Answers with what that was."""

    method = "inbox.approve"
    agent: AgentName
    request: Request = ""


class Deny(Method[str]):
    """Refuse what an agent is asking permission for. Answers with what that was."""

    method = "inbox.deny"
    agent: AgentName
    request: Request = ""


class Reply(Method[Message]):
    """Close an agent's question or permission request, and give it this prompt in answer."""

    method = "inbox.reply"
    agent: AgentName
    text: Text
    request: Request = ""
