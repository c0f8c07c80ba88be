"""An agent's status, from its events. They may come late, twice, out of order or from a nested agent.

The status is derived: an open question outranks a compaction, which outranks a running tool, which outranks
what the turn itself is doing.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict
from zlib import crc32

from dad.core.events import Event, Kind, Usage
from dad.core.records import BETWEEN_TURNS, BUSY, Agent, Status

SHOWN = 3  # Prompts and tools on a card.
REMEMBERED = 16  # Finished turns and calls by which a late event is known.
ECHO_SECONDS = 2
MOST_OPEN = 64  # An agent that never reports the end of its tools must not grow its record for ever.
ENDINGS: dict[Kind, Status] = {
    "turn_end": "Idle",
    "interrupt": "Idle",
    "error": "Error",
    "blocked": "Blocked",
}


class Call(TypedDict):
    id: str
    tool: str
    detail: str
    subagent: str


class Ask(Call):
    request: str
    approvable: bool


@dataclass
class Tracking:
    """What `Agent.tracking` holds. Its lists are replaced, never changed: the old record shares them."""

    session: str = ""  # The conversation that this launch is in.
    outer: dict[str, Any] | None = None  # The one to return to, should this one prove to be nested.
    phase: Status = "Starting"  # The status beneath questions, compaction and tools.
    trouble: str = ""
    compacting: bool = False
    calls: list[Call] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)
    asked: int = 0
    turn: str = ""
    done: list[str] = field(default_factory=list)
    latest: int = 0  # The fingerprint of the latest event.
    window: int = 0

    def remember(self, *marks: str) -> None:
        self.done = [*self.done, *marks][-REMEMBERED:]

    def drop_vague_asks(self) -> None:
        """A question that names nothing ends with any sign of progress."""
        self.asks = [ask for ask in self.asks if ask["tool"] or ask["approvable"]]

    def close(self, over: Callable[[Call], bool]) -> None:
        self.remember(*(f"call {call['id']}" for call in self.calls if call["id"] and over(call)))
        self.calls = [call for call in self.calls if not over(call)]
        self.asks = [ask for ask in self.asks if not over(ask)]


Changes = dict[str, Any]


def step(agent: Agent, event: Event, now: float) -> Agent | None:
    """The agent after this event, or None if the event is foreign or stale."""
    track = Tracking(**agent.tracking)
    if agent.status in BETWEEN_TURNS or agent.status in ("Starting", "NoAgent"):
        track.phase = agent.status  # The daemon sets some of these itself, from the screen.
    if _foreign(agent, track, event) or _stale(track, event):
        return None
    if event.usage:
        return replace(agent, **_usage(event.usage, event.window or track.window))
    if event.source == "hook":
        # An agent that has both the pane's hooks and installed ones reports everything twice.
        fingerprint = crc32(ascii(event).encode())
        if fingerprint == track.latest and now - agent.active_at < ECHO_SECONDS:
            return None
        track.latest, track.window = fingerprint, event.window or track.window
    agent = replace(agent, **_join_session(agent, track, event))
    agent = replace(agent, **RULES[event.kind](agent, track, event) or {})
    shown = _show(track) if agent.status != "Exited" else {}
    moved = shown.get("status", agent.status) != agent.status
    return replace(agent, **shown, since=now if moved else agent.since, active_at=now, tracking=vars(track))


def open_items(agent: Agent) -> list[str]:
    """The tool calls and questions that its events have begun and not ended."""
    track = Tracking(**agent.tracking)
    return [
        f"{noun} {call['tool']} {call['detail']}{' (subagent)' * bool(call['subagent'])}"
        for noun, calls in (("tool", track.calls), ("question", track.asks))
        for call in calls
    ]


def shorten(text: str, width: int = 200) -> str:
    """One line of printable text."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: width * 4]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def _foreign(agent: Agent, track: Tracking, event: Event) -> bool:
    """Another conversation may begin only while this one has nothing running that could have started it."""
    if not event.session or not track.session or event.session == track.session or event.origin == "clear":
        return False
    return event.kind not in ("started", "prompt") or bool(track.calls) or agent.background


