"""Other machines: `dad remote`, `dad connect` and `dad cp`."""

import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import click

from dad.cli.common import call, json_option, on_option, print_json, print_table, printable
from dad.errors import DadError

if TYPE_CHECKING:
    from asyncssh import SSHClientConnection

    from dad.config.remotes import Remote

T = TypeVar("T")
PIECE = 192 << 10  # Small, so that a copy holds up no keystroke on the same connection.
NO_REMOTES = "No remotes configured. Add one with `dad remote add NAME [USER@]HOST`."
no_install = click.option(
    "--no-install", is_flag=True, help="Use the copy of this version that the host has."
)


def say(text: str) -> None:
    click.echo(text, err=True)


def ask(question: str, secret: bool) -> str:
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would wait for Enter.
    try:
        question, suffix = printable(question), ": " if secret else " "
        return str(click.prompt(question, "", secret, show_default=False, prompt_suffix=suffix, err=True))
    finally:
        signal.signal(signal.SIGINT, before)


def on_host(host: "Remote", work: "Callable[[SSHClientConnection], Awaitable[T]]") -> T:
    import asyncio

    from dad.remote.login import Login

    async def visit() -> T:
        say(f"Connecting to {host.target}")
        async with Login(host, ask if os.isatty(0) else None).open() as connection:
            return await work(connection)

    return asyncio.run(visit())


@click.group()
def remote() -> None:
    """Register and look after other machines that run agents."""


@remote.command()
@click.argument("name")
@click.argument("target")
@click.option("--port", type=click.IntRange(1, 65535), help="The ssh port. Default: what ssh would use.")
@click.option("--key", type=click.Path(exists=True, dir_okay=False), help="An identity file, as for ssh -i.")
@click.option("--jump", metavar="HOST", help="A jump host, as for ssh -J.")
@click.option("--type", "kind", default="ssh", hidden=True)
@no_install
def add(
    name: str, target: str, port: int | None, key: str | None, jump: str | None, kind: str, no_install: bool
) -> None:
    """Install this build of dad on TARGET ([user@]host), and register it as NAME."""
    from dad.config import remotes
    from dad.remote import install

    if kind != "ssh":
        raise DadError(f"Remote type '{kind}' is not yet implemented")
    key = key and os.path.abspath(key)
    draft = remotes.draft(name=name, host=target, port=port, key=key, jump_host=jump, added_at=remotes.now())
    added = on_host(draft, lambda connection: install.provide(connection, draft, say, no_install))
    remotes.add(added)
    click.echo(
        f"Added remote '{name}' (ssh: {added.target}, version {added.version}). "
        f"Run `dad connect {name}` to attach."
    )


@remote.command()
@click.argument("name")
@no_install
def upgrade(name: str, no_install: bool) -> None:
    """Install this build of dad on a remote. Its agents keep running."""
    from dad.config import remotes
    from dad.remote import install

    old = remotes.get(name)
    new = on_host(old, lambda connection: install.upgrade(connection, old, say, no_install))
    click.echo(f"Upgraded remote '{name}' to version {new.version}.")


@remote.command("list")
@json_option
def list_remotes(as_json: bool) -> None:
    """List the remotes. No host is contacted."""
    from dad.config import remotes

    known = remotes.load().values()
    for warning in remotes.warnings():
        say(f"warning: {warning}")
    if as_json:
        print_json([host.model_dump(mode="json") for host in known])
    elif known:
        rows = [(host.name, host.type, host.target, host.version, _ago(host.added_at)) for host in known]
        print_table(("NAME", "TYPE", "HOST", "VERSION", "ADDED_AT"), rows)
    else:
        click.echo(NO_REMOTES)


def _ago(stamp: object) -> str:
    from datetime import datetime

    from dad.core.watchdog import duration

    try:
        return f"{duration(time.time() - datetime.fromisoformat(str(stamp)).timestamp())} ago"
    except ValueError:
        return str(stamp)


