"""The words that dad says to agents. They are its interface to the model, so change them with care."""

import re

from dad.core.mailbox import LONGEST_LINE
from dad.core.status import shorten

# Users' own prompts match on this, so it never changes.
FROM_DAEMON = "dot-agent-deck daemon report"
ROOM = LONGEST_LINE - len(" [delivery d-00000000]")


def fence(label: str, text: str, width: int = 4000) -> str:
    """Another party's text on one line, marked as data. It cannot close its fence, or open another."""
    inside = re.sub(r"(?i)(UNTRUSTED)-|\[(delivery) ", r"\1\2_", shorten(text, width))
    inside = re.sub(r"(?<!\w)@", "＠", inside)  # An agent attaches the file that follows an @.
    return f"[UNTRUSTED-{label}: {inside} :END-UNTRUSTED-{label}]"


def with_excerpt(line: str, label: str, text: str, tail: bool = False) -> str:
    """The line, and as much of the text as can still be typed with it."""
    room = ROOM - len(line) - len(fence(label, "")) - 1
    if room < 20 or not text.strip():
        return line
    words = " ".join(text.split()) if tail else text
    return f"{line} {fence(label, words[-room:] if tail else words, room)}"


def pointer(file: str, by_person: bool) -> str:
    if by_person:
        return f"My message is in {file}. Read it and respond as if I had typed it here."
    return f"Read {file} for your next message."


def held_notice(recipient: str, reason: str) -> str:
    return (
        f"A message that you sent is still waiting ({FROM_DAEMON}). Recipient: {fence('ROLE-LABEL', recipient, 60)}. "
        f"Reason: {reason.replace('you have', 'the user has').replace('your', 'the user’s')}. It is stored and goes "
        "in as soon as it can, and the user has been told. Do not send it again."
    )
