"""What to conclude when an agent's screen disagrees with its events.

Agents send nothing when a permission is granted, and some send nothing when a turn is cut short. But a screen
also lags behind events, so a disagreement counts only once it has lasted.
"""

from dataclasses import dataclass, replace

from dad.core.events import Activity, Box, Event, Kind
from dad.core.records import BETWEEN_TURNS, BUSY, Agent

LASTING_SECONDS: dict[Kind, float] = {"answered": 3, "ask": 1, "blocked": 1, "busy": 2, "interrupt": 3}
BRIEF_SECONDS = 0.4  # For a dialog that was seen and has gone, and where no event can be on its way.


@dataclass(frozen=True)
class Doubt:
    kind: Kind | None = None  # The event that seems to be missing.
    since: float = 0
    seen: str = ""  # The request whose dialog has been on screen.


def is_mid_turn(agent: Agent) -> bool:
    """Start-up dialogs do not count."""
    return agent.status in BUSY or (
        agent.status == "WaitingForInput" and not agent.request.startswith("screen-")
    )


def _missing(agent: Agent, activity: Activity, reports: bool) -> Kind | None:
    match activity:
        case "limited" if is_mid_turn(agent):
            return "blocked"
        case "busy" | "idle" if agent.status == "WaitingForInput" and is_mid_turn(agent):
            return "answered"
        case "waiting" if agent.status in BUSY or agent.status == "Idle":
            return "ask"
        case "idle" if agent.status in BUSY:
            return "interrupt" if reports else "turn_end"
        case "busy" if agent.status == "Idle" and agent.turns and not agent.background:
            return "busy"
        case "busy" if agent.status in BETWEEN_TURNS and not reports:
            return "busy"
    return None


def weigh(
    doubt: Doubt, agent: Agent, activity: Activity, box: Box, now: float, reports: bool = True
) -> tuple[Doubt, Event | None]:
    """Take in one look at an agent. Returns the event that it must have left out, once that is certain."""
    kind = _missing(agent, activity, reports)
    seen = agent.request if activity == "waiting" else doubt.seen
    if kind is None or kind != doubt.kind or doubt.since < agent.active_at:
        return Doubt(kind, now, seen), None
    brief = not reports or (kind == "answered" and seen == agent.request)
    if now < doubt.since + (BRIEF_SECONDS if brief else LASTING_SECONDS[kind]):
        return doubt, None
    event = Event(kind, text=box.text if box.state == "dialog" else "", source="screen")
    return Doubt(), replace(event, approvable=kind == "ask" and not reports)
