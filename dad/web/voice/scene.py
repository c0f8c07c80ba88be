"""What a tab shows, as far as speech can refer to it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from dad.agents.registry import BUILT_IN
from dad.web.preferences import ALL_HOSTS

if TYPE_CHECKING:
    from dad.web.tab import Tab


class Place(StrEnum):
    DASHBOARD = "on the dashboard"
    AGENT = "on an agent's page"
    PAGE = "on the other pages"
    FORM = "in New agent"
    DIALOG = "in other dialogs"


@dataclass(frozen=True)
class Thing:
    kind: str
    id: str
    name: str
    number: int = 0  # As shown. Without one it is chosen by name only.
    within: str = ""  # Its run and its host, which tell namesakes apart.
    started: float = 0

    @property
    def identity(self) -> tuple[object, ...]:
        return self.kind, self.id, self.started

    def label(self, numbered: bool) -> str:
        number = f" {self.number}" if numbered and self.number else ""
        return f"{self.kind.capitalize()}{number}: {self.name}" + (f" ({self.within})" if self.within else "")


@dataclass(frozen=True)
class Scene:
    place: Place
    things: tuple[Thing, ...] = ()
    agent: Thing | None = None  # The one whose page this is.
    view: tuple[object, ...] = ()  # Changes whenever the same words would be about something else.

    @property
    def numbered(self) -> list[Thing]:
        return [thing for thing in self.things if thing.number]


def of(tab: "Tab") -> Scene:
    if tab.dialog and tab.dialog["template"] == "new_agent":
        return Scene(Place.FORM, tuple(_in_form(tab)), view=(Place.FORM, tab.draft.host, tab.draft.dir))
    if tab.dialog:
        return Scene(Place.DIALOG, view=(tab.dialog,))
    place = {"dashboard": Place.DASHBOARD, "agent": Place.AGENT}.get(tab.page.template, Place.PAGE)
    things = tuple(_on_page(tab, place))
    shown = (
        each for each in things if place is Place.AGENT and (each.kind, each.id) == ("agent", tab.subject)
    )
    agent = next(shown, None)
    exited = agent and tab.fleet["agents"][agent.id]["status"] == "Exited"
    view = (tab.path, tab.preferences.host, agent and agent.identity, exited)
    return Scene(place, things, None if exited else agent, view)


def _on_page(tab: "Tab", place: Place) -> Iterator[Thing]:
    fleet, runs = tab.fleet, tab.fleet["runs"]
    agents = list(fleet["agents"].values())
    if listed := place is Place.DASHBOARD:
        groups = (group for host in tab.hosts() for group in fleet.groups(host["id"], tab.filter))
        agents = [agent for group in groups for agent in group.agents]
    for number, agent in enumerate(agents, 1):
        within = " ".join(filter(None, (runs.get(agent["run"], {}).get("name"), agent["host"])))
        yield Thing("agent", agent["id"], agent["name"], number * listed, within, agent["launched_at"])
    yield from (Thing("run", run["id"], run["name"], within=run["host"]) for run in runs.values())
    yield from (Thing("host", host["id"], host["name"]) for host in fleet.hosts())
    yield Thing("host", ALL_HOSTS, "All hosts")


def _in_form(tab: "Tab") -> Iterator[Thing]:
    draft, hosts = tab.draft, tab.fleet.ready_hosts()
    if len(hosts) > 1:
        yield from _numbered("host", ((host["id"], host["name"]) for host in hosts))
    yield from _numbered(
        "directory", ((f"{draft.dir}/{name}", name) for name in draft.directories[: draft.MOST])
    )
    yield from _numbered("mode", ((mode["id"], mode["label"]) for mode in draft.modes))
    yield from (Thing("program", each.program, each.program) for each in BUILT_IN.values())


def _numbered(kind: str, rows: Iterable[tuple[str, str]]) -> Iterator[Thing]:
    return (Thing(kind, id, name, number) for number, (id, name) in enumerate(rows, 1))
