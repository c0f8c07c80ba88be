"""What a plain `tmux attach` shows: window names, each agent's state, and the count that needs you."""

import asyncio
from contextlib import suppress

from dad.daemon import registry
from dad.daemon.deck import Deck
from dad.daemon.tables import AGENTS, ATTENTION
from dad.tmux.control import TmuxError

PAUSE_SECONDS = 0.25  # Setting an option repaints every client.
Options = dict[tuple[str, ...], str]


def _wanted(deck: Deck) -> Options:
    options: Options = {("-g", "@dad_needs"): str(len(deck[ATTENTION]))}
    for agent in deck[AGENTS].values():
        if agent.tmux_pane:
            options["-w", "-t", agent.tmux_pane, "@dad_status"] = agent.status
            options["-p", "-t", agent.tmux_pane, "@csiu"] = (
                "1" if agent.kind and agent.status != "NoAgent" else "0"
            )
    return options


async def _keep_current(deck: Deck, stale: asyncio.Event) -> None:
    shown: Options = {}
    server = ""
    while await stale.wait():
        stale.clear()
        if server != deck.tmux.identity:
            shown, server = {}, deck.tmux.identity
        wanted = _wanted(deck)
        if commands := [["set", "-q", *option, value] for option, value in wanted.items() - shown.items()]:
            with suppress(TmuxError):
                await deck.tmux.run(*commands)
                shown = wanted
        await asyncio.sleep(PAUSE_SECONDS)


@registry.on_start
def _start(deck: Deck) -> None:
    stale = asyncio.Event()
    stale.set()
    deck.listeners.append(lambda _: stale.set())
    deck.spawn(_keep_current(deck, stale))