def _stale(track: Tracking, event: Event) -> bool:
    over = f"turn {event.turn}" in track.done
    if event.subagent and (event.kind == "prompt" or event.kind in ENDINGS):
        return True
    if event.kind in ENDINGS and event.source == "transcript" and event.turn not in ("", track.turn):
        return True
    if event.kind == "prompt":
        return _prompt_mark(event) in track.done
    if event.kind in ("tool_start", "ask"):
        return f"call {event.call}" in track.done or (
            f"cut {event.turn}" in track.done and not event.subagent
        )
    if event.kind in ENDINGS:
        # Another hook can refuse a stop, so the latest turn may go on and end again.
        return over and (event.turn != track.turn or track.phase != "Thinking")
    return False


def _usage(usage: Usage, window: int) -> Changes:
    fill = min(100, round(100 * usage.context / window, 1)) if usage.context and window else None
    return {"model": usage.model, "tokens": usage.tokens, "context_percent": fill, "cost_usd": usage.cost_usd}


def _prompt_mark(event: Event) -> str:
    return f"prompt {event.turn} {crc32(event.text.encode(errors='replace'))}"


def _join_session(agent: Agent, track: Tracking, event: Event) -> Changes:
    changes: Changes = {"transcript": event.transcript} if event.transcript and not event.subagent else {}
    if event.session and event.session != track.session:
        if track.session:
            unannounced = event.kind == "started" and not event.origin
            outer = {"session": agent.session, "transcript": agent.transcript, "turns": agent.turns}
            track.outer = outer if unannounced else None
            track.close(lambda _: True)
            track.phase, track.compacting = "Idle", False
        track.session = event.session
        if event.session != agent.session:
            fresh = {"turns": 0, "tokens": None, "context_percent": None, "cost_usd": None, "transcript": ""}
            changes = {**fresh, **changes, "session": event.session, "background": False}
    return changes


def _show(track: Tracking) -> Changes:
    shown: Changes = {"status": track.phase, "tool": "", "detail": "", "request": "", "approvable": False}
    if track.asks:
        ask = track.asks[0]
        shown |= {"status": "WaitingForInput", "tool": ask["tool"], "detail": ask["detail"]}
        shown |= {"request": ask["request"], "approvable": ask["approvable"]}
    elif track.compacting:
        shown["status"] = "Compacting"
    elif track.calls and track.phase in BUSY:
        shown |= {"status": "Working", "tool": track.calls[-1]["tool"], "detail": track.calls[-1]["detail"]}
    elif track.phase in ("Error", "Blocked"):
        shown["detail"] = track.trouble
    return shown if track.phase == "Blocked" else shown | {"resets_at": 0}


def _started(agent: Agent, track: Tracking, event: Event) -> Changes:
    if track.phase == "NoAgent":
        track.phase = "Starting"
    return {"turns": max(agent.turns, 1)} if event.origin == "resume" else {}


def _busy(agent: Agent, track: Tracking, event: Event) -> None:
    if not event.subagent:
        track.phase, track.turn = "Thinking", event.turn or track.turn


def _prompt(agent: Agent, track: Tracking, event: Event) -> Changes:
    if event.turn:
        track.remember(_prompt_mark(event))
    if f"turn {event.turn}" not in track.done:
        track.compacting = False
        _busy(agent, track, event)
    prompts = (*agent.prompts, shorten(event.text))[-SHOWN:] if event.text else agent.prompts
    return {"turns": agent.turns + 1, "prompts": prompts}


