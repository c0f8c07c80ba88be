"""`docs/commands.md`, from the commands' own help."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from dad.cli.main import COMMANDS, dad
from dad.local.manual import FOLDER as DOCS

OPENING = """\
# Commands

`dad` alone opens the deck. `dad COMMAND --help` prints what this page says, and `just docs` makes the page from it.

`AGENT` is an id, a unique name, a unique role name, or `RUN/ROLE`. [Scripting](scripting.md) has the exit codes,
and [JSON output](json.md) has what `--json` prints.
"""


def prose(text: str) -> str:
    """Help is plain text, in which Markdown would swallow these."""
    parts = text.replace("\b\n", "").split("`")
    return "`".join(part if i % 2 else re.sub(r"([<*$])", r"\\\1", part) for i, part in enumerate(parts))


def section(context: click.Context) -> Iterator[str]:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    flags = (param for param in command.params if isinstance(param, click.Option))
    options = [record for flag in flags if (record := flag.get_help_record(context))]
    yield f"### {context.command_path}"
    yield f"```text\n{usage if options else usage.replace(' [OPTIONS]', '')}\n```"
    yield prose(inspect.cleandoc(command.help or ""))
    if options:
        cells = ((f"`{names}`", prose(meaning).replace("  [", " [")) for names, meaning in options)
        rows = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in cells)
        yield "\n".join(["| Option | Meaning |", "|---|---|", *(f"| {row} |" for row in rows)])
    for name, each in command.commands.items() if isinstance(command, click.Group) else ():
        if not each.hidden:
            yield from section(click.Context(each, context, name))


def pages() -> Iterator[tuple[Path, str]]:
    root = click.Context(dad, info_name="dad")
    index, sections = ["| For | Commands |", "|---|---|"], []
    for heading in COMMANDS:
        commands = dad.under(root, heading)
        index.append(f"| {heading} | {', '.join(f'[{name}](#dad-{name})' for name in commands)} |")
        sections.append(f"## {heading}")
        for name, command in commands.items():
            sections += section(click.Context(command, root, name))
    yield (
        DOCS / "commands.md",
        "\n\n".join([OPENING.rstrip(), "\n".join(index), *filter(None, sections)]) + "\n",
    )
