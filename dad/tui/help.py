"""The help overlay, made from the active keys."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from dad.config.keybindings import ACTIONS, normalise
from dad.tui.dialog import Dialog
from dad.tui.spans import printable

HEADINGS = {"Anywhere": "From any pane", "Move": "Moving about", "Agent": "The selected agent"}
MOUSE = [
    ("click", "Select a card, tab or button"),
    ("double click", "Type into a card"),
    ("wheel", "Scroll a pane or the cards"),
    ("drag", "Copy text from a pane"),
]
COLUMNS = (("Anywhere", "Move", "Mouse"), ("Agent", "View", "Deck"))
ARROWS = {"Up": "↑", "Down": "↓", "Left": "←", "Right": "→"}


class Help(Dialog[None]):
    DEFAULT_CSS = """
    Help #box { width: 106; height: 31; }
    Help VerticalScroll { height: 1fr; }
    Help #columns { height: auto; }
    Help #columns Static { width: 1fr; padding: 0 1; }
    Help.-narrow #box { width: 60; height: 100%; }
    Help.-narrow #columns { layout: vertical; }
    Help.-narrow #columns Static { margin-bottom: 1; }
    Help #problems { color: $warning; margin: 0 1 1 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "cancel")]
    HINTS = (("↑↓", "Scroll", "page"), ("Esc", "Close", "cancel"))
    heading = "Keys"

    def body(self) -> ComposeResult:
        self.set_class(self.app.stage.size[0] < 104, "-narrow")
        with VerticalScroll():
            if problems := self.app.keymap.problems:
                yield Static(printable("\n".join(problems)), markup=False, id="problems")
            with Horizontal(id="columns"):
                for sections in COLUMNS:
                    yield Static(Text("\n\n").join(map(self._section, sections)))

    def _section(self, section: str) -> Text:
        rows = MOUSE if section == "Mouse" else self._keys(section)
        lines = [self.text([(f"{keys:<17}", "accent"), (what, "")]) for keys, what in rows]
        return Text("\n").join([self.text([(HEADINGS.get(section, section), "bold")]), *lines])

    def _keys(self, section: str) -> list[tuple[str, str]]:
        keymap, rows = self.app.keymap, []
        for action in ACTIONS:
            keys = " ".join(ARROWS.get(key, key) for key in keymap.all_keys(action.name)) or "unbound"
            if action.name == "jump_1":
                jumps = "".join(keymap.keys[f"jump_{n}"] + " " for n in range(1, 10))
                keys, action = jumps.replace("2 3 4 5 6 7 8", "…"), action._replace(help="Type into card N")
            if action.section == section and not action.help[-1].isdigit():
                rows.append((keys, action.help))
        return rows

    def on_key(self, event: events.Key) -> None:
        if normalise(event.key) == self.app.keymap.keys["help"] != "":
            event.stop()
            self.action_cancel()
        elif event.key in ("j", "k"):
            self.query_one(VerticalScroll).scroll_relative(y=1 if event.key == "j" else -1)

    def action_page(self) -> None:
        self.query_one(VerticalScroll).scroll_page_down()