@remote.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a remote. Nothing on the host changes."""
    from dad.config import remotes

    remotes.remove(name)
    click.echo(f"Removed remote '{name}'. Its agents and files are as they were.")


@remote.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Give a remote another name."""
    from dad.config import remotes

    remotes.update(name, name=new_name)
    click.echo(f"Renamed remote '{name}' to '{new_name}'.")


@remote.command()
@click.argument("name")
@json_option
def doctor(name: str, as_json: bool) -> None:
    """Check ssh, the install and any reverse tunnel. Exit 1 on a FAIL, or else 2 on an UNKNOWN."""
    import asyncio

    from dad.config import remotes
    from dad.remote.doctor import EXIT_STATUS, examine, overall

    host = remotes.get(name)
    if not as_json:
        click.echo(f"Diagnosing remote '{name}' at {host.target} (read-only)\n")
    found = asyncio.run(examine(host))
    if as_json:
        print_json([{"check": check, **vars(it)} for check, it in found.items()])
    else:
        for check, it in found.items():
            click.echo(f"{it.verdict:<7} {check:<20} {it.detail}" + (it.fix and f"\n        -> {it.fix}"))
        click.echo(f"\nOverall: {overall(found)}")
    sys.exit(EXIT_STATUS[overall(found)])


@remote.command(hidden=True)
@click.argument("action")
@click.argument("arguments", nargs=-1)
def bridge(action: str, arguments: tuple[str, ...]) -> None:
    """What another machine's dad runs here."""
    from dad.remote.bridge import ACTIONS

    if action not in ACTIONS:
        raise DadError(f"this build of dad has no bridge action '{action}'")
    ACTIONS[action](*arguments)


@click.command()
@click.argument("name", required=False)
def connect(name: str | None) -> None:
    """Open a remote's own TUI here, and reconnect if the link drops. Exits with its status, or 255."""
    import asyncio

    from dad.config import remotes
    from dad.remote.login import Login
    from dad.remote.session import Session

    host = remotes.get(name or _choose(list(remotes.load())))
    sys.exit(asyncio.run(Session(Login(host, ask if os.isatty(0) else None, forward_agent=True), say).run()))


def _choose(names: list[str]) -> str:
    if not names:
        raise DadError(NO_REMOTES)
    if len(names) == 1:
        return names[0]
    choices = {str(number): name for number, name in enumerate(names, 1)}
    for number, name in choices.items():
        say(f"  {number}) {name}")
    for _ in range(3):
        answer = ask(f"Connect to which? [1-{len(names)}]", False).strip()
        if answer in choices or answer in names:
            return choices.get(answer, answer)
    raise DadError("no remote was chosen")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.argument("agent", metavar="[HOST:]AGENT")
@click.option("-m", "--message", default="Here is a file for you:", help="The words that go before its path.")
@click.option("--no-send", is_flag=True, help="Only copy it; give the agent no prompt.")
@on_option
def cp(file: str, agent: str, message: str, no_send: bool) -> None:
    """Hand an agent a file or screenshot from this machine, and print its path there."""
    from base64 import b64encode

    from dad.core.fleet import LARGEST_FILE

    try:
        with open(file, "rb") as source:
            data = source.read(LARGEST_FILE + 1)
    except OSError as error:
        raise DadError(f"cannot read {file}: {error.strerror}") from None
    if len(data) > LARGEST_FILE:
        raise DadError(f"{file} is over the limit of {LARGEST_FILE >> 20} MiB; copy it with scp")
    id = call("agent.get", agent=agent)["id"]
    upload = {"agent": id, "name": printable(os.path.basename(file)), "upload": os.urandom(12).hex()}
    for at in range(0, len(data) or 1, PIECE):
        piece = b64encode(data[at : at + PIECE]).decode()
        path = call("file.put", **upload, offset=at, data=piece, last=at + PIECE >= len(data))
    click.echo(path)
    if not no_send:
        call("message.send", agent=id, text=f"{message} {path}".strip())
