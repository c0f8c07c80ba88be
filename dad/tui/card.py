"""What one card says, as lines of a given width."""

import os
import time
from typing import NamedTuple

from dad.core.durations import age
from dad.core.records import BUSY, Agent, Attention
from dad.tui.board import Board
from dad.tui.spans import Line, Span, one_line, plural, spread, width, wrap


class Look(NamedTuple):
    mark: str  # Differs between looks, so that nothing depends on colour.
    label: str
    tone: str


LOOKS = {  # The most urgent first.
    "Error": Look("✕", "Error", "red"),
    "Blocked": Look("■", "Blocked", "red"),
    "WaitingForInput": Look("◆", "Needs Input", "magenta"),
    "Working": Look("●", "Working", "green"),
    "Thinking": Look("◐", "Thinking", "blue"),
    "Compacting": Look("◒", "Compacting", "blue"),
    "Starting": Look("◌", "Starting", "muted"),
    "Idle": Look("○", "Idle", "muted"),
    "Exited": Look("□", "Exited", "muted"),
    "NoAgent": Look("·", "No agent", "muted"),
}
ALARMS = ("WaitingForInput", "Error", "Blocked")
NEED_LOOKS = {"approval": LOOKS["WaitingForInput"], "question": LOOKS["WaitingForInput"]}
NEED_LOOKS |= dict.fromkeys(("error", "undelivered", "exited", "schedule"), LOOKS["Error"])
NEED_LOOKS |= {"limit": LOOKS["Blocked"], "review": Look("✓", "Review", "green")}


class Density(NamedTuple):
    prompts: int
    tools: int
    height: int  # Of a card that is full and has nothing unusual to say.


SPACIOUS, NORMAL, COMPACT = Density(3, 3, 9), Density(1, 3, 7), Density(1, 1, 5)
SPACED_ROWS, ROWS, LINES = Density(0, 0, 3), Density(0, 0, 2), Density(0, 0, 1)
ROOM_FOR_A_LINE = 56


def density(cards: int, room: int, height: int) -> Density:
    """It ignores what the cards say, so that they keep their shape while agents work."""
    fitting = (
        each for each in (SPACIOUS, NORMAL, COMPACT, SPACED_ROWS, ROWS) if cards * each.height <= height
    )
    return next(fitting, LINES if room >= ROOM_FOR_A_LINE else ROWS)


def look(agent: Agent) -> Look:
    if agent.status == "Exited" and (code := agent.exit_code):
        return Look("✕", f"Exited {code}" if code > 0 else f"Killed {-code}", "red")
    return LOOKS.get(agent.status, LOOKS["Idle"])


def need_look(item: Attention) -> Look:
    return NEED_LOOKS.get(item.kind, Look("▲", "Notice", "yellow"))


def gist(item: Attention) -> str:
    """The question or the error itself, where there is one."""
    return one_line((item.kind in ("approval", "question", "error", "limit") and item.text) or item.title)


