"""What in an agent or a message needs a person."""

from dad.core.records import OPEN, Agent, Attention, Message

NOUNS = {"prompt": "Your prompt", "task": "A task", "report": "A report", "context": "Its briefing"}


def of_agent(agent: Agent) -> Attention | None:
    if agent.status == "WaitingForInput":
        kind, verb = ("approval", "asks permission") if agent.approvable else ("question", "has a question")
    elif agent.status == "Error":
        kind, verb = "error", "hit an error"
    elif agent.status == "Blocked":
        kind, verb = "limit", "is blocked by a usage limit"
    elif agent.status == "Exited" and agent.exit_code:
        kind, verb = "exited", describe_exit(agent.exit_code)
    else:
        return None
    text = f"{agent.tool}: {agent.detail}" if agent.tool and kind == "approval" else agent.detail
    return Attention(
        id=f"agent-{agent.id}", kind=kind, title=f"{agent.name} {verb}", text=text, agent=agent.id, run=agent.run,
        ref=agent.request, since=agent.since,
    )  # fmt: skip


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def of_message(message: Message, agent: Agent | None) -> Attention | None:
    if message.state == "failed":
        kind, verb = "undelivered", "was not delivered"
    elif message.state in OPEN and message.overdue:
        kind, verb = "held", "is waiting"
    else:
        return None
    what = f"{NOUNS.get(message.kind, 'A message')} for {agent.name if agent else 'agent ' + message.to}"
    return Attention(
        id=f"message-{message.id}", kind=kind, title=f"{what} {verb}: {message.reason or 'no receipt yet'}",
        text=message.text, agent=agent.id if agent else "", run=agent.run if agent else "", ref=message.id,
        since=message.accepted_at,
    )  # fmt: skip
