"""`dad web`."""

import sys
from importlib.util import find_spec
from typing import Any

import click

from dad.errors import DadError
from dad.local.startup import ensure_daemon

PORT = 7420
File = click.Path(exists=True, dir_okay=False)


def _network(text: str) -> Any:
    from ipaddress import ip_network

    return ip_network(text)


def _announce(link: str, window: bool) -> None:
    import segno

    from dad.web.window import show

    if sys.stdout.isatty():
        segno.make(link, error="l").terminal(compact=True, border=2)
    click.echo(f"The dashboard is at {link}\nWhoever has this link can run commands as you.")
    if window:
        show(link)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {PORT}. 0 picks a free one.")
@click.option("--window", is_flag=True, help="Also open it as a desktop window.")
@click.option("--bind", metavar="IP", help="Listen here, not on 127.0.0.1. Needs TLS or a trusted proxy.")
@click.option("--url", help="The https address at which other machines reach it.")
@click.option("--cert", type=File, help="Serve TLS with this PEM certificate.")
@click.option("--key", type=File, help="The certificate's private key, if it is in a file of its own.")
@click.option(
    "--trusted-proxy",
    type=_network,
    multiple=True,
    metavar="IP",
    help="A proxy, or a network of them, that adds TLS.",
)
@click.option("--new-secret", is_flag=True, help="Sign every browser out, and end every share link.")
def web(window: bool, **options: Any) -> None:
    """Serve the dashboard to a browser or a phone."""
    if not all(map(find_spec, ("aiohttp", "jinja2", "nicegui", "segno"))):
        raise DadError("dad was installed without its [web] extra; `dad docs install` says how to add it")
    if options["key"] and not options["cert"]:
        raise click.UsageError("--key needs --cert")
    import asyncio

    from filelock import FileLock, Timeout

    from dad.web import keys, server
    from dad.web.address import Address
    from dad.web.site import Site
    from dad.web.window import require

    def ready(site: Site) -> None:
        link = f"{site.address.origin}/?key={site.keys.secret}"
        keys.save("link", link)
        _announce(link, window)

    port = PORT if options["port"] is None else options["port"]
    tls = server.certificate(options["cert"], options["key"]) if options["cert"] else None
    address = Address(
        options["bind"] or "127.0.0.1", port, bool(tls), options["url"] or "", options["trusted_proxy"]
    )
    if window:
        require()
    try:
        with FileLock(keys.file("lock"), blocking=False):  # A second server would not hear of a revoked link.
            keys.file("link").unlink(missing_ok=True)
            ensure_daemon()
            asyncio.run(server.serve(address, keys.Keys(options["new_secret"]), tls, ready))
    except Timeout:
        if any(options.values()) or options["port"] == 0 or not keys.file("link").exists():
            raise DadError("dad web is already running for this deck; stop it first") from None
        _announce(keys.file("link").read_text(), window)
