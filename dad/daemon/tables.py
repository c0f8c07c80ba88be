"""The tables that most features read."""

from dad.core.records import OPEN, Agent, Attention, Message
from dad.core.runs import ANSWERABLE, Run, Task
from dad.daemon.state import Table


def _in_play(message: Message) -> bool:
    return message.state in OPEN or (message.state == "confirmed" and not message.answered_at)


AGENTS = Table("agents", Agent)
RUNS = Table("runs", Run)
MESSAGES = Table("messages", Message, live=_in_play, owner=lambda message: message.to)
ATTENTION = Table("attention", Attention)
TASKS = Table("tasks", Task, live=lambda task: task.state in ANSWERABLE, owner=lambda task: task.run)
