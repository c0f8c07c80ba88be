"""Everything around the cards: the tabs, the tiles and their titles, and the button bar."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from dad import paths
from dad.config.keybindings import Keymap
from dad.core.records import Agent
from dad.tmux.frame import sidebar_columns
from dad.tmux.frame_layout import Layout
from dad.tmux.frame_stage import Scene, Tile
from dad.tui import spans
from dad.tui.board import Board
from dad.tui.card import LOOKS, look
from dad.tui.colours import Colours
from dad.tui.spans import Clickable, Line, clip, one_line, plural, width

TWO_COLUMNS = 80
URGENT = ("Error", "Blocked", "WaitingForInput", "Working", "Thinking", "Compacting")


@dataclass
class View:
    """How this terminal looks at the board. None of it is saved."""

    typing: bool = False
    tiled: bool = False
    slim: bool = False
    zoomed: set[str] = field(default_factory=set)  # Tabs.
    unlocked: bool = False
    modal: str = ""  # `dialog` or `prompt`.
    notice: Line = ()
    typed_ahead: list[list[str]] = field(default_factory=list)
    borrowed: dict[str, dict[str, str]] = field(default_factory=dict)  # Local windows onto remote agents.


class Director(NamedTuple):
    board: Board
    view: View
    keymap: Keymap
    colours: Colours
    size: tuple[int, int]

    @property
    def has_lock(self) -> bool:
        asked = paths.setting("EXPERIMENTAL").lower() in ("1", "true")
        return bool(self.board.run and (asked or self.board.settings.get("entry_lock")))

    @property
    def locked(self) -> bool:
        return self.has_lock and not self.view.unlocked

    @property
    def narrow(self) -> bool:
        return self.size[0] < TWO_COLUMNS

    @property
    def zoomed(self) -> bool:
        return self.board.tab in self.view.zoomed

    @property
    def layout(self) -> Layout:
        """Zooming leaves the sidebar one column, so that it can still take the keys."""
        percent = 25 if self.view.slim and self.board.run else 34
        columns = 1 if self.narrow or self.zoomed else sidebar_columns(self.size[0], percent)
        return Layout(*self.size, columns, 1)

    def on_stage(self) -> list[Agent | None]:
        selected, cards = self.board.selected, self.board.cards
        if not selected:
            return [None] if self.board.index.tabs[self.board.tab] else []
        if not self.view.tiled or self.layout.columns == 1:
            return [selected]
        page = self.layout.capacity
        first = [agent.id for agent in cards].index(selected.id) // page * page
        return list(cards[first : first + page])

    def scene(self) -> Scene:
        view, selected, agents = self.view, self.board.selected, self.on_stage()
        layout = self.layout._replace(tiles=len(agents))
        rooms = [area.width for row in layout.grid for area in row]
        one_column = bool(view.modal) if self.zoomed else self.narrow and not view.typing
        needs = len(self.board.index.needs)
        border = self.colours.tmux("faint").removeprefix("default,")
        return Scene(
            layout=layout,
            tiles=tuple(map(self._tile, agents, rooms)),
            current=agents.index(selected) if selected else None,
            typing=view.typing,
            typed_ahead=tuple(view.typed_ahead),
            covered=view.modal == "dialog" or (one_column and bool(agents)),
            title=self._tmux(self._heading()),
            note=self._tmux(self._note()),
            buttons=spans.ansi(sum((button.line for button in self.buttons()), ()), self.colours),
            options={
                "@tabs": self._ranges(self.tabs()),
                "@modal": "1" if view.modal else "",
                "@columns": str(layout.sidebar.width),
                "@caption": f"({needs}) dad" if needs else "dad",
                "pane-border-style": border,
                "pane-active-border-style": border,
                "window-style": self.colours.tmux("muted").removeprefix("default,"),
            },
        )

    def _tmux(self, line: Line) -> str:
        return spans.tmux(line, self.colours) if line else ""

    def _tile(self, agent: Agent | None, room: int) -> Tile:
        if not agent:
            return Tile("", "", "", locked=True)
        view, selected = self.view, agent is self.board.selected
        locked = self.locked and not agent.lead and agent.status != "WaitingForInput"
        tone = "muted" if not selected else "green.bold" if view.typing else "bold"
        left: Line = ((f" {'▸ ' * (selected and view.tiled)}{one_line(agent.name)} ", tone),)
        left += ((" [Z] ", "yellow.bold"),) * self.zoomed + ((" locked ", "yellow"),) * locked
        if self.layout.columns == 1 or view.tiled or agent.status == "Exited":
            mark, label, hue = look(agent)
            left += ((f" {mark} {label} ", hue),)
        right: Line = ()
        if selected and not view.typing:
            key = self.keymap.keys["dashboard"] or self.keymap.keys["focus_pane"]
            right = ((" COMMAND MODE", "yellow.bold"), (f" — {key} to type ", "muted"))
        if width(left + right) > room - 4:
            right = ()
        place: Line = ((f" {one_line(short_path(agent.dir))} ", "muted"),)
        left += place if width(left + place + right) <= room - 6 else ()
        title = self._tmux(clip(left, room - 3)) + (f"#[align=right]{self._tmux(right)}" if right else "")
        window = view.borrowed.get(agent.id, {}).get("tmux_window", agent.tmux_window)
        shared = window and sum(other.tmux_window == window for other in self.board.agents.values()) > 1
        return Tile(window, agent.tmux_pane if shared else "", title, locked)

    def _heading(self) -> Line:
        board, everyone = self.board, self.board.index.tabs[self.board.tab]
        if self.board.offline:
            return ((" no daemon ", "red.chip"),)
        if not board.loaded:
            return ((" starting… ", "muted"),)
        if self.view.modal == "dialog" or not everyone:
            return ()
        if board.filter:
            return (
                (f" /{one_line(board.filter)} ", "yellow.bold"),
                (f"{len(board.cards)} of {len(everyone)} ", "muted"),
            )
        count = plural(len(everyone), "role" if board.run else "agent")
        costs = [agent.cost_usd for agent in everyone if agent.cost_usd is not None]
        cost = f" · ${sum(costs):.2f}{'+' * (len(costs) < len(everyone))}" if costs else ""
        done = " · done" if board.run and board.run.done_at else ""
        return ((f" {count}{cost}{done} ", "muted"),)

    def _note(self) -> Line:
        keys, agent = self.keymap.keys, self.board.selected
        if self.view.notice:
            return self.view.notice
        if self.board.offline:
            return ((f" The daemon is not running. Waiting for it; {keys['resume']} starts it. ", "red"),)
        if self.view.typing and agent and self._tile(agent, 0).locked:
            way_out = f"{keys['dashboard']} then {keys['toggle_orchestration_lock']}"
            return ((f" Pane locked — {way_out} to unlock ", "yellow.bold"),)
        return ()

    def tabs(self) -> list[Clickable]:
        """As many as fit around the open one, then the count of what needs you."""
        board, ids = self.board, list(self.board.index.tabs)
        count = len(board.index.needs)
        wording = f" ◆ {count} need{'s' * (count == 1)} you "
        needs = [Clickable(((wording, "magenta.chip"),), ("inbox",))] if count else []
        brand = [] if self.narrow else [Clickable(((" dad ", "accent.bold"), (" ", "")), ("palette",))]
        room = self.size[0] - _width(brand + needs)
        tabs = [self._tab(id, min(room - 14, 28)) for id in ids]
        here = ids.index(board.tab)
        first, end = 0, len(ids)
        while end - first > 1 and sum(map(_width, tabs[first:end])) > room - 10 * (end - first < len(ids)):
            first, end = (first + 1, end) if here - first > end - 1 - here else (first, end - 1)
        shown = brand + [Clickable(((f" ‹{first} ", "muted"),), ("open_tab", ids[first - 1]))] * bool(first)
        shown += [piece for tab in tabs[first:end] for piece in tab]
        if end < len(ids):
            shown.append(Clickable(((f" {len(ids) - end}› ", "muted"),), ("open_tab", ids[end])))
        return [*shown, Clickable(((" " * (self.size[0] - _width(shown + needs)), ""),)), *needs]

    def _tab(self, id: str, room: int) -> list[Clickable]:
        board, run = self.board, self.board.runs.get(id)
        name = "Dashboard" if not run else f"{run.host}:{run.name}" if run.host else run.name
        [(name, _)] = clip(((one_line(name), ""),), max(room, 4))
        statuses = {agent.status for agent in board.index.tabs[id]}
        urgent = next((LOOKS[status] for status in URGENT if status in statuses), None)
        if id == board.tab:
            tone = cross = "accent.chip"
        else:
            name, tone, cross = (
                (f"{urgent.mark} {name}", urgent.tone, "faint") if urgent else (name, "muted", "faint")
            )
        # Each part starts with a space, since tmux gives a range's first cell to the range before.
        end = (
            Clickable(((" × ", cross),), ("close_tab", id))
            if run
            else Clickable(((" ", tone),), ("open_tab", id))
        )
        return [Clickable(((f" {name}", tone),), ("open_tab", id)), end, Clickable(((" ", ""),))]

    def _ranges(self, pieces: list[Clickable]) -> str:
        marked, column = "", 0
        for piece in pieces:
            marked += f"#[range=user|{column}]{self._tmux(piece.line)}#[norange]"
            column += width(piece.line)
        return marked

    def _offers(self) -> list[tuple[str, str, int]]:
        """Each button's action, its label, and how soon it gives way when the bar is full."""
        board, view, agent = self.board, self.view, self.board.selected
        layout = ("toggle_layout", "Stack" if view.tiled else "Tile", 5)
        needed = [("next_attention", "Needs you", 2)] * bool(board.index.needs)
        if view.typing:
            return [("dashboard", "Command mode", 0), ("new_pane", "New", 1), *needed, layout]
        offers = [("dashboard", "Back to pane", 0)] * bool(agent) + [("new_pane", "New", 1)]
        if agent:
            offers += [
                ("approve_permission", "Approve", 0),
                ("deny_permission", "Deny", 0),
            ] * agent.approvable
            offers += [("resume", "Resume" if agent.session else "Restart", 0)] * (agent.status == "Exited")
            offers += [("cancel_message", "Cancel message", 2)] * (agent.id in board.index.waiting)
            offers += [*needed, ("close_pane", "Close", 3), *[("timeline", "Timeline", 3)] * bool(board.run)]
            offers += [("toggle_zoom", "Unzoom", 0) if self.zoomed else ("toggle_zoom", "Zoom", 6), layout]
            offers += [("filter", "Filter", 6), ("rename", "Rename", 7), ("diff", "Diff", 6)]
            if agent.kind and not board.run and agent.dir not in board.value("never-generate", []):
                offers.append(("generate_config", "Generate", 8))
        offers += [("inbox", "Inbox", 5), ("open_scheduled_tasks", "Schedules", 7), ("palette", "Find", 4)]
        return [*offers, ("help", "Help", 0), ("quit", "Quit", 3)]

    def buttons(self) -> list[Clickable]:
        chip = (" TYPING ", "green.chip") if self.view.typing else (" COMMAND ", "yellow.chip")
        ranked = [(0, Clickable((chip,), ("dashboard",)))] + [
            (rank, Clickable(((f"  {key}", "accent.bold"), (f" {label}", "")), (action,)))
            for action, label, rank in self._offers()
            if (key := self.keymap.keys[action])
        ]
        while len(ranked) > 1 and _width([button for _, button in ranked]) > self.size[0]:
            ranked.remove(max(reversed(ranked), key=lambda entry: entry[0]))
        return [button for _, button in ranked]


def _width(pieces: list[Clickable]) -> int:
    return sum(width(piece.line) for piece in pieces)


def under(pieces: list[Clickable], column: int) -> tuple[str, ...]:
    for piece in pieces:
        if (column := column - width(piece.line)) < 0:
            return piece.click
    return ()


def short_path(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if (path + "/").startswith(home + "/") else path
