"""Keeping text as text on its way through tmux."""

import re

_SPECIAL = re.compile(r"[^A-Za-z0-9_./:=@+, \x80-\U0010ffff-]")


def quote(argument: str) -> str:
    """One argument of a command on the control channel, or inside a nested command."""
    return '"' + _SPECIAL.sub(lambda found: f"\\{ord(found[0]):03o}", argument.replace("\0", "")) + '"'


def command_line(*commands: list[str]) -> str:
    return " ; ".join(" ".join(map(quote, command)) for command in commands)


def literal(text: str) -> str:
    """Text for an argument that tmux expands as a format, where `#(...)` would run."""
    return re.sub(r"#+(?![#\[])", lambda found: found[0] * 2, text)
