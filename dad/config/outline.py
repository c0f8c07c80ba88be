"""On which line of a TOML file each table and key is. tomlkit keeps no positions."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

Where = tuple[str | int, ...]  # Keys and array indexes, from the top of the file.

STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
TOKEN = re.compile(rf"{STRING}|#[^\n]*|[\[\]{{}}\n]", re.DOTALL)
KEY = re.compile(rf"(\[*)((?:{STRING}|[^\]=])*)")


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each header or assignment, however many lines it takes, with its first line."""
    start = depth = 0
    line = 1
    for token in TOKEN.finditer(text + "\n"):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "\n" and (depth <= 0 or token.end() > len(text)):
            statement = text[start : token.start()]
            if statement.strip() and not statement.lstrip().startswith("#"):
                yield line, statement.strip()
            start, line = token.end(), line + statement.count("\n") + 1


def _places(text: str) -> Iterator[tuple[int, Where]]:
    import tomlkit

    entries: Counter[Where] = Counter()
    table: Where = ()
    for line, statement in _statements(text):
        brackets, name = KEY.findall(statement)[0]
        where = () if brackets else table
        nested: Any = tomlkit.parse(f"{name} = 0").unwrap()
        while nested:
            [(key, nested)] = nested.items()
            where += (key,)
            if brackets == "[[" and not nested:
                entries[where] += 1
            if entries[where]:
                where += (entries[where] - 1,)
        table = where if brackets else table
        yield line, where


def lines(text: str) -> dict[Where, int]:
    found: dict[Where, int] = {}
    for line, where in _places(text):
        for depth in range(len(where)):
            found.setdefault(where[: depth + 1], line)
    return found


def syntax_error(text: str, failure: Exception) -> tuple[int, str]:
    """The line where the fault starts, which is often well before the parser gives up, and what to do."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    for line, statement in _statements(text):
        try:
            tomlkit.parse(statement + "\n")
        except TOMLKitError as fault:
            return line, f"not valid TOML ({_cause(fault)}); check its quotes, brackets and ="
    seen: set[Where] = set()
    for line, where in _places(text):
        if where in seen:
            return line, f"'{where[-1]}' is defined twice; remove one"
        seen.add(where)
    return getattr(failure, "line", 1), f"not valid TOML ({_cause(failure)})"


def _cause(failure: Exception) -> str:
    cause = re.sub(r" at line \d+ col \d+$", "", str(failure))
    return "a quote is still open at the end of the line" if "\\u000a" in cause else cause
