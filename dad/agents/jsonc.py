"""Edits to JSON with comments that leave every other byte as it was."""

import json
import re
from dataclasses import dataclass
from typing import Any

Where = tuple[str | int, ...]

STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\n]*|/\*.*?\*/)', re.S)
BETWEEN = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class Entry:
    start: int  # Of its key, if it has one.
    value: int
    end: int


def _code(text: str) -> str:
    """The text with its comments blanked, so that positions stay the same."""
    return STRING_OR_COMMENT.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m[1] else m[0], text)


def loads(text: str) -> Any:
    return json.loads(_code(text))


def _skip(code: str, position: int) -> int:
    gap = BETWEEN.match(code, position)
    return gap.end() if gap else position


def _entries(code: str, where: Where) -> tuple[int, dict[str | int, Entry], int]:
    """The opening bracket, the entries and the closing bracket of an object or array."""
    opening = _entries(code, where[:-1])[1][where[-1]].value if where else _skip(code, 0)
    entries: dict[str | int, Entry] = {}
    read = json.JSONDecoder().raw_decode
    position = _skip(code, opening + 1)
    while code[position] not in "]}":
        key, value = read(code, position) if code[opening] == "{" else (len(entries), position)
        value = _skip(code, value)
        entries[key] = Entry(position, value, read(code, value)[1])
        position = _skip(code, entries[key].end)
    return opening, entries, position


def add(text: str, where: Where, value: Any, key: str | None = None) -> str:
    """Append to an array, or with a key to an object."""
    code = _code(text)
    opening, entries, closing = _entries(code, where)
    first_indent = re.search(r"\n([ \t]+)\S", code)
    unit = first_indent[1] if first_indent else "  "
    entry = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=unit)
    entry = f"\n{entry}".replace("\n", "\n" + unit * (len(where) + 1))
    after = max((other.end for other in entries.values()), default=opening + 1)
    tail = text[after:closing].rstrip()  # A comment beside the last entry stays beside it.
    rest = text[after + len(tail) :]
    if not entries and "\n" not in text[after:closing]:
        rest = "\n" + unit * len(where) + rest
    return text[:after] + "," * bool(entries) + tail + entry + rest


def remove(text: str, where: Where) -> str:
    code = _code(text)
    opening, entries, closing = _entries(code, where[:-1])
    entry = entries[where[-1]]
    start, end = len(text[: entry.start].rstrip()), entry.end
    if len(entries) == 1 and start == opening + 1 and not text[end:closing].strip():
        return text[:start] + text[closing:]
    if code[start - 1] != text[start - 1] and not re.match(r",?[ \t]*\n", text[end:]):
        start = entry.start  # The line break before it ends a comment.
    if (comma := code.find(",", end, _skip(code, end))) >= 0:
        return text[:start] + text[end:comma] + text[comma + 1 :]
    if (comma := code.rfind(",", opening, start)) >= 0:
        return text[:comma] + text[comma + 1 : start] + text[end:]
    return text[:start] + text[end:]
