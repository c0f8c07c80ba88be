"""What every dialog is built on. While one is open, the sidebar covers the whole frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from rich.text import Text
from textual import events, getters, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.strip import Strip
from textual.widgets import OptionList, Static

from dad.tui import spans

if TYPE_CHECKING:
    from dad.tui.app import Sidebar

Result = TypeVar("Result")
Hint = tuple[str, str, str]  # The key as shown, what it does, and the dialog's action that a click runs.


class Dialog(Screen[Result | None]):
    """A titled box over a faded picture of the deck. Give it `heading`, `HINTS` and `body`.

    Esc dismisses it with None. Size it with CSS on `#box`, or add the class `large`. Reach the daemon with
    `await self.app.call(...)` inside `self.app.attempt(...)`, which shows a `DadError` as a toast.
    """

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: ansi_default;
        #box {
            width: 72; max-width: 100%; height: auto; max-height: 100%;
            padding: 1 2 0 2;
            color: $foreground; background: $surface;
            border: round $primary;
            border-title-style: bold; border-title-color: $primary; border-subtitle-color: $muted;
        }
        &.large #box { width: 94%; max-width: 160; height: 94%; }
        #hints { height: 1; margin-top: 1; }
        #box .field > Label.current { color: $primary; text-style: bold; }
        .muted { color: $muted; }
        OptionList, OptionList:focus {
            height: auto; max-height: 100%; padding: 0; border: none;
            background: $surface; background-tint: transparent;
            text-wrap: nowrap; text-overflow: ellipsis;
            & > .option-list--option { padding: 0 1; }
            & > .option-list--option-highlighted {
                color: $block-cursor-foreground; background: $block-cursor-background;
                text-style: $block-cursor-text-style;
            }
        }
        Input, Input:focus, Input:ansi {
            height: 1; padding: 0 1; border: none; color: $foreground; background: $panel;
        }
        Input:focus { background: $block-cursor-background; background-tint: transparent; }
        Input > .input--placeholder { color: $muted; text-style: none; }
        Input > .input--cursor {
            color: $surface !important; background: $foreground !important; text-style: underline !important;
        }
        * { scrollbar-size-vertical: 1; }
    }
    """
    SCOPED_CSS = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]
    HINTS: ClassVar[Sequence[Hint]] = (("Esc", "Close", "cancel"),)
    heading = ""
    if TYPE_CHECKING:
        app = getters.app(Sidebar)

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(spans.one_line(self.heading))
            yield from self.body()
            yield Horizontal(*map(HintButton, self.HINTS), id="hints")

    def on_descendant_focus(self) -> None:
        for label in self.query(".field > Label"):
            label.set_class(self.focused in label.siblings, "current")

    def render_line(self, y: int) -> Strip:
        text = self.app.backdrop[y] if y < len(self.app.backdrop) else ""
        return spans.strip(((text, "faint"),), self.app.colours).adjust_cell_length(self.size.width)

    def text(self, line: Iterable[spans.Span]) -> Text:
        return spans.rich(line, self.app.colours)

    def offer(self, *actions: str) -> None:
        """Show only the hints for these actions."""
        for button in self.query(HintButton):
            button.display = button.action in actions

    def action_cancel(self) -> None:
        self.dismiss(None)


class HintButton(Static):
    DEFAULT_CSS = """
    HintButton { width: auto; padding: 0 1; color: $muted; }
    HintButton:hover { background: $panel; }
    """

    def __init__(self, hint: Hint) -> None:
        key, label, self.action = hint
        super().__init__(Content.assemble((key, "bold $primary"), " ", label))

    async def on_click(self) -> None:
        await self.app.run_action(self.action, self.screen)


class Menu(OptionList):
    """A list that also moves with j and k."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "cursor_down"), Binding("k", "cursor_up")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Textual cannot page a list that has no room or no options."""
        return not action.startswith("page_") or bool(self.size and self.option_count)

    def fill(self, prompts: Iterable[Text], highlighted: int = 0) -> None:
        self.set_options(map(Content.from_rich_text, prompts))
        self.highlighted = min(highlighted, self.option_count - 1) if self.option_count else None

    def retitle(self, prompts: Sequence[Text]) -> None:
        """New words for the same options, which leaves the highlight and the scrolling as they are."""
        for index, prompt in enumerate(map(Content.from_rich_text, prompts)):
            if prompt != self.get_option_at_index(index).prompt:
                self.replace_option_prompt_at_index(index, prompt)


class Browser(Menu):
    """A list with a preview: one click highlights, and a second chooses."""

    def on_click(self, event: events.Click) -> None:
        if (clicked := event.style.meta.get("option", self.highlighted)) != self.highlighted:
            self.highlighted = clicked
            event.prevent_default()


class Option(NamedTuple):
    label: str
    effect: str = ""
    dangerous: bool = False


class Choice(Dialog[str]):
    """A question. It answers with the label chosen; the first option is the default."""

    DEFAULT_CSS = "Choice #box { width: 64; } Choice #question { margin: 0 1 1 1; max-height: 12; }"
    HINTS = (("↑↓", "Choose", "next"), ("Enter", "Confirm", "confirm"), ("Esc", "Cancel", "cancel"))

    def __init__(self, heading: str, question: str, *options: Option) -> None:
        super().__init__()
        self.heading, self.question, self.options = heading, question, options

    def body(self) -> ComposeResult:
        if self.question:
            yield Static(spans.printable(self.question), markup=False, id="question")
        yield Menu()

    def on_mount(self) -> None:
        room = max(len(option.label) for option in self.options) + 3
        self.query_one(Menu).fill(
            self.text([(label.ljust(room), "red.bold" if dangerous else "bold"), (effect, "muted")])
            for label, effect, dangerous in self.options
        )

    def add(self, sentence: str) -> None:
        self.question += f"\n{sentence}"
        for question in self.query("#question").results(Static):
            question.update(spans.printable(self.question))

    def action_next(self) -> None:
        self.query_one(Menu).action_cursor_down()

    def action_confirm(self) -> None:
        self.query_one(Menu).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.choose(event.option_index)

    def choose(self, index: int) -> None:
        self.dismiss(self.options[index].label)


class Confirm(Choice):
    """Cancel, which is the default, or one dangerous thing. Keys typed before it appeared are thrown away."""

    def __init__(self, heading: str, question: str, label: str, effect: str) -> None:
        super().__init__(heading, question, Option("Cancel", "change nothing"), Option(label, effect, True))

    @on(events.Mount)
    def _appear(self, event: events.Mount) -> None:
        self.app.keyboard.discard_before = event.time

    def choose(self, index: int) -> None:
        self.dismiss(self.options[index].label if index else None)
