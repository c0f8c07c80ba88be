"""`dad init` and `dad validate`."""

import click

from dad.cli.common import json_option, print_json, printable

directory_option = click.option(
    "--path", "directory", default=".", metavar="DIR", help="The project. Default: the current directory."
)


@click.command()
@directory_option
def init(directory: str) -> None:
    """Write a starter .dot-agent-deck.toml with two roles."""
    from dad.git.exclude import exclude_handoff_dir
    from dad.local import project

    click.echo(f"Created {project.init(directory)}")
    if exclude_handoff_dir(directory):
        click.echo("Excluded .dot-agent-deck/ in .git/info/exclude")


@click.command()
@directory_option
@json_option
def validate(directory: str, as_json: bool) -> None:
    """Check a project's .dot-agent-deck.toml. Exits 1 on an error; warnings leave it usable."""
    from dad.config.toml import Problem
    from dad.errors import DadError
    from dad.local import project

    try:
        findings = project.validate(directory)
    except Problem as problem:
        raise DadError(f"Failed to parse {problem}") from None
    if as_json:
        print_json([vars(finding) for finding in findings])
    elif not findings:
        click.echo("Config is valid.")
    else:
        for each in findings:
            line = f"[{each.severity}] {each.scope!r}: {each.message} (line {each.line})"
            click.echo(printable(line), err=True)
    if any(finding.severity == "error" for finding in findings):
        raise SystemExit(1)
