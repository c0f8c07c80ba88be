"""The two ways to write a schedule: field by field, or by talking to an agent."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Checkbox, Input, Label, Static, TextArea

from dad.config import cron
from dad.errors import DadError
from dad.tui.dialog import Confirm, Dialog
from dad.tui.form import NewAgentForm
from dad.tui.scene import short_path
from dad.tui.spans import printable

LINES = {  # Each key's label and placeholder.
    "name": ("Name", ""),
    "cron": ("When", "minute hour day month weekday, such as 0 9 * * MON-FRI"),
    "timezone": ("Time zone", "This machine's"),
    "working_dir": ("Directory", ""),
    "command": ("Command", "claude, codex, …"),
    "shape": ("Shape", "By the directory, or: single, orchestration[:NAME]"),
}
SWITCHES = {
    "new_tab_per_fire": "Start a new agent for every run",
    "catch_up": "Run once after sleep or downtime",
}


class Tick(Checkbox):
    """Textual's box shows an X either way, and tells the states apart by colour alone."""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "✓" if self.value else " "


class ScheduleForm(Dialog[str]):
    """It answers with the name of the schedule that it saved."""

    DEFAULT_CSS = """
    ScheduleForm #box { width: 84; }
    ScheduleForm .field { height: auto; }
    ScheduleForm .field > Label { width: 11; padding-left: 1; color: $muted; }
    ScheduleForm .field > Input { width: 1fr; }
    ScheduleForm #words { margin-left: 12; max-height: 3; color: $success; }
    ScheduleForm #words.failed { color: $warning; }
    ScheduleForm #prompt-field { margin: 1 0; }
    ScheduleForm #box TextArea { width: 1fr; height: 4; padding: 0 1; border: none; background: $panel; }
    ScheduleForm #box TextArea:focus { background: $block-cursor-background; }
    ScheduleForm #box TextArea .text-area--cursor { color: $foreground; background: $surface; text-style: reverse; }
    ScheduleForm #box Tick { margin-left: 11; background: $surface; background-tint: transparent; }
    ScheduleForm #box Tick > .toggle--button { color: $success; background: $panel; }
    ScheduleForm #remark { padding: 0 1; color: $error; max-height: 3; }
    ScheduleForm #box #hints { margin-top: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save", priority=True),
        Binding("tab,down", "app.focus_next"),
        Binding("shift+tab,up", "app.focus_previous"),
    ]
    HINTS = (("Ctrl+s", "Save", "save"), ("Tab", "Next", "app.focus_next"), ("Esc", "Cancel", "cancel"))
    AUTO_FOCUS = "Input:enabled"

    def __init__(self, fields: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.editing = fields["name"] if fields else ""
        self.heading = "Edit Schedule" if fields else "New Schedule"
        settings = self.app.board.settings
        self.given = fields or {
            "working_dir": short_path(settings.get("default_dir") or os.environ.get("PWD") or "~"),
            "command": settings.get("default_command") or "claude",
        }
        self.untouched: dict[str, Any] = {}

    def body(self) -> ComposeResult:
        for key, (label, placeholder) in LINES.items():
            fixed = key == "name" and bool(self.editing)
            line = Input(printable(self.given.get(key, "")), placeholder, id=key, disabled=fixed)
            yield Horizontal(Label(label), line, classes="field")
            if key == "cron":
                yield Static(markup=False, id="words")
        prompt = TextArea(printable(self.given.get("prompt", "")), id="prompt", highlight_cursor_line=False)
        yield Horizontal(Label("Prompt"), prompt, classes="field", id="prompt-field")
        for key, label in SWITCHES.items():
            yield Tick(label, self.given.get(key, False), id=key, compact=True)
        yield Static(markup=False, id="remark")

    def on_mount(self) -> None:
        self.untouched = self.values
        self.on_input_changed()

    @property
    def values(self) -> dict[str, Any]:
        return {
            **{key: self.query_one(f"#{key}", Input).value.strip() for key in LINES},
            **{key: self.query_one(f"#{key}", Checkbox).value for key in SWITCHES},
            "prompt": self.query_one(TextArea).text,
        }

    @property
    def changes(self) -> dict[str, Any]:
        return {key: value for key, value in self.values.items() if value != self.untouched[key]}

    def on_input_changed(self) -> None:
        expression, words = self.values["cron"], self.query_one("#words", Static)
        try:
            if expression and "cron" in self.changes:
                cron.refuse_numeric_weekdays(expression)
            words.update(expression and cron.parse(expression).words())
            words.remove_class("failed")
        except DadError as error:
            words.update(printable(str(error).partition(": ")[2]))
            words.add_class("failed")

    def on_input_submitted(self) -> None:
        self.focus_next()

    async def action_save(self) -> None:
        """Only what was changed is written. A refusal leaves the form open with all that was typed."""
        try:
            if self.editing:
                await self.app.call("schedule.update", name=self.editing, changes=self.changes)
            else:
                await self.app.call("schedule.add", fields=self.values)
        except DadError as error:
            self.query_one("#remark", Static).update(printable(str(error)))
        else:
            self.dismiss(self.editing or self.values["name"])

    def action_cancel(self) -> None:
        def discard(_: str) -> None:
            self.dismiss(None)

        if self.changes:
            self.app.open(Confirm("Unsaved changes", "", "Discard", "lose what you typed"), discard)
        else:
            self.dismiss(None)


class AuthoringForm(NewAgentForm):
    heading = "Write a Schedule with an Agent"

    def __init__(self, modes: Mapping[str, str], dir: str, host: str = "") -> None:
        super().__init__(dir if host or os.path.isdir(dir) else os.path.expanduser("~"), host)
        self.title_field.value = "schedule"
        self.command.placeholder = "claude"
        self.modes.modes = [
            {"id": id, "label": label, "takes_command": True, "warning": ""} for id, label in modes.items()
        ]

    async def _load(self) -> None:
        self.modes.show(0)