class Card(NamedTuple):
    board: Board
    agent: Agent
    number: int
    selected: bool
    now: float
    keys: dict[str, str]

    def lines(self, room: int, size: Density) -> list[Line]:
        if size.prompts:
            lines = self._box(room, size)
        elif size is LINES:
            lines = self._line(room)
        else:
            lines = [*self._row(room), spread((), (), room)][: size.height]
        if self.board.reachable(self.agent):
            return lines
        return [tuple((text, "faint") for text, _ in line) for line in lines]

    @property
    def _prompts(self) -> list[str]:
        """Without dad's own hand-offs: a task's title says more than the line that points at its file."""
        return [text for text in self.agent.prompts if not (self.agent.run and ".dot-agent-deck/" in text)]

    def _box(self, room: int, size: Density) -> list[Line]:
        agent, inside = self.agent, room - 4
        alarmed = agent.status in ALARMS
        edge = "accent" if self.selected else look(agent).tone if alarmed else "faint"
        prompts = [_marked("›", text, "") for text in self._prompts[-size.prompts :]]
        tools = [_tool(text) for text in agent.tools[-size.tools :]]
        if agent.status == "Idle" and agent.last_message:
            reply = wrap(one_line(agent.last_message), inside - 2, min(size.tools, 2))
            tools = [
                ((" " if row else "‹", "muted"), (f" {text}", "muted")) for row, text in enumerate(reply)
            ]
        news = [*self._alarm(inside, 2 if size is COMPACT else 4), *self._notes(inside, 2)]
        spare = max(size.height - 3 - len(news), 0)
        prompts = prompts[-spare:] if spare else []
        tools = tools[len(prompts) - spare :] if spare > len(prompts) and not alarmed else []
        body = [self._place(inside), *prompts, *news, *tools]
        rule, side = ("─", edge), (" │", edge)
        top = spread(*self._title(room - 2, rule), room - 2, rule)
        bottom = spread(*self._figures(room - 2), room - 2, rule)
        return [
            (("╭", edge), *top, ("╮", edge)),
            *((("│ ", edge), *spread(line, (), inside), side) for line in body),
            (("╰", edge), *bottom, ("╯", edge)),
        ]

    def _row(self, room: int) -> list[Line]:
        edge: Span = ("▎", "accent") if self.selected else (" ", "")
        indent = (" " * (3 + self._digits), "")
        doing = spread((indent, *self._doing(room - 11)), ((f" {self._quiet} ", "muted"),), room - 1)
        return [(edge, *spread(*self._title(room - 1, (" ", "")), room - 1)), (edge, *doing)]

    def _line(self, room: int) -> list[Line]:
        name, status = self._title(room, (" ", ""))
        left = (*spread(name[:3], ((" ", ""),), 20), *self._doing(room - 40))
        right = (*spread(status, (), 15), (f"{self._quiet:>3} ", "muted"))
        return [(("▎", "accent") if self.selected else (" ", ""), *spread(left, right, room - 1))]

    def _doing(self, room: int) -> Line:
        """The one thing most worth saying."""
        agent = self.agent
        if news := self._alarm(room, 1) or self._notes(room, 1):
            return news[0]
        if agent.status == "Working" and agent.tools:
            return _tool(agent.tools[-1])[1:]
        if agent.status == "Idle" and agent.last_message:
            return _marked("‹", agent.last_message, "muted")
        return _marked("›", self._prompts[-1], "muted") if self._prompts else self._place(0)

    @property
    def _quiet(self) -> str:
        last = self.agent.active_at or self.agent.since
        return age(self.now - last) if last else ""

    @property
    def _digits(self) -> int:
        return len(str(len(self.board.index.tabs[self.board.tab])))

    def _title(self, room: int, fill: Span) -> tuple[Line, Line]:
        agent = self.agent
        mark, label, tone = look(agent)
        if agent.status in BUSY and self.board.reachable(agent):
            mark = "◐◓◑◒"[int(self.now * 2) % 4]
        name: Line = (
            ("▸ ", "accent.bold") if self.selected else (f"{fill[0]} ", fill[1]),
            (f"{self.number:>{self._digits}} ", "accent" if self.selected else "muted"),
            (one_line(agent.name), "accent.bold" if self.selected else "bold"),
        )
        status: Line = ((f" {mark} {label} ", f"{tone}.bold" if agent.status in ALARMS else tone),)
        if width(name) + width(status) > room and room < 34:
            status = ((status[0][0].replace("Needs ", ""), status[0][1]),)
        for extra in (agent.role if agent.role != agent.name else "", agent.kind):
            if extra and width(name) + len(extra) + 3 + width(status) <= room:
                name += ((f" {one_line(extra)}", "muted"),)
        return name + ((" ", ""),) * (width(name + status) < room), status

    def _place(self, room: int) -> Line:
        agent = self.agent
        about = agent.description if agent.run else ""
        place: Line = ((one_line(about or os.path.basename(agent.dir) + "/"), "muted"),)
        model: Line = ((f"  {one_line(agent.model)}", "muted"),)
        return spread(place, model, room) if agent.model and width(place + model) <= room else place

    def _alarm(self, room: int, most: int) -> list[Line]:
        """Why it has stopped, and the keys that get it going again."""
        agent, tone = self.agent, look(self.agent).tone
        if agent.status == "Exited":
            offers = (
                (("resume", "resume"), ("restart", "restart")) if agent.session else (("resume", "restart"),)
            )
            return [self._hints(*offers)]
        if agent.status not in ALARMS:
            return []
        text = one_line(agent.detail) or look(agent).label
        if agent.approvable and agent.tool and not text.startswith(agent.tool):
            text = f"{one_line(agent.tool)}: {text}"
        if agent.resets_at:
            far = agent.resets_at - self.now > 86_400
            text = time.strftime(f"Resets {'%a ' * far}%H:%M · ", time.localtime(agent.resets_at)) + text
        lines: list[Line] = [((part, tone),) for part in wrap(text, room, most)]
        if agent.approvable and self.selected:
            lines.append(self._hints(("approve_permission", "approve"), ("deny_permission", "deny")))
        return lines

    def _hints(self, *offers: tuple[str, str]) -> Line:
        pairs = (((self.keys[name], "bold"), (f" {label}  ", "muted")) for name, label in offers)
        return tuple(span for pair in pairs if pair[0][0] for span in pair)

    def _notes(self, room: int, most: int) -> list[Line]:
        agent, index = self.agent, self.board.index
        lines = []
        if waiting := index.waiting.get(agent.id):
            held = next((message for message in waiting if message.state == "held"), None)
            why = f" held: {held.reason}" if held else " queued"
            tone = "yellow" if held else "muted"
            parts = wrap(one_line(f"{len(waiting)}{why}"), room - 2, most)
            lines += [_marked(" " if row else "▲", part, tone, tone) for row, part in enumerate(parts)]
        if task := index.tasks.get(agent.id):
            held_for = ((f" {age(self.now - (task.delivered_at or task.created_at))}", "muted"),)
            lines.append(spread(_marked("»", task.title, "", "accent"), held_for, room))
        if agent.background:
            lines.append(_marked("…", "work goes on in the background", "muted"))
        lines += map(_badge, agent.badges.values())
        if agent.limits:
            lines.append(_marked("!", agent.limits, "yellow", "yellow"))
        return lines

    def _figures(self, room: int) -> tuple[Line, Line]:
        agent = self.agent
        last = age(self.now - agent.active_at) if agent.active_at else ""
        usage = [
            f"${agent.cost_usd:.2f}" if agent.cost_usd is not None else "",
            f"{agent.context_percent:.0f}% ctx" if agent.context_percent is not None else "",
            f"{_rounded(agent.tokens)} tok" if agent.tokens is not None else "",
        ]
        known = [figure for figure in usage if figure]
        right = _dotted([last, plural(agent.tool_count, "tool") if agent.tool_count else ""])
        while known and width(_dotted(known) + right) >= room:
            known.pop()
        return _dotted(known), right


def _dotted(parts: list[str]) -> Line:
    return ((f" {' · '.join(filter(None, parts))} ", "muted"),) if any(parts) else ()


def _rounded(count: int) -> str:
    return (
        f"{count / 1e6:.1f}M" if count >= 999_500 else f"{count / 1e3:.0f}k" if count >= 1000 else str(count)
    )


def _marked(mark: str, text: str, tone: str, mark_tone: str = "muted") -> Line:
    return ((f"{mark} ", mark_tone), (one_line(text), tone))


def _badge(text: str) -> Line:
    return (
        _marked("⚠", text[2:], "yellow", "yellow")
        if text.startswith("⚠ ")
        else _marked("▪", text, "", "blue")
    )


def _tool(text: str) -> Line:
    name, space, argument = one_line(text).partition(" ")
    return (("  ", ""), (name.removesuffix(":"), "blue"), (space + argument, "muted"))
