"""The New Agent form. The daemon says which modes there are. It answers with the agent to show."""

import asyncio
import os
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.style import Style
from textual.widgets import Input, Label, Static

from dad.errors import DadError
from dad.tui.dialog import Dialog
from dad.tui.scene import short_path
from dad.tui.spans import one_line, printable

RECENT_KEPT = 10
FIELD_WIDTH = 59


class Modes(Static, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("right,l", "step(1)"), Binding("left,h", "step(-1)")]

    class Changed(Message):
        pass

    def __init__(self) -> None:
        super().__init__(" …")
        self.modes: list[dict[str, Any]] = []
        self.at = 0

    def show(self, at: int) -> None:
        self.at = at
        rows = [Content()]
        for index, mode in enumerate(self.modes):
            chip = Content.styled(
                f" {one_line(mode['label'])} ", "bold reverse $primary" if index == at else "$muted"
            )
            if rows[-1] and rows[-1].cell_length + chip.cell_length > FIELD_WIDTH:
                rows.append(Content())
            rows[-1] += chip.stylize(Style.from_meta({"mode": index}))
        self.update(Content("\n").join(rows))
        self.post_message(self.Changed())

    def action_step(self, by: int) -> None:
        if self.modes:
            self.show((self.at + by) % len(self.modes))

    def on_click(self, event: events.Click) -> None:
        if "mode" in event.style.meta:
            self.show(event.style.meta["mode"])


class NewAgentForm(Dialog[dict[str, Any]]):
    DEFAULT_CSS = """
    NewAgentForm #box { width: 76; }
    NewAgentForm .field { height: auto; margin-bottom: 1; }
    NewAgentForm .field > Label { width: 11; padding-left: 1; color: $muted; }
    NewAgentForm .field > Input, NewAgentForm .field > Modes, NewAgentForm #dir { width: 1fr; }
    NewAgentForm #dir { padding-left: 1; }
    NewAgentForm #remark { padding: 0 1; color: $warning; max-height: 6; }
    NewAgentForm #remark.failed { color: $error; }
    NewAgentForm #box #hints { margin-top: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "advance", priority=True),
        Binding("tab,down", "move(1)", priority=True),
        Binding("shift+tab,up", "move(-1)", priority=True),
    ]
    HINTS = (("Enter", "Next, then start", "submit"), ("←→", "Mode", "cycle"), ("Esc", "Cancel", "cancel"))
    AUTO_FOCUS = "Modes"
    heading = "New Agent"

    def __init__(self, dir: str, host: str = "") -> None:
        super().__init__()
        self.dir = dir
        self.where = {"dir": dir, "host": host} if host else {"dir": dir}
        self.modes = Modes()
        self.title_field = Input(one_line(os.path.basename(dir)), placeholder="Named after the directory")
        self.command = Input(placeholder="claude, codex, … or empty for a shell")
        self.starting = False

    def body(self) -> ComposeResult:
        board, host = self.app.board, self.where.get("host")
        self.command.value = board.settings.get("default_command") or board.value("last-command", "")
        place = Static(
            one_line(f"{host}:{self.dir}" if host else short_path(self.dir)), markup=False, id="dir"
        )
        fields = {"Directory": place, "Mode": self.modes, "Name": self.title_field, "Command": self.command}
        for label, field in fields.items():
            yield Horizontal(Label(label), field, classes="field", id=f"{label.lower()}-field")
        yield Static(markup=False, id="remark")

    async def on_mount(self) -> None:
        """Keys wait a moment for the modes, so that those typed ahead can choose one."""
        self.loading_modes = asyncio.ensure_future(self._load())
        await asyncio.wait([self.loading_modes], timeout=0 if "host" in self.where else 1)

    async def _load(self) -> None:
        try:
            self.modes.modes = await self.app.call("mode.list", **self.where)
        except DadError as error:
            self._remark(str(error), failed=True)
        else:
            self.modes.show(0)

    def _remark(self, text: str, failed: bool = False) -> None:
        for remark in self.query("#remark").results(Static):
            remark.update(printable(text))
            remark.set_class(failed, "failed")

    def on_modes_changed(self) -> None:
        mode = self.modes.modes[self.modes.at]
        self.query_one("#command-field").display = mode["takes_command"]
        self._remark(mode["warning"])

    @property
    def fields(self) -> list[Modes | Input]:
        return [self.modes, self.title_field, *[self.command] * self.query_one("#command-field").display]

    def action_cycle(self) -> None:
        self.modes.action_step(1)

    def action_move(self, by: int) -> None:
        fields = self.fields
        at = next((at for at, field in enumerate(fields) if field is self.focused), 0)
        self.set_focus(fields[(at + by) % len(fields)])

    def action_advance(self) -> None:
        if self.focused is self.fields[-1]:
            self.action_submit()
        else:
            self.action_move(1)

    def action_submit(self) -> None:
        if not self.starting:
            self.starting = True
            self.app.attempt(self._start())

    async def _start(self) -> None:
        """A refusal leaves the form open with all that was typed."""
        app = self.app
        try:
            await self.loading_modes
            if not self.modes.modes:
                return
            self._remark("Starting…")
            mode = self.modes.modes[self.modes.at]
            command = self.command.value.strip() if mode["takes_command"] else ""
            form = {"mode": mode["id"], "name": self.title_field.value.strip(), "command": command}
            local = {} if "host" in self.where else {"env": app.environment}
            agent = await app.call("mode.start", **self.where, **form, **local)
        except DadError as error:
            self._remark(str(error), failed=True)
            return
        finally:
            self.starting = False
        if self.is_active:
            self.dismiss(agent)
        if command:
            await app.call("value.set", key="last-command", value=command)
        if local:
            recent = dict.fromkeys([self.dir, *app.board.value("recent-dirs", [])])
            await app.call("value.set", key="recent-dirs", value=list(recent)[:RECENT_KEPT])
