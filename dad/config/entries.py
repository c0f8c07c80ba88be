"""Changes to a TOML document that leave each comment beside what it describes.

tomlkit counts the comments above a header as the end of the table before it. Left to itself, it would put
a new key below them, and delete them with that table.
"""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Comment, Null, Table, Whitespace


def put(table: Any, key: str, value: Any) -> None:
    """Set a key, or with None remove it."""
    if value is None:
        table.pop(key, None)
    elif table.get(key) != value:
        if isinstance(table, tomlkit.TOMLDocument) and key not in table:
            _bind_heading(table)
        tail = _cut_tail(table) if isinstance(table, Table) else ""
        table[key] = _item(value)
        if tail:
            _last_container(table).body.append((None, Whitespace(tail)))


def append(document: tomlkit.TOMLDocument, key: str, values: Mapping[str, Any]) -> None:
    """Add a `[[key]]` entry."""
    if not document.get(key):
        document.pop(key, None)
        document[key] = tomlkit.aot()
    entries: Any = document[key]
    if isinstance(entries, AoT):
        entries.append({name: _item(value) for name, value in values.items()})
        entries[-1].trivia.indent = "\n" if len(entries) > 1 else ""
    else:
        entries.append(values)


def remove(document: tomlkit.TOMLDocument, key: str, index: int) -> None:
    """Remove a `[[key]]` entry. The comments around it stay."""
    entries: Any = document[key]
    tail = _cut_tail(entries[index]) if isinstance(entries, AoT) else ""
    del entries[index]
    if not tail.strip():
        return
    if index:
        _last_container(entries[index - 1]).body.append((None, Whitespace(tail)))
    elif entries:
        entries[0].trivia.indent = tail + entries[0].trivia.indent
    else:
        place = [item for _, item in document.body].index(entries)
        del document[key]
        document.body[place] = None, Whitespace(tail)


def _item(value: Any) -> Any:
    if isinstance(value, str) and "\n" in value.strip() and not value.startswith("\n") and "\r" not in value:
        return tomlkit.string(value, multiline=True)
    return value


def _bind_heading(document: tomlkit.TOMLDocument) -> None:
    """Tie the comment lines just above the first table to it, so that no top-level key comes between."""
    body = document.body
    place = next((n for n, (_, item) in enumerate(body) if isinstance(item, Table)), 0)
    for above in reversed(range(place)):
        table, comment = body[place][1], body[above][1]
        if not isinstance(comment, Comment) or comment.as_string().startswith("#:schema"):
            return
        if isinstance(table, Table) and not table.is_super_table():
            table.trivia.indent = comment.as_string() + table.trivia.indent
            body[above] = None, Null()


def _last_container(table: Table) -> Container:
    last = next((item for key, item in reversed(table.value.body) if key and not key.is_dotted()), None)
    last = last.body[-1] if isinstance(last, AoT) else last
    return _last_container(last) if isinstance(last, Table) else table.value


def _cut_tail(table: Table) -> str:
    body, tail = _last_container(table).body, ""
    while body and body[-1][0] is None:
        tail = body.pop()[1].as_string() + tail
    return tail
