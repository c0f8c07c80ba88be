"""This terminal's copy of the deck, and where its user is in it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dad.core.records import WAITING, Agent, Attention, Message, revive
from dad.core.runs import Run, Task

DASHBOARD = ""
RECORDS: dict[str, type[Any]] = {
    "agents": Agent,
    "runs": Run,
    "tasks": Task,
    "messages": Message,
    "attention": Attention,
}


@dataclass(frozen=True)
class Index:
    """The tables as the cards look them up. It is worked out on demand, and dropped on every change."""

    board: "Board"

    @cached_property
    def tabs(self) -> dict[str, list[Agent]]:
        runs = self.board.runs
        tabs: dict[str, list[Agent]] = {tab: [] for tab in (DASHBOARD, *runs)}
        for agent in self.board.agents.values():
            tabs[agent.run if agent.run in runs else DASHBOARD].append(agent)
        tabs[DASHBOARD].sort(key=lambda agent: agent.host)
        for run in runs.values():
            places = {id: place for place, id in enumerate(run.members.values())}
            tabs[run.id].sort(key=lambda agent: places.get(agent.id, len(places)))
        return tabs

    @cached_property
    def needs(self) -> list[Attention]:
        return sorted(self.board.attention.values(), key=lambda item: item.since)

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {t.worker: t for t in self.board.tasks.values() if t.state in ("sending", "working")}

    @cached_property
    def waiting(self) -> dict[str, list[Message]]:
        waiting = defaultdict(list)
        for message in self.board.messages.values():
            if message.state in WAITING:
                waiting[message.to].append(message)
        return waiting


class Board:
    def __init__(self) -> None:
        self.tables: dict[str, dict[str, Any]] = defaultdict(dict)
        self.agents: dict[str, Agent] = self.tables["agents"]
        self.runs: dict[str, Run] = self.tables["runs"]
        self.tasks: dict[str, Task] = self.tables["tasks"]
        self.messages: dict[str, Message] = self.tables["messages"]
        self.attention: dict[str, Attention] = self.tables["attention"]
        self.hosts: dict[str, dict[str, Any]] = self.tables["hosts"]
        self.index = Index(self)
        self.loaded = self.offline = False
        self.tab = DASHBOARD
        self.chosen: dict[str, str] = {}  # The selected agent of each tab.
        self.filter = ""
        self.typed_into = ""

    def load(self, snapshot: Iterable[Any]) -> None:
        for table in self.tables.values():
            table.clear()
        self.apply(snapshot)
        if not self.loaded:
            saved = self.value("selection", {})
            self.chosen = dict(saved.get("agents", {}))
            self.tab = (
                saved["tab"] if saved.get("tab") in self.index.tabs else next(iter(self.runs), DASHBOARD)
            )
        self.loaded = True

    def apply(self, changes: Iterable[Any]) -> None:
        for name, id, row in changes:
            if row is not None:
                self.tables[name][id] = revive(RECORDS[name], row) if name in RECORDS else row
                continue
            if name == "agents" and self.chosen.get(self.tab) == id:
                self._select_neighbour(id)
            self.tables[name].pop(id, None)
        self.index = Index(self)
        if self.tab not in self.runs:
            self.tab = DASHBOARD

    def _select_neighbour(self, id: str) -> None:
        ids = [agent.id for agent in self.cards]
        if id in ids and len(ids) > 1:
            self.chosen[self.tab] = ids[-2 if ids[-1] == id else ids.index(id) + 1]

    def value(self, key: str, default: Any) -> Any:
        return self.tables["values"].get(key, {}).get("value") or default

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.value("settings", {}))

    @property
    def selection(self) -> dict[str, Any]:
        return {"tab": self.tab, "agents": {t: id for t, id in self.chosen.items() if id in self.agents}}

    @property
    def run(self) -> Run | None:
        return self.runs.get(self.tab)

    @property
    def cards(self) -> list[Agent]:
        agents = self.index.tabs.get(self.tab, [])
        words = self.filter.casefold().split()
        return (
            [agent for agent in agents if agent.id == self.typed_into or _matches(agent, words)]
            if words
            else agents
        )

    @property
    def selected(self) -> Agent | None:
        cards, chosen = self.cards, self.chosen.get(self.tab)
        found = next((agent for agent in cards if agent.id == chosen), None)
        return found or next((agent for agent in cards if agent.lead), cards[0] if cards else None)

    def select(self, agent: Agent) -> None:
        self.tab = agent.run if agent.run in self.runs else DASHBOARD
        self.chosen[self.tab] = agent.id
        if all(card.id != agent.id for card in self.cards):
            self.filter = ""

    def hold(self, typing: bool) -> None:
        """Nothing that the agents do may move the selection, or filter it away, while keys go to it."""
        selected = self.selected if typing else None
        self.typed_into = selected.id if selected else ""
        if selected:
            self.chosen[self.tab] = selected.id

    def step(self, by: int) -> None:
        if selected := self.selected:
            ids = [agent.id for agent in self.cards]
            self.chosen[self.tab] = ids[(ids.index(selected.id) + by) % len(ids)]

    def full_name(self, agent: Agent) -> str:
        run = self.runs.get(agent.run)
        name = f"{run.name}/{agent.name}" if run else agent.name
        return f"{agent.host}:{name}" if agent.host else name

    def reachable(self, agent: Agent) -> bool:
        online = not agent.host or self.hosts.get(agent.host, {}).get("state") in ("online", "slow")
        return online and not self.offline


def _matches(agent: Agent, words: list[str]) -> bool:
    status = "needs input" if agent.status == "WaitingForInput" else agent.status
    about = (agent.name, agent.role, agent.kind, agent.dir, agent.host, status, *agent.prompts[-1:])
    text = " ".join(about).casefold()
    return all(word in text for word in words)
