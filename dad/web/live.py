"""Keeping a page live: actions come in over its websocket, and frames of HTML go out."""

import asyncio
import logging
import time
from typing import Any

from aiohttp import WSMsgType, web
from pydantic import BaseModel

from dad.errors import DadError
from dad.web import actions, pages, preferences, sockets, voice
from dad.web.access import share_of
from dad.web.render import Parts, link
from dad.web.site import SITE
from dad.web.tab import Tab

FRAME_SECONDS = 0.025
LOAD_SECONDS = 0.3
RELOAD_SECONDS = 15  # For what no table announces, such as an edited file.
REMEMBERED_TABS = 50
# The tabs whose sockets have dropped, so that a phone that wakes finds its dialog still open.
PARKED = web.AppKey("parked", dict[tuple[object, str], Tab])


class Call(BaseModel):
    id: int
    action: str
    arguments: dict[str, Any] = {}


def _new_tab(request: web.Request, path: str) -> Tab:
    chosen = preferences.Preferences.read(request.cookies.get(preferences.COOKIE, ""))
    tab = Tab(request.app[SITE], share_of(request), chosen)
    if voice.INSTALLED and not tab.share:
        from dad.web.voice.actions import equip

        equip(tab)
    tab.go(path)
    return tab


async def serve_page(request: web.Request) -> web.Response:
    tab = _new_tab(request, request.rel_url.raw_path)
    await tab.load()
    missing = tab.page is pages.MISSING
    response = web.Response(
        text=tab.draw("document.html"), content_type="text/html", status=404 if missing else 200
    )
    response.enable_compression()
    return response


async def serve_socket(request: web.Request) -> web.StreamResponse:
    site, parked, path = request.app[SITE], request.app[PARKED], request.query.get("path", "/")
    name = share_of(request), request.query.get("tab", "")
    tab = parked.pop(name, None) or _new_tab(request, path)
    if tab.path != path:
        tab.go(path)
    tab.parts = Parts()
    async with site.sockets.open(request, tab.share) as socket:
        await tab.load()
        site.mirror.listeners.add(tab.hear)
        try:
            await sockets.race(_listen(tab, socket), _keep_drawn(tab, socket), _keep_loaded(tab))
        finally:
            site.mirror.listeners.remove(tab.hear)
            if tab.voice:
                tab.voice.turn_off("Voice is off, because the connection dropped.")
            parked[name] = tab
            if len(parked) > REMEMBERED_TABS:
                del parked[next(iter(parked))]
    return socket


async def _listen(tab: Tab, socket: web.WebSocketResponse) -> None:
    async for message in socket:
        if message.type is WSMsgType.TEXT:
            tab.site.spawn(_answer(tab, Call.model_validate_json(message.data)))
        elif message.type is WSMsgType.BINARY and tab.voice:
            tab.voice.feed(message.data)


async def _answer(tab: Tab, call: Call) -> None:
    error = ""
    try:
        await actions.perform(tab, call.action, call.arguments)
    except DadError as refusal:
        error = str(refusal)
    except Exception:
        logging.exception("%s failed", call.action)
        error = "Something went wrong; dad web has printed the details."
    tab.tell("answer", id=call.id, error=error)


async def _keep_loaded(tab: Tab) -> None:
    """However busy the deck, one page keeps the daemon busy for at most a tenth of the time."""
    while True:
        await asyncio.sleep(LOAD_SECONDS)
        await sockets.wait(tab.outdated, RELOAD_SECONDS)
        began = time.monotonic()
        await tab.load()
        await asyncio.sleep(min(9 * (time.monotonic() - began), RELOAD_SECONDS))


async def _keep_drawn(tab: Tab, socket: web.WebSocketResponse) -> None:
    sent, known = "", _needs(tab)
    tab.stale.set()
    while await tab.stale.wait():
        needs = _needs(tab)
        for item in (item for key, item in needs.items() if key not in known):
            path = link("agent", item["agent"]) if item["agent"] else "/inbox"
            tab.tell("notify", title=item["title"], text=item["text"], tag=item["id"], path=path)
        if tab.voice:
            tab.voice.look()
        tab.stale.clear()
        html, effects, tab.effects = tab.draw("app.html"), tab.effects, []
        if html != sent or effects:
            await socket.send_json({"html": html, "path": tab.path, "effects": effects})
        sent, known = html, needs
        await asyncio.sleep(FRAME_SECONDS)


def _needs(tab: Tab) -> dict[tuple[str, str], dict[str, Any]]:
    return {} if tab.share else {(item["id"], item["ref"]): item for item in tab.fleet["attention"].values()}
