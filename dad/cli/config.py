"""`dad config`."""

import json

import click

from dad.cli.common import json_option, print_json


@click.group()
def config() -> None:
    """Show and change the settings in config.toml. A running deck applies changes at once."""


@config.command()
@click.argument("key")
def get(key: str) -> None:
    """Print the value of a setting."""
    from dad.config import settings
    from dad.local.config import listing, spell

    settings.find(key)
    click.echo(next(spell(row["value"]) for row in listing(settings.read()) if row["key"] == key))


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Change one setting. The rest of the file stays as it is."""
    from dad.config import settings
    from dad.local.config import change

    change(key, value)
    if key in settings.overrides():
        click.echo(f"note: {settings.variable(key)} is set here, and wins over the file", err=True)


@config.command()
@click.argument("key")
def unset(key: str) -> None:
    """Return a setting to its default."""
    from dad.local.config import change

    change(key, None)


@config.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Print every setting, its value and what it does."""
    from dad.config import settings
    from dad.local.config import listing

    file = settings.read()
    rows = listing(file)
    for problem in file.unknown_keys(settings.Settings):
        click.echo(f"warning: {problem}", err=True)
    if as_json:
        print_json(rows)
        return
    click.secho(f"# {file.path}", dim=True)
    for row in rows:
        value = "(unset)" if row["value"] is None else json.dumps(row["value"], ensure_ascii=False)
        source = f" Set by {row['source']}." if row["source"] not in ("default", "file") else ""
        click.secho(f"\n# {row['help']}{source}", dim=True)
        click.secho(f"{row['key']} = {value}", bold=row["source"] != "default")


@config.command()
@click.argument("file", metavar="{project|config|schedules}")
def schema(file: str) -> None:
    """Print a file's JSON Schema, for completion and checks in an editor."""
    from dad.local.config import schema

    click.echo(json.dumps(schema(file), indent=2))


@config.command("test-notify")
def test_notify() -> None:
    """Send one notification through notify.command."""
    import asyncio
    import time

    from dad.config import settings
    from dad.core.records import Attention
    from dad.errors import DadError
    from dad.local import notify

    chosen = settings.load().notify
    if not chosen.command:
        raise DadError("notifications are off; turn them on with: dad config set notify.command COMMAND")
    item = Attention(id="test", kind="test", title="dad", text="Notifications work.", since=time.time())
    asyncio.run(notify.send(chosen, item))
    click.echo("Sent.")
