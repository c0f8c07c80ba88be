"""The web server: its routes, and its life from the printed link to Ctrl+C."""

import asyncio
import signal
import ssl
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path
from socket import AF_INET, AF_INET6, create_server

from aiohttp import web

from dad.errors import DadError
from dad.web import access, live, terminal
from dad.web.address import Address
from dad.web.keys import Keys
from dad.web.site import SITE, Site

STATIC = Path(__file__).with_name("static")
XTERM = Path(str(distribution("nicegui").locate_file("nicegui/elements/xterm/dist")))
FILES = {file.name: file for file in STATIC.iterdir()} | {
    "xterm.js": XTERM / "index.js",
    "xterm.css": XTERM / "xterm.css",
}


async def _serve_file(request: web.Request) -> web.StreamResponse:
    if file := FILES.get(request.match_info["name"]):
        return web.FileResponse(file, headers={"Service-Worker-Allowed": "/"})
    raise web.HTTPNotFound


def application(site: Site) -> web.Application:
    app = web.Application(middlewares=[access.gate(site)])
    app[SITE], app[live.PARKED] = site, {}
    app.on_response_prepare.append(access.add_headers)
    app.router.add_get("/static/{name}", _serve_file, name="public")
    app.router.add_get("/socket/page", live.serve_socket)
    app.router.add_get("/socket/terminal/{agent}", terminal.serve)
    app.router.add_get("/{path:.*}", live.serve_page)
    return app


def certificate(cert: str, key: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError:
        raise DadError(f"{cert} and {key or cert} are not a PEM certificate and its private key") from None
    return context


async def serve(
    address: Address, keys: Keys, tls: ssl.SSLContext | None, ready: Callable[[Site], None]
) -> None:
    try:
        listener = create_server(
            (address.bind, address.port), family=AF_INET6 if ":" in address.bind else AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise DadError(
            f"cannot listen on {address.bind}:{address.port}: {cause}; choose another with --port"
        ) from None
    site = Site(replace(address, port=listener.getsockname()[1]), keys)
    site.spawn(site.mirror.keep_current())
    await site.mirror.settled.wait()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(application(site), access_log=None, shutdown_timeout=3)
    await runner.setup()
    await (listening := web.SockSite(runner, listener, ssl_context=tls)).start()
    ready(site)
    await stop.wait()
    await listening.stop()
    await site.sockets.close()
    await runner.cleanup()
