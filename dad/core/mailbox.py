"""When a message may be typed, and how one that has been sent is settled.

Typing takes two steps. The line is pasted into an empty box, and Enter follows only when the box shows that
line and nothing else. So Enter never reaches a dialog or a person's words, and a line whose Enter was never
pressed is known not to have arrived.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from dad.core.events import Box
from dad.core.records import BETWEEN_TURNS, BUSY, WAITING, Agent, Message

LONGEST_LINE = 800  # Agents wrap a longer paste in tags that tell the model to distrust it.
SECONDS_BETWEEN_ENTERS = 2
RECEIPT_SECONDS = 30  # When retries are turned off.
RECOGNISABLE = 40  # A box too small for a line shows its end; this much of it is proof enough.
COMMAND = re.compile(r"/[\w:-]+(\s|$)|(exit|quit|:w?q!?)$")

CLOSED = "its agent has been closed"
EXITED = "the agent has exited"
SHELL = "no agent is running in the pane"
STARTING = "the agent is starting"
WORKING = "the agent is in the middle of a turn"
DIALOG = "the agent is waiting for your answer"
DRAFT = "you have unsent text in the input box"
NO_BOX = "the input box is not on screen"
MIXED = "your own text is in the input box with it"


@dataclass(frozen=True)
class Habits:
    """What the mailbox needs to know of the program in a pane, and of the settings."""

    receipts: bool
    injects: bool = False
    enter_gap: float = 0
    retries: Sequence[float] = ()
    buffer: float = 0
    untouched: bool = False  # No key has been pressed in the pane since this message was pasted.


@dataclass(frozen=True)
class Move:
    """`hold` looks again soon, `watch` now and then, and `sleep` only once the agent's status has changed."""

    action: Literal[
        "hold", "watch", "sleep", "restart", "paste", "enter", "inject", "verify", "again", "fail"
    ]
    reason: str = ""


def is_command(message: Message) -> bool:
    """A person's slash command. It gets no receipt, so it is sent once and never again."""
    return message.kind == "prompt" and bool(COMMAND.match(message.text))


def can_be_typed(line: str, by_person: bool) -> bool:
    """Whether an agent would take the line as plain words: no shell mode, completion menu or continuation."""
    if len(line) > LONGEST_LINE:
        return False
    command = by_person and COMMAND.match(line)
    special = re.search(r"^[!#&/]|\\$|(^|\s)(@\S*|:\w+)$", line) and not command
    mention = not by_person and re.search(r"(?<!\w)@\S", line)  # It would attach that file, unasked.
    return not special and not mention and not re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", line)


def _squeezed(text: str) -> str:
    """What survives wrapping and drawing: agents and tmux disagree about emoji, accents and invisible marks."""
    kept = "".join(c for c in unicodedata.normalize("NFKD", text) if c.isalnum() or "!" <= c <= "~")
    return kept or "".join(text.split())


def is_receipt(message: Message, prompt: str) -> bool:
    return message.attempts > 0 and _squeezed(message.text) in _squeezed(prompt)


def _shows(box: Box, message: Message, habits: Habits) -> bool:
    shown, line = _squeezed(box.text), _squeezed(message.text)
    if (message.step == "pasted" or habits.untouched) and box.holds(message.text):
        return True  # Perhaps as a folded label, which otherwise could be a person's own paste.
    return shown == line or (len(shown) >= RECOGNISABLE and line.endswith(shown))


def is_leftover(box: Box, recent: Iterable[Message]) -> bool:
    """Whether the box holds only a line of dad's that is done with: cancelled, or put back by an interrupt."""
    return any(
        _squeezed(box.text) == _squeezed(each.text)
        for each in recent
        if each.attempts
        and (each.state == "cancelled" or (each.state == "confirmed" and each.kind != "prompt"))
    )


def next_move(message: Message, agent: Agent, box: Box, habits: Habits, now: float) -> Move:
    """What to do for the message at the head of an agent's queue."""
    if message.state in WAITING:
        return _send(message, agent, box, habits, now)
    return _settle(message, agent, box, habits, now)


