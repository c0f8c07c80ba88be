"""Any action, agent or tab by a few letters of its name. It answers with the command to perform."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.fuzzy import FuzzySearch
from textual.widgets import Input, OptionList

from dad.config.keybindings import ACTIONS
from dad.tui.card import look
from dad.tui.dialog import Dialog, Menu
from dad.tui.spans import Span, one_line, spread

SHOWN = 50


class Entry(NamedTuple):
    mark: Span
    name: str
    aside: Span
    command: tuple[str, ...]


class Palette(Dialog[tuple[str, ...]]):
    DEFAULT_CSS = """
    Palette #box { height: 24; }
    Palette #box Menu { height: 1fr; margin-top: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,ctrl+n,tab", "move('down')", priority=True),
        Binding("up,ctrl+p,shift+tab", "move('up')", priority=True),
        Binding("enter", "confirm", priority=True),
    ]
    HINTS = (("↑↓", "Choose", "move('down')"), ("Enter", "Go", "confirm"), ("Esc", "Cancel", "cancel"))
    heading = "Find"

    def body(self) -> ComposeResult:
        self.entries = self.found = list(self._entries())
        self.search, self.menu = FuzzySearch(), Menu()
        self.menu.can_focus = False
        yield Input(placeholder="An agent, a tab or an action")
        yield self.menu

    def _entries(self) -> Iterator[Entry]:
        board = self.app.board
        for agent in board.agents.values():
            mark, label, tone = look(agent)
            yield Entry((mark, tone), one_line(board.full_name(agent)), (label, tone), ("select", agent.id))
        for run in board.runs.values():
            yield Entry(("▪", "blue"), one_line(run.name), ("tab", "muted"), ("open_tab", run.id))
        for action in ACTIONS:
            if not action.name.startswith(("jump_", "move_", "palette")):
                yield Entry(
                    ("›", "muted"), action.help, (self.app.keymap.keys[action.name], "accent"), (action.name,)
                )

    def on_resize(self) -> None:
        self._list()

    def on_input_changed(self) -> None:
        self._list()

    def _list(self) -> None:
        wanted = self.query_one(Input).value.strip()[:40]
        matches = [(self.search.match(wanted, e.name) if wanted else (1, ()), e) for e in self.entries]
        # Of equal matches, the shortest name is the likeliest.
        best = sorted(matches, key=lambda match: (-match[0][0], len(match[1].name) * bool(wanted)))
        shown = [(entry, letters) for (score, letters), entry in best if score][: SHOWN if wanted else None]
        self.found = [entry for entry, _ in shown]
        self.menu.fill(self._row(entry, set(letters)) for entry, letters in shown)

    def _row(self, entry: Entry, letters: set[int]) -> Text:
        left = ((f"{entry.mark[0]} ", entry.mark[1]), (entry.name, ""))
        row = self.text(spread(left, (entry.aside,), min(self.app.stage.size[0], 72) - 9))
        for at in letters:
            row.stylize(self.app.colours.tones["accent.bold"], at + 2, at + 3)
        return row

    def action_move(self, way: str) -> None:
        (self.menu.action_cursor_down if way == "down" else self.menu.action_cursor_up)()

    def action_confirm(self) -> None:
        self.menu.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self.found[event.option_index].command)
