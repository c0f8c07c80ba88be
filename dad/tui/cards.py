"""The column of cards. It is one widget that builds only the visible cards and repaints only changed lines."""

import time
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING, Any

from textual import events, getters
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from dad.core.durations import age
from dad.core.records import Agent
from dad.tui import spans
from dad.tui.board import DASHBOARD
from dad.tui.card import ALARMS, Card, density, gist, need_look
from dad.tui.spans import Clickable as Row
from dad.tui.spans import Line, one_line, spread

if TYPE_CHECKING:
    from dad.tui.app import Sidebar

TALL = 27  # From this height on, the cards make room for what needs you; below it, that gets what they leave.
HOST_TONES = {"online": "green", "slow": "yellow", "offline": "red"}
LOGO = (
    "     ▄▄              ▄▄",
    " ▄▄▄▄██  ▄▄▄▄▄   ▄▄▄▄██",
    "██   ██  ▄▄▄▄██ ██   ██",
    "▀█▄▄▄██ ▀█▄▄▄██ ▀█▄▄▄██",
)
FIRST_STEPS = (
    ("new_pane", "Start an agent or a team"),
    ("palette", "Find any action"),
    ("help", "See every key"),
    ("quit", "Leave; agents keep running"),
)


class Cards(Widget):
    DEFAULT_CSS = "Cards { height: 1fr; }"
    if TYPE_CHECKING:
        app = getters.app(Sidebar)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.drawn: dict[str, Agent] = {}  # The cards as the user sees them.
        self.top = 0
        self.following = ""  # The selection that was last scrolled into view; the wheel may leave it.
        self.wheeled = False

    def redraw(self) -> None:
        room, height = self.size
        before, director = self.rows, self.app.director
        if room < 12 or height < 4:
            self.rows = []
        elif director.narrow and director.on_stage():  # The cards cover the bar, so they stand in for it.
            bar = sum((button.line for button in director.buttons()), ())
            self.rows = [*self._rows(room, height - 1), Row(bar, ("help",))]
        else:
            self.rows = self._rows(room, height)
        for y, (old, new) in enumerate(zip_longest(before, self.rows)):
            if old != new:
                self.refresh(Region(0, y, room, 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        """The lines are final as they are, so this skips Textual's pass for borders and padding."""
        return [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return spans.strip(self.rows[y].line if y < len(self.rows) else (), self.app.colours)

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self.rows) and (click := self.rows[event.y].click):
            self.app.perform(*click)
            if click[0] == "select" and event.chain > 1:
                self.app.perform("focus_pane")

    def on_mouse_scroll_down(self) -> None:
        self._wheel(1)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-1)

    def _wheel(self, by: int) -> None:
        self.top, self.wheeled = max(self.top + by, 0), True
        self.redraw()

    def _rows(self, room: int, height: int) -> list[Row]:
        board, now = self.app.board, time.time()
        if not board.loaded:
            return [Row(()), Row((("  Loading the deck…", "muted"),))]
        reserved = len(self._needs(room, height // 9, now)) if height >= TALL else 0
        if not board.index.tabs[board.tab] and not (board.tab == DASHBOARD and board.hosts):
            rows = self._welcome(room, height - reserved)
        elif board.filter and not board.cards:
            rows = [Row(()), Row((("  No card matches.", "muted"),))]
        else:
            rows = self._cards(room, height, height - reserved, now)
        needs = self._needs(room, min(height - len(rows) - 1, height // 4), now)
        return rows + [Row(())] * (height - len(needs) - len(rows)) + needs

    def _cards(self, room: int, full_height: int, height: int, now: float) -> list[Row]:
        board, entries = self.app.board, list(self._entries())
        selected = board.selected
        size = density(len(board.cards), room, full_height)
        built: dict[int, list[Row]] = {}

        def rows(at: int) -> list[Row]:
            if at not in built:
                number, entry = entries[at]
                if isinstance(entry, Agent):
                    card = Card(board, entry, number, entry is selected, now, self.app.keymap.keys)
                    built[at] = [Row(line, ("select", entry.id)) for line in card.lines(room, size)]
                else:
                    built[at] = _host(entry, room)
            return built[at]

        def first_that_shows(last: int) -> int:
            """The earliest top from which entry `last` is still whole, beside the two overflow counts."""
            top, left = last, height - len(rows(last)) - (last < len(entries) - 1)
            while top and (left := left - len(rows(top - 1))) >= (top > 1):
                top -= 1
            return top

        if selected and selected.id != self.following:
            self.following, self.wheeled = selected.id, False
        place = next((at for at, (_, entry) in enumerate(entries) if entry is selected), 0)
        self.top = min(self.top, len(entries) - 1)
        if not self.wheeled:
            self.top = min(max(self.top, first_that_shows(place)), place)
        if len(entries) - self.top <= height:
            self.top = min(self.top, first_that_shows(len(entries) - 1))

        shown = [_more("↑", entries[: self.top], room, -1)] if self.top else []
        end = self.top
        while end < len(entries) and (
            end == self.top or len(shown) + len(rows(end)) + (end < len(entries) - 1) <= height
        ):
            shown += rows(end)
            end += 1
        self.drawn = {entry.id: entry for _, entry in entries[self.top : end] if isinstance(entry, Agent)}
        if end < len(entries):
            shown.append(_more("↓", entries[end:], room, 0))
        return shown[:height]

    def _entries(self) -> Iterator[tuple[int, Any]]:
        """The numbered cards, with a heading before each host's."""
        board = self.app.board
        by_host = {
            host: list(group) for host, group in groupby(enumerate(board.cards, 1), lambda e: e[1].host)
        }
        for host in sorted({*by_host, *(board.hosts if board.tab == DASHBOARD else ())}):
            if host in board.hosts:
                yield 0, board.hosts[host]
            yield from by_host.get(host, ())

    def _needs(self, room: int, most: int, now: float) -> list[Row]:
        """The oldest items from every tab."""
        board = self.app.board
        if most < 1 or not (needs := board.index.needs):
            return []
        key = self.app.keymap.keys["next_attention"]
        title: Line = (("─", "faint"), (" Needs you ", "magenta.bold"), (f"{len(needs)} ", "magenta"))
        hint: Line = ((f" {key} ", "muted"), ("─", "faint")) if key and room > 30 else ()
        rows = [Row(spread(title, hint, room, ("─", "faint")), ("inbox",))]
        for item in needs[:most]:
            mark, _, tone = need_look(item)
            agent = board.agents.get(item.agent)
            who = f"{one_line(agent.name)}  " if agent else ""
            left = ((f" {mark} ", tone), (who, "bold"), (gist(item).removeprefix(who[:-1]), "muted"))
            rows.append(
                Row(spread(left, ((f" {age(now - item.since)} ", "muted"),), room), ("attend", item.id))
            )
        return rows

    def _welcome(self, room: int, height: int) -> list[Row]:
        keys = self.app.keymap.keys
        margin = (" " * max((room - 36) // 2, 0), "")
        rows = [Row((margin, (f"{line:>29}", "accent"))) for line in LOGO]
        rows += [Row(()), Row((margin, ("No agents on the Dashboard yet".center(36), "muted"))), Row(())]
        for name, text in FIRST_STEPS:
            if keys[name]:
                rows.append(Row((margin, (f"{keys[name]:>7}  ", "accent.bold"), (text, "")), (name,)))
        return ([Row(())] * ((height - len(rows)) // 2) + rows)[:height]


def _more(arrow: str, hidden: list[tuple[int, Any]], room: int, nearest: int) -> Row:
    agents = [entry for _, entry in hidden if isinstance(entry, Agent)]
    alarms = sum(agent.status in ALARMS for agent in agents)
    left: Line = ((f"  {arrow} {len(agents) or len(hidden)} more", "muted"),)
    right: Line = ((f"◆ {alarms} ", "magenta.bold"),) if alarms else ()
    return Row(spread(left, right, room), ("select", agents[nearest].id) if agents else ())


def _host(host: dict[str, Any], room: int) -> list[Row]:
    tone = HOST_TONES.get(host["state"], "muted")
    name = (("─", "faint"), (f" {one_line(host['id'])} ", "bold"))
    rows = [Row(spread(name, ((f" {host['state']} ", tone), ("─", "faint")), room, ("─", "faint")))]
    if host.get("detail"):
        rows.append(Row(spread(((f"  {one_line(host['detail'])}", "muted"),), (), room)))
    return rows
