"""The one-line questions at the foot of the cards."""

from typing import TYPE_CHECKING, ClassVar

from textual import getters
from textual.binding import Binding, BindingType
from textual.widgets import Input

if TYPE_CHECKING:
    from dad.tui.app import Sidebar


class Prompt(Input):
    DEFAULT_CSS = """
    Home Prompt, Home Prompt:focus {
        dock: bottom; height: 3; padding: 0 1;
        color: $foreground; background: $surface; background-tint: transparent;
        border: round $primary; border-title-style: bold; border-subtitle-color: $muted;
    }
    Home Prompt > .input--cursor {
        color: $surface !important; background: $foreground !important; text-style: underline !important;
    }
    """
    SCOPED_CSS = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]
    if TYPE_CHECKING:
        app = getters.app(Sidebar)

    def __init__(self, title: str, value: str, subject: str = "") -> None:
        super().__init__(value, max_length=200)
        self.border_title, self.border_subtitle, self.subject = title, "Enter · Esc", subject
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.screen.set_focus(self)

    def on_input_submitted(self) -> None:
        self.app.commands.end_prompt()

    def action_cancel(self) -> None:
        self.app.commands.end_prompt()


class Filter(Prompt):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "move('down')"), Binding("up", "move('up')")]

    def on_input_changed(self) -> None:
        self.app.board.filter = self.value
        self.app.changed()

    def action_move(self, way: str) -> None:
        self.app.perform(f"move_{way}")

    def action_cancel(self) -> None:
        self.app.perform("clear_filter")
        super().action_cancel()


class Rename(Prompt):
    def on_input_submitted(self) -> None:
        if self.value.strip():
            self.app.attempt(self.app.call("agent.rename", agent=self.subject, name=self.value.strip()))
