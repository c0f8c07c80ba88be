"""Playing recordings of the real agents, and made-up events, through the adapters and the status rules."""

import json
import re
import socket
from itertools import groupby
from pathlib import Path

from dad.agents.registry import by_kind
from dad.core.events import Screen
from dad.core.records import Agent
from dad.core.status import step

RECORDINGS = Path(__file__).with_name("recordings")
IDLE = Agent(id="1", name="it", dir="/", command="", status="Idle")


def play(events, agent=IDLE):
    """The agent after each event."""
    cards = []
    for event in events:
        agent = step(agent, event, agent.active_at + 0.1) or agent
        cards.append(agent)
    return cards


def statuses(cards):
    names = (card.status.replace("WaitingForInput", "Waiting") for card in cards)
    return " ".join(name for name, _ in groupby(names))


def rows(name):
    return [json.loads(line) for line in (RECORDINGS / f"{name}.jsonl").read_text().splitlines()]


def events(name):
    kind = name.partition("/")[0]
    payloads = [row["payload"] for row in rows(name) if "payload" in row]
    if kind == "pi":
        payloads = as_pis_extension_sends(payloads)
    return [event for payload in payloads for event in by_kind(kind).translate(payload)]


def as_pis_extension_sends(payloads):
    """The recordings are Pi's raw events. The extension adds the turn's last message to `agent_settled`."""
    last = None
    for payload in payloads:
        last = payload["message"] if payload.get("type") == "turn_end" else last
        yield payload | {"message": last}


def screen(name):
    kind, _, file = name.partition("/")
    text = (RECORDINGS / kind / "screens" / f"{file}.txt").read_text()
    if kind == "claude":
        return Screen(tuple(text.split("\n")[1:]))
    states = (RECORDINGS / kind / "screens/_pane-state.txt").read_text()
    pattern = rf"(?m)^{file}.txt: title=\[(.*)\] cursor=(\d+),(\d+) cursor_visible=(\d)"
    title, x, y, visible = re.search(pattern, states).groups()
    title = title.replace("hostname", socket.gethostname())
    return Screen(tuple(text.split("\n")), title, (int(x), int(y)), visible == "1")
