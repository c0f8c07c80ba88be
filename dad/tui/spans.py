"""One line of text as (text, tone) pairs. No markup is ever parsed, so an agent's words stay words."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip

from dad.tui.colours import Colours

Span = tuple[str, str]
Line = tuple[Span, ...]


class Clickable(NamedTuple):
    line: Line
    click: tuple[str, ...] = ()  # A command and its arguments.


UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Keeps line breaks. Whatever would steer the terminal, or reorder the text, shows as a mark."""
    return UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n").expandtabs(4))


def one_line(text: str) -> str:
    return printable(" ".join(text[:1000].split()))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


def width(line: Iterable[Span]) -> int:
    return sum(cell_len(text) for text, _ in line)


def clip(line: Line, room: int) -> Line:
    if width(line) <= room:
        return line
    kept: list[Span] = []
    for text, tone in line:
        if cell_len(text) >= room:
            return (*kept, (set_cell_size(text, room - 1) + "…" if room > 0 else "", tone))
        kept.append((text, tone))
        room -= cell_len(text)
    return line


@lru_cache(2048)
def spread(left: Line, right: Line, room: int, fill: Span = (" ", "")) -> Line:
    """Exactly `room` cells, with `left` giving way to `right`."""
    right = clip(right, room)
    left = clip(left, room - width(right))
    return (*left, (fill[0] * (room - width(left) - width(right)), fill[1]), *right)


@lru_cache(512)
def wrap(text: str, room: int, most: int) -> tuple[str, ...]:
    """At most `most` lines. The last holds all the rest, for `clip` to mark."""
    lines: list[str] = []
    while cell_len(text) > room > 1 and len(lines) < most - 1:
        head = set_cell_size(text, room + 1).rpartition(" ")[0]
        if len(head) < room // 2:
            head = set_cell_size(text, room).rstrip()
        lines.append(head)
        text = text[len(head) :].lstrip()
    return (*lines, text)


@lru_cache(1024)
def strip(line: Line, colours: Colours) -> Strip:
    return Strip([Segment(text, colours.tones[tone]) for text, tone in line if text])


def rich(line: Iterable[Span], colours: Colours) -> Text:
    return Text.assemble(*((text, colours.tones[tone]) for text, tone in line), end="")


def ansi(line: Line, colours: Colours) -> str:
    return "".join(colours.tones[tone].render(text) for text, tone in line)


def tmux(line: Line, colours: Colours) -> str:
    return "".join(f"#[{colours.tmux(tone)}]{text.replace('#', '##')}" for text, tone in line) + "#[default]"
