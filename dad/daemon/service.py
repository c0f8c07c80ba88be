"""The methods about the daemon itself, and about what its clients share."""

import asyncio
import os
from contextlib import suppress

from dad import __version__, processes, wire
from dad.api.deck import (
    DeckStatus,
    Entry,
    GetStatus,
    Ping,
    ReadJournal,
    ReadText,
    ReadTexts,
    Remember,
    Restart,
    SetStageSize,
    Stop,
)  # fmt: skip
from dad.daemon import agents, launch
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.state import VALUES, Value
from dad.daemon.tables import AGENTS
from dad.errors import DadError
from dad.tmux.control import TmuxError


@serves(Ping)
async def ping(deck: Deck, call: Ping) -> dict[str, int | str]:
    return {"daemon_pid": os.getpid(), "protocol": wire.PROTOCOL, "version": __version__}


@serves(GetStatus)
async def status(deck: Deck, call: GetStatus) -> DeckStatus:
    return DeckStatus(os.getpid(), agents.in_card_order(deck))


@serves(Stop)
async def stop(deck: Deck, call: Stop) -> None:
    running = [f"{agent.id} ({agent.name})" for agent in deck[AGENTS].values() if agent.status != "Exited"]
    if running and not call.force:
        refusal = f"daemon has {len(running)} managed agent(s) running; pass --force to terminate them"
        raise DadError(f"{refusal}: {', '.join(running)}. `dad daemon restart` keeps them running", "running")
    await shut_down(deck)


async def shut_down(deck: Deck) -> None:
    """End every pane but keep its record, so that the next start restores it."""
    deck.stopping = True
    deck.interrupt(
        DadError("the daemon has been stopped", "stopped")
    )  # Else a waiting client would start another.
    async with deck.pane_lock:
        pids = []
        with suppress(TmuxError):
            pids = [pane.pid for pane in await deck.tmux.panes() if not pane.dead]
        doomed = await asyncio.to_thread(
            launch.trees_of, pids, {each.token_hash for each in deck[AGENTS].values()}
        )
        await deck.tmux.kill()  # In one step: a pane missing from a live server would count as closed.
    await asyncio.to_thread(processes.end, doomed)
    deck.end()


@serves(Restart)
async def restart(deck: Deck, call: Restart) -> None:
    deck.end((call.command, call.env))


@serves(ReadJournal)
async def read_journal(deck: Deck, call: ReadJournal) -> list[Entry]:
    closed = call.agent.isdigit() and all(each.name != call.agent for each in deck[AGENTS].values())
    agent = call.agent if closed or not call.agent else deck.agent(call.agent).id

    def entries() -> list[Entry]:
        return [Entry(*row) for row in deck.database.journal(call.after, agent, call.limit)]

    return await deck.until(entries) if call.wait else entries()


@serves(ReadText)
async def read_text(deck: Deck, call: ReadText) -> str:
    if (text := deck.database.text(call.key)) is None:
        raise DadError(f"there is no text {call.key}", "not_found")
    return text


@serves(ReadTexts)
async def read_texts(deck: Deck, call: ReadTexts) -> list[str | None]:
    return [text and text[: call.longest] for text in map(deck.database.text, call.keys)]


@serves(Remember)
async def remember(deck: Deck, call: Remember) -> None:
    with deck.change() as tx:
        tx.put(VALUES, Value(call.key, call.value))


@serves(SetStageSize)
async def set_stage_size(deck: Deck, call: SetStageSize) -> None:
    with deck.change() as tx:
        tx.put(VALUES, Value("stage-size", f"{max(call.columns, 20)}x{max(call.rows, 5)}"))
    await use_stage_size(deck)


async def use_stage_size(deck: Deck) -> None:
    await deck.tmux.run(["set", "-g", "default-size", deck.value("stage-size", "120x40")])
