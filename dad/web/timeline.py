"""A run over time: a lane for each agent, coloured by its status, and the events that tell its story."""

from dataclasses import dataclass
from itertools import groupby, pairwise

from dad.web.fleet import STATUSES
from dad.web.mirror import Record

TOLD = {
    "new": "started",
    "prompt": "took a prompt",
    "delegate": "delegated",
    "ask": "asked",
    "work-done": "reported",
    "error": "hit an error",
    "blocked": "hit a limit",
    "restart": "restarted",
    "exited": "exited",
}
MOST_EVENTS = 100


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    lanes: list[tuple[Record, list[tuple[str, float, float]]]]  # Each span's tone, and its ends in percent.
    events: list[Record]  # Newest first.


def _spans(agent: Record, journal: list[Record], start: float, end: float) -> list[tuple[str, float, float]]:
    statuses = [(each["at"], each["text"].rpartition(" ")[2]) for each in journal if each["kind"] == "status"]
    marks = [
        (at, STATUSES.get(status, ("", "off"))[1]) for at, status in statuses or [(start, agent["status"])]
    ]
    changes = [next(same) for _, same in groupby(marks, key=lambda mark: mark[1])]
    places = [(round(100 * (at - start) / (end - start), 2), tone) for at, tone in [*changes, (end, "")]]
    return [(tone, left, right) for (left, tone), (right, _) in pairwise(places)]


def build(run: Record, agents: list[Record], journals: list[list[Record]], now: float) -> Timeline:
    """A run that has gone quiet ends soon after its last event, so that its work is not squeezed."""
    start = run["created_at"]
    last = max((journal[-1]["at"] for journal in journals if journal), default=start)
    quiet = all(agent["status"] in ("Idle", "Exited") for agent in agents)
    end = max(min(now, last + (last - start) / 20) if quiet else now, last, start + 1)
    pairs = list(zip(agents, journals, strict=True))
    events: list[Record] = [
        entry
        | {
            "who": agent,
            "did": TOLD[entry["kind"]],
            "text": entry["text"].partition(": ")[2] or entry["text"],
        }
        for agent, journal in pairs
        for entry in journal
        if entry["kind"] in TOLD
    ]
    lanes = [(agent, _spans(agent, journal, start, end)) for agent, journal in pairs]
    return Timeline(start, end, lanes, sorted(events, key=lambda event: -event["seq"])[:MOST_EVENTS])
