"""What several commands share: options, reading a text, calling the daemon and printing."""

import json
import os
import stat
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from dad import paths
from dad.errors import DadError
from dad.local import startup

LONGEST_TEXT = 1 << 20


def _remember_host(context: click.Context, _: click.Parameter, host: str | None) -> None:
    if host:
        context.meta["host"] = host


on_option: Callable[[Any], Any] = click.option(
    "--on", metavar="HOST", expose_value=False, callback=_remember_host, help="Act on a registered remote."
)
json_option: Callable[[Any], Any] = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def host() -> str:
    return str(click.get_current_context().meta.get("host", ""))


def call(method: str, /, **params: Any) -> Any:
    """Call the daemon, which is started if need be, or through it the host that --on names."""
    return startup.call(method, **({"host": host()} if host() else {}) | params)


def look(method: str, nothing: Any, /, **params: Any) -> Any:
    """A question that needs no daemon if there has never been one."""
    return (
        call(method, **params)
        if host() or "host" in params or os.path.exists(paths.state("deck.db"))
        else nothing
    )


def directory(given: str | None) -> str:
    """A path on another host is that host's to resolve."""
    try:
        return (given or "~") if host() else os.path.abspath(os.path.expanduser(given or "."))
    except FileNotFoundError:
        raise DadError("the current directory has been removed") from None


def read_text(text: str | None, file: str | None, options: str) -> str:
    """A text given as an argument, in a file, or on stdin as `-`."""
    if (text is None) == (file is None):
        raise click.UsageError(f"give exactly one of {options}")
    if file is None:
        return text or ""
    try:
        if file != "-" and not stat.S_ISREG(os.stat(file).st_mode):
            raise DadError(f"{file} is not a regular file; to read a pipe, give -")
        with open(sys.stdin.fileno() if file == "-" else file, "rb") as source:
            data = source.read(LONGEST_TEXT + 1)
        if len(data) > LONGEST_TEXT:
            raise DadError(f"{file} is over the limit of 1 MiB; send its path instead of its content")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise DadError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise DadError(f"{file} is not UTF-8 text (at byte {error.start})") from None


def print_json(value: object) -> None:
    click.echo(json.dumps(value, separators=(",", ":")))


def printable(text: str) -> str:
    """Others' text must not drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in text)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [[printable(" ".join(str(cell).split())) or "-" for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))
