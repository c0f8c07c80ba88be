"""What panes tell the daemon: checking who speaks, and applying their events in order."""

import hashlib
import hmac
import json
import logging
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dad import paths, wire
from dad.agents.registry import by_kind
from dad.api.agents import Report
from dad.api.method import PaneMethod
from dad.core import status
from dad.core.events import Event
from dad.core.records import Agent
from dad.daemon import registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS
from dad.errors import DadError

log = logging.getLogger(__name__)


def parse(line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line.decode(errors="replace"))
        if b"\\ud" in line or b"\\uD" in line:  # Half an emoji is valid JSON, but cannot be stored.
            request = json.loads(json.dumps(request, ensure_ascii=False).encode(errors="replace"))
        return dict(request)
    except (ValueError, TypeError, RecursionError):
        raise DadError("the request is not a JSON object", "invalid") from None


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _check_token(deck: Deck, call: PaneMethod[Any]) -> None:
    agent, presented = deck[AGENTS].get(call.pane), digest(call.token)
    if agent and hmac.compare_digest(agent.token_hash, presented):
        return
    if agent and not call.token:
        if deck.settings.hook_provenance == "warn":
            log.warning("pane %s presented no token for %s", call.pane, call.method)
            return
        code, why = (
            "missing_token",
            "this pane was issued a hook capability token and the message presented none",
        )
    elif any(other.token_hash == presented for other in deck[AGENTS].values()):
        code, why = "token_names_another_pane", "this hook capability token was issued for a different pane"
    else:
        code, why = (
            "unknown_token",
            "this hook capability token is not one this daemon issued to a running agent",
        )
    raise DadError(f"refused: {why}. Run the command in the agent's own pane. [{code}]", code)


def admit(deck: Deck, call: PaneMethod[Any]) -> None:
    """Check a pane's token, and first catch up with whatever it said while the daemon was away."""
    _check_token(deck, call)
    drain(deck, call.pane)


def drain(deck: Deck, agent_id: str) -> None:
    folder = paths.pane_dir(agent_id, "spool")
    with suppress(FileNotFoundError):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".event")):
            path = os.path.join(folder, name)
            try:
                _replay(deck, agent_id, path)
            except (DadError, OSError, ValueError, KeyError) as error:
                if isinstance(error, DadError) and error.code == "storage":
                    raise
                log.warning("dropped %s: %s", path, error)
            with suppress(OSError):
                os.unlink(path)


def _replay(deck: Deck, agent_id: str, path: str) -> None:
    # The pane can write here, so a link is not followed and a pipe is not waited for.
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        call = Report.model_validate(parse(file.read(wire.LONGEST_LINE) or b"")["params"])
    if call.pane == agent_id:
        _check_token(deck, call)
        _ingest(deck, call, heard=False)


@registry.serves(Report)
async def report(deck: Deck, call: Report) -> str:
    return _ingest(deck, call, heard=True)


def _ingest(deck: Deck, call: Report, heard: bool) -> str:
    adapter, key = by_kind(call.kind), f"{call.pane}/{call.stamp}"
    if not adapter or call.pane not in deck[AGENTS] or deck.database.answer(key) is not None:
        return ""
    if call.backup and deck[AGENTS][call.pane].hooked:
        return ""
    with deck.change() as tx:
        tx.now = min(tx.now, call.stamp / 1e9)
        replies = []
        for event in adapter.translate(call.payload):
            agent = replace(tx[AGENTS][call.pane], hooked=not call.backup)
            if agent.kind != adapter.kind and (not agent.kind or agent.status in ("NoAgent", "Starting")):
                agent = replace(agent, kind=adapter.kind)
            if agent.kind == adapter.kind:
                replies.append(apply(tx, agent, event if heard else replace(event, hears_reply=False)))
        reply = "".join(replies)
        deck.database.put_answer(key, json.dumps(reply).encode(), tx.now)
    return reply


def apply(tx: Transaction, agent: Agent, event: Event) -> str:
    """Move an agent's status by one event, and tell the features. Returns what they have to say to it."""
    if (moved := status.step(agent, event, tx.now)) is None:
        return ""
    tx.put(AGENTS, moved)
    if event.kind != "usage":
        tx.log(event.kind, agent.id, f"{event.source}: {event.tool} {status.shorten(event.text)}".strip())
    if event.kind == "turn_end" and event.text:
        tx.put_text(f"reply:{agent.id}", event.text)
    replies = [hook(tx, moved, event) for hook in registry.on_event]
    tx.react()
    return "".join(filter(None, replies))


@AGENTS.reacts
def _journal(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if old and new and old.status != new.status:
        tx.log("status", new.id, f"{old.status} -> {new.status}")
