"""`dad init` and `dad validate`."""

import json

import click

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
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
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
        click.echo(json.dumps([vars(finding) for finding in findings], indent=2))
    elif not findings:
        click.echo("Config is valid.")
    else:
        for each in findings:
            click.echo(f"[{each.severity}] {each.scope!r}: {each.message} (line {each.line})", err=True)
    if any(finding.severity == "error" for finding in findings):
        raise SystemExit(1)
