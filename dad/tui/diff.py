"""A unit's changes, to read and then check, land or hand back."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import OptionList, Static

from dad.core import patches, units
from dad.core.records import Agent, revive
from dad.errors import DadError
from dad.tui import spans
from dad.tui.colours import Colours
from dad.tui.dialog import Choice, Dialog, Menu, Option

LONGEST_LINE = 1000
TONES = {"yellow": "yellow.bold", "cyan": "accent", "green": "green", "red": "red"}


def _listed(path: str, clashing: bool) -> spans.Line:
    """The name comes first, since the list is narrow."""
    folder, _, name = spans.one_line(path).rpartition("/")
    return (f"⚠ {name}", "yellow") if clashing else (name, ""), (f" {folder}", "muted")


class Patch(ScrollView, can_focus=True):
    """Draws only the lines in view, so a patch of any size opens at once."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("space", "page_down"),
        Binding("g", "scroll_home"),
        Binding("G", "scroll_end"),
    ]

    def __init__(self, colours: Colours) -> None:
        super().__init__()
        self.colours = colours
        self.lines: Sequence[str] = ()

    def show(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.virtual_size = Size(min(max(map(len, lines), default=0), LONGEST_LINE), len(lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        line = self.lines[top + y][:LONGEST_LINE] if top + y < len(self.lines) else ""
        span = spans.printable(line.removesuffix("\r")), TONES.get(patches.colour(line) or "", "")
        strip = spans.strip((span,), self.colours).crop_extend(left, left + self.size.width, None)
        return strip.apply_style(self.rich_style)


class DiffScreen(Dialog[None]):
    DEFAULT_CLASSES = "large"
    DEFAULT_CSS = """
    DiffScreen #about { margin: 0 1 1 1; max-height: 6; }
    DiffScreen #panes { height: 1fr; }
    DiffScreen #panes Menu { width: 28%; height: 100%; margin-right: 1; }
    DiffScreen Patch { width: 1fr; background: $surface; overflow: auto auto; scrollbar-size-horizontal: 1; }
    """
    AUTO_FOCUS = "Patch"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "file(1)"),
        Binding("p", "file(-1)"),
        Binding("r", "reload"),
        Binding("c", "check"),
        Binding("l", "land"),
        Binding("q", "cancel"),
    ]
    HINTS = (
        ("n/p", "File", "file(1)"),
        ("r", "Reload", "reload"),
        ("c", "Check", "check"),
        ("l", "Land", "land"),
        ("Esc", "Close", "cancel"),
    )

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent, self.heading = agent, f"Changes: {agent.name}"
        self.unit: units.Unit | None = None
        self.starts: list[int] = []  # The line at which each file begins.

    def body(self) -> ComposeResult:
        yield Static("Reading the changes…", id="about")
        with Horizontal(id="panes"):
            yield Menu()
            yield Patch(self.app.colours)

    def on_mount(self) -> None:
        self.watch(self.query_one(Patch), "scroll_y", self._follow_scroll, init=False)
        self.action_reload()

    async def _call(self, method: str, **params: Any) -> Any:
        host = {"host": self.agent.host} if self.agent.host else {}
        return await self.app.call(method, unit=self.agent.id, **host, **params)

    def _say(self, status: spans.Span) -> None:
        heading = units.heading(self.unit) if self.unit else []
        lines = [(line, "yellow" if line.startswith("⚠") else "bold") for line in heading] + [status]
        text = self.text((f"{spans.one_line(line)}\n", tone) for line, tone in lines if line)
        text.rstrip()
        self.query_one("#about", Static).update(text)

    def action_reload(self) -> None:
        self.run_worker(self._load(), exclusive=True)

    async def _load(self, status: spans.Span = ("", ""), above: Sequence[str] = ()) -> None:
        try:
            found = await self._call("unit.diff")
        except DadError as error:
            self._say((str(error), "red"))
            return
        self.unit = revive(units.Unit, found["unit"])
        lines = [*above, *patches.preface(found["commits"], found["report"])]
        lines += found["patch"].split("\n") if found["patch"] else ["No changes yet."]
        lines += ["⚠ The patch is cut here, at 4 MiB."] * found["truncated"]
        files = patches.files(lines)
        self.starts = [start for start, _ in files]
        clashing = {file for files in self.unit.conflicts.values() for file in files}
        self._say(status)
        self.query_one(Patch).show(lines)
        names = [name for _, name in files[: patches.MOST_LISTED]]
        self.query_one(Menu).fill(self.text(_listed(name, name in clashing)) for name in names)

    def _follow_scroll(self, top: float) -> None:
        if top < self.query_one(Patch).max_scroll_y:  # At the very end, several files are in view.
            with self.prevent(OptionList.OptionHighlighted):
                self.query_one(Menu).highlighted = max(bisect_right(self.starts, top) - 1, 0)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.query_one(Patch).scroll_to(y=self.starts[event.option_index], animate=False)

    def action_file(self, step: int) -> None:
        menu = self.query_one(Menu)
        if menu.highlighted is not None:
            menu.highlighted += step
            menu.action_select()

    def action_check(self) -> None:
        self._run("Running the checks…", "unit.check")

    def action_land(self) -> None:
        if not self.unit:
            return
        ways = {
            Option("Merge", f"Check, then merge into {self.unit.base}"): {},
            Option("Merge or hand back", "Its agent gets any failure"): {"hand_back": True},
            Option("Pull request", "Check, push and open one"): {"pr": True},
        }

        def chosen(label: str | None) -> None:
            for option, params in ways.items():
                if option.label == label:
                    self._run("Landing…", "unit.land", **params)

        self.app.push_screen(Choice(f"Land {self.unit.name}", "", *ways), chosen)

    def _run(self, doing: str, method: str, **params: Any) -> None:
        """It goes on if this screen is closed, and then ends in a toast."""

        async def run() -> None:
            try:
                outcome, tone = (await self._call(method, **params)).get("summary", "Checks passed."), "green"
            except DadError as error:
                outcome, tone = str(error), "red"
            first, *output = outcome.split("\n")
            if self.is_attached:
                self.query_one(Patch).scroll_home(animate=False)
                self.run_worker(self._load((first, tone), [f"│ {line}" for line in output]), exclusive=True)
            else:
                self.app.notify(first, severity="error" if tone == "red" else "information")

        self._say((doing, "muted"))
        self.app.attempt(run())