def _tool_start(agent: Agent, track: Tracking, event: Event) -> Changes:
    if event.call and any(call["id"] == event.call for call in track.calls):
        return {}
    _busy(agent, track, event)
    call = Call(id=event.call, tool=event.tool, detail=shorten(event.text), subagent=event.subagent)
    track.calls = [*track.calls, call][-MOST_OPEN:]
    track.drop_vague_asks()
    track.compacting = False
    line = f"{event.tool} {call['detail']}".strip()
    return {"tools": (*agent.tools, line)[-SHOWN:], "tool_count": agent.tool_count + 1}


def _means(event: Event, call: Call) -> bool:
    if event.call and call["id"]:
        return call["id"] == event.call
    if call["subagent"] != event.subagent:
        return False
    same = event.tool == call["tool"] and shorten(event.text) == call["detail"]
    return same or not (event.tool and call["tool"])


def _tool_end(agent: Agent, track: Tracking, event: Event) -> None:
    track.close(lambda call: _means(event, call))
    if event.call and f"call {event.call}" not in track.done:
        track.remember(f"call {event.call}")  # Its start is still on the way.


def _ask(agent: Agent, track: Tracking, event: Event) -> None:
    repeated = any(
        (ask["tool"], ask["detail"]) == (event.tool, shorten(event.text)) and _means(event, ask)
        for ask in track.asks
    )
    if repeated or (track.asks and not event.tool and not event.approvable):
        return
    track.drop_vague_asks()
    call = next((call for call in reversed(track.calls) if event.tool and _means(event, call)), None)
    track.asked += 1
    ask = Ask(
        id=event.call or (call["id"] if call else ""),
        tool=event.tool,
        detail=shorten(event.text),
        subagent=event.subagent,
        request=f"{agent.launch}-{track.asked}",
        approvable=event.approvable,
    )
    track.asks = [*track.asks, ask][-MOST_OPEN:]


def _answered(agent: Agent, track: Tracking, event: Event) -> None:
    """One that names no call answers the question on show."""
    track.asks = [ask for ask in track.asks if ask["id"] != event.call] if event.call else track.asks[1:]


def _turn_over(agent: Agent, track: Tracking, event: Event) -> Changes:
    if event.turn:
        track.remember(f"turn {event.turn}", *[f"cut {event.turn}"] * (event.kind != "turn_end"))
    track.close(lambda call: not (call["subagent"] and event.background))
    track.compacting, track.turn = False, event.turn
    if event.kind in ("error", "blocked"):
        track.phase, track.trouble = ENDINGS[event.kind], shorten(event.text)
        return {"resets_at": event.resets_at}
    if track.phase not in ("Error", "Blocked"):  # Some agents follow a failure with an ordinary end.
        track.phase = "Idle"
    if event.kind == "interrupt":
        return {}
    return {"background": event.background, "last_message": shorten(event.text, 500) or agent.last_message}


def _subagent_end(agent: Agent, track: Tracking, event: Event) -> None:
    track.close(lambda call: call["subagent"] == event.subagent)


def _compaction(agent: Agent, track: Tracking, event: Event) -> None:
    track.compacting = event.kind == "compact_start"


def _leaving(agent: Agent, track: Tracking, event: Event) -> None:
    track.close(lambda _: True)
    track.session = ""


def _ended(agent: Agent, track: Tracking, event: Event) -> Changes:
    track.close(lambda _: True)
    outer, track.outer, track.compacting = track.outer or {}, None, False
    track.session, track.phase = outer.get("session", ""), "Idle" if outer else "NoAgent"
    return {**outer, "background": False}


RULES: dict[Kind, Callable[[Agent, Tracking, Event], Changes | None]] = {
    "started": _started,
    "prompt": _prompt,
    "busy": _busy,
    "tool_start": _tool_start,
    "tool_end": _tool_end,
    "ask": _ask,
    "answered": _answered,
    **dict.fromkeys(ENDINGS, _turn_over),
    "subagent_end": _subagent_end,
    "compact_start": _compaction,
    "compact_end": _compaction,
    "leaving": _leaving,
    "ended": _ended,
}