def _obstacle(agent: Agent, box: Box) -> Move | None:
    if agent.status == "WaitingForInput" or box.state == "dialog":
        return Move("hold", DIALOG)
    if agent.status == "Starting":
        return Move("hold", STARTING)
    if agent.status in BUSY:
        return Move("sleep", WORKING)
    if box.state != "ready":
        return Move("hold", WORKING if box.state == "busy" else box.text or NO_BOX)
    return None


def _send(message: Message, agent: Agent, box: Box, habits: Habits, now: float) -> Move:
    lifeless = agent.status == "Exited" or (agent.status == "NoAgent" and habits.receipts)
    if message.fresh and (lifeless or agent.status == "Starting" or box.state == "absent"):
        return Move("restart")
    if lifeless:
        return Move("sleep", EXITED if agent.status == "Exited" else SHELL)
    obstacle = _obstacle(agent, box) or (Move("hold", DRAFT) if box.text else None)
    if message.fresh:
        if message.interrupts:
            obstacle = Move("hold", DRAFT) if box.text and box.state != "dialog" else None
        return obstacle or Move("restart")
    if obstacle:
        around = habits.injects and obstacle.reason in (WORKING, DRAFT) and not is_command(message)
        return Move("inject") if around else obstacle
    return Move("hold", STARTING) if not agent.turns and now < agent.since + habits.buffer else Move("paste")


def is_orphaned(message: Message, agent: Agent) -> bool:
    """Whether the process that it was sent to has gone."""
    gone = agent.status == "Exited" or (agent.status == "NoAgent" and bool(agent.active_at))
    return gone or message.launch != agent.launch


def _settle(message: Message, agent: Agent, box: Box, habits: Habits, now: float) -> Move:
    if is_orphaned(message, agent):
        # It may have taken the prompt in its last moment, with no time to say so.
        return Move("again" if message.step == "pasted" else "verify")
    if obstacle := _obstacle(agent, box):
        return obstacle
    if _shows(box, message, habits):
        pause = habits.enter_gap if message.step == "pasted" else SECONDS_BETWEEN_ENTERS
        return Move("enter") if now >= message.sent_at + pause else Move("hold")
    if box.text:
        return Move("hold", MIXED if message.step == "pasted" else DRAFT)
    waits = habits.retries[message.attempts - 1 :] or [*habits.retries[-1:], RECEIPT_SECONDS][:1]
    if now < max(message.sent_at, agent.since) + waits[0]:
        return Move("hold")
    return Move("verify") if message.step != "pasted" else retry(message, habits)


def retry(message: Message, habits: Habits) -> Move:
    """For a message that is known not to have arrived."""
    if message.attempts > len(habits.retries) or message.step == "injected":
        return Move("fail", f"the agent did not take it (tries: {message.attempts})")
    return Move("again")


def sent(
    message: Message, agent: Agent, step: Literal["offered", "pasted", "injected"], now: float
) -> Message:
    return replace(
        message,
        state="sent",
        step=step,
        reason="",
        transcript="",
        launch=agent.launch,
        attempts=message.attempts + 1,
        sent_at=now,
    )


def requeued(message: Message) -> Message:
    if is_command(message) and message.step == "entered":
        return replace(message, state="unconfirmed")
    return replace(message, state="queued", step="")


def confirmed(message: Message, agent: Agent, now: float) -> Message:
    over = agent.status in BETWEEN_TURNS
    return replace(message, state="confirmed", reason="", confirmed_at=now, answered_at=now if over else 0)


def overdue_at(message: Message, agent: Agent | None, cap: float) -> float:
    """When a wait needs a person. Waiting for an agent that is visibly at work does not."""
    if agent is None:
        return message.accepted_at
    return (max(message.accepted_at, agent.active_at) if agent.status in BUSY else message.accepted_at) + cap
