"""Remote agents' terminals, as windows that the stage and the browser show like any other.

The daemon joins each window's terminal to a tmux client on the host, over the host's one connection.
"""

import asyncio
import os
import signal
import termios
import textwrap
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dad.api.fleet import ShowRemote, Window
from dad.core import names
from dad.daemon import fleet, registry
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.errors import DadError
from dad.tmux import relay
from dad.tmux.control import TmuxError
from dad.tmux.relay import Relay

if TYPE_CHECKING:
    from dad.remote.link import Link
    from dad.remote.terminal import Terminal

MOST_PER_HOST = 7  # sshd allows ten sessions a connection; the link and its errands need the rest.
UNSHOWN_SECONDS = 20
RETRY_SECONDS = 0.5
BLANK = "\x1b[2J\x1b[2;1H\x1b[?25l"


@dataclass
class View:
    relay: Relay
    link: "Link"
    task: asyncio.Task[None] = field(init=False)
    terminal: "Terminal | None" = None
    wanted_at: float = field(default_factory=time.monotonic)


_views: dict[str, View] = {}
_arranging = asyncio.Lock()


@serves(ShowRemote)
async def show(deck: Deck, call: ShowRemote) -> Window:
    if not (host := fleet.host_of(deck, call.agent)):
        raise DadError(f"{call.agent} is not on a remote; write it as HOST:AGENT", "not_found")
    link, id = await fleet.link_to(deck, host), call.agent
    if id not in deck.mirrored["agents"]:
        id = f"{host}:{(await link.call('agent.get', {'agent': id.removeprefix(f'{host}:')}))['id']}"
    async with _arranging:
        await _tidy(deck)
        if id not in _views:
            await _make_room(deck, link)
            _open(deck, await relay.create(deck.tmux, id), link)
        _views[id].wanted_at = time.monotonic()
        return Window(_views[id].relay.window, _views[id].relay.pane)


def _open(deck: Deck, window: Relay, link: "Link") -> None:
    view = _views[window.agent] = View(window, link)
    view.task = deck.spawn(_drive(deck, view))


async def _close(deck: Deck, view: View) -> None:
    del _views[view.relay.agent]
    view.task.cancel()
    if any(view.relay.is_same(each) for each in await relay.existing(deck.tmux)):
        await relay.close(deck.tmux, view.relay)


async def _tidy(deck: Deck) -> None:
    """Close what nobody looks at, which would still cost bandwidth and a say in the agent's size."""
    windows, now = await relay.existing(deck.tmux), time.monotonic()
    links = [member.link for member in fleet.members.values()]
    for view in list(_views.values()):
        window = next(filter(view.relay.is_same, windows), None)
        if window:
            view.relay = window
            view.wanted_at = now if window.shown else view.wanted_at
        if not window or view.task.done() or view.link not in links or now - view.wanted_at > UNSHOWN_SECONDS:
            await _close(deck, view)


async def _make_room(deck: Deck, link: "Link") -> None:
    theirs = [view for view in _views.values() if view.link is link]
    if len(theirs) >= MOST_PER_HOST:
        if not (spare := [view for view in theirs if not view.relay.shown]):
            raise DadError(
                f"at most {MOST_PER_HOST} terminals of {link.remote.name} can be on show at once", "too_many"
            )
        await _close(deck, min(spare, key=lambda view: view.wanted_at))


async def _drive(deck: Deck, view: View) -> None:
    """Until the agent is known to be gone, or someone kills the window."""
    from dad.remote import terminal

    tty = os.open(view.relay.tty, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    view.terminal = terminal.Terminal(tty, tty, relay.TERM)
    try:
        with suppress(OSError, termios.error), terminal.raw(tty):
            while view.link.host.state != "online" or view.relay.agent in deck.mirrored["agents"]:
                await _visit(view.link, view.relay.agent, view.terminal)
                termios.tcflush(tty, termios.TCIFLUSH)  # Keys typed blind could answer an unseen dialog.
    finally:
        os.close(tty)


async def _visit(link: "Link", id: str, screen: "Terminal") -> None:
    """Show the agent for as long as that lasts, or else show why not until that changes."""
    host, hello = link.host, link.hello
    if not (link.connection and hello) or host.state == "stopped":
        _notice(screen, f"{host.id} is {host.state}. {host.detail}")
        await link.until(lambda: link.host != host)
        return
    script = relay.view_script(hello.tmux, hello.tmux_socket, id.removeprefix(f"{host.id}:"))
    try:
        await screen.run(link.connection, script)
        _notice(screen, "Reconnecting…")
    except DadError as failure:
        _notice(screen, str(failure))
    await asyncio.sleep(RETRY_SECONDS)


def _notice(screen: "Terminal", text: str) -> None:
    lines = textwrap.wrap(text, max(os.get_terminal_size(screen.screen).columns - 4, 10))
    body = "".join(f"  {names.clean(line)}\r\n" for line in [*lines, "", "Keys typed now are not sent."])
    screen.reset(then=BLANK + body)


def _resize() -> None:
    for view in _views.values():
        if view.terminal:
            view.terminal.resize()


async def _look_after(deck: Deck) -> None:
    async with _arranging:
        for window in await relay.existing(deck.tmux):
            if window.shown and (host := fleet.host_of(deck, window.agent)):
                link = await fleet.link_to(deck, host)
                _open(deck, await relay.take_over(deck.tmux, window), link)
            else:
                await relay.close(deck.tmux, window)
    while True:
        await asyncio.sleep(UNSHOWN_SECONDS / 2)
        async with _arranging:
            with suppress(TmuxError):
                if _views:
                    await _tidy(deck)


@registry.on_start
def _start(deck: Deck) -> None:
    asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, _resize)
    deck.spawn(_look_after(deck))
