"""The Schedules manager."""

import asyncio
import time
from contextlib import suppress
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from dad.core.durations import age
from dad.errors import DadError
from dad.tui.dialog import Confirm, Dialog, Menu
from dad.tui.picker import DirectoryPicker
from dad.tui.scene import short_path
from dad.tui.schedule_forms import AuthoringForm, ScheduleForm
from dad.tui.spans import Span, one_line, printable, spread

WIDTH = 110
TONES = {"live": "green", "finished": "green", "running": "blue", "failed": "red", "skipped": "yellow"}
EMPTY = "\nNo schedules. Press a to add one, or A to describe one to an agent."
Record = dict[str, Any]


def _cell(text: str, tone: str, room: int) -> tuple[Span, ...]:
    return spread(((one_line(text), tone),), (("  ", ""),), room)


def _clock(moment: float) -> str:
    return time.strftime("%a %d %b %H:%M", time.localtime(moment))


class SchedulesScreen(Dialog[None]):
    DEFAULT_CSS = f"""
    SchedulesScreen #box {{ width: {WIDTH}; height: 32; }}
    SchedulesScreen #box Menu {{ max-height: 35%; }}
    SchedulesScreen #warnings {{ max-height: 4; padding: 0 1; color: $warning; }}
    SchedulesScreen #status {{ max-height: 3; padding: 0 1; color: $primary; }}
    SchedulesScreen #status.failed {{ color: $error; }}
    SchedulesScreen #box #hints {{ margin-top: 0; }}
    SchedulesScreen VerticalScroll {{ height: 1fr; padding: 0 1; border-top: solid $faint; }}
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "add"),
        Binding("A", "add_with_agent"),
        Binding("e,enter", "edit", priority=True),
        Binding("E", "edit_with_agent"),
        Binding("d", "delete"),
        Binding("r", "run_now"),
        Binding("t", "switch"),
        Binding("g", "go"),
        Binding("q,s,S", "cancel"),
    ]
    HINTS = (
        ("a", "Add", "add"),
        ("e", "Edit", "edit"),
        ("A/E", "With agent", "add_with_agent"),
        ("r", "Run now", "run_now"),
        ("t", "Toggle", "switch"),
        ("d", "Delete", "delete"),
        ("Esc", "Close", "cancel"),
    )
    heading = "Schedules"

    def __init__(self) -> None:
        super().__init__()
        self.schedules: list[Record] = []
        self.rows: list[Text] | None = None
        self.menu, self.detail = Menu(), Static()
        self.warnings, self.status = Static(markup=False, id="warnings"), Static(markup=False, id="status")
        self.reading = asyncio.Lock()

    def body(self) -> ComposeResult:
        yield self.warnings
        yield self.menu
        yield VerticalScroll(self.detail, can_focus=False)
        yield self.status

    async def on_mount(self) -> None:
        await self._read()
        self.set_interval(1, self._read)

    @property
    def chosen(self) -> Record | None:
        return None if self.menu.highlighted is None else self.schedules[self.menu.highlighted]

    async def _read(self, select: str = "") -> None:
        async with self.reading:
            with suppress(DadError):  # The daemon is restarting; the next look will do.
                self._list(await self.app.call("schedule.list"), select)
        await self._describe()

    def _list(self, listing: Record, select: str) -> None:
        wanted = select or (self.chosen and self.chosen["name"])
        self.warnings.update(printable("\n".join(listing["warnings"])))
        self.warnings.display = bool(listing["warnings"])
        self.schedules = listing["schedules"]
        rows = list(map(self._row, self.schedules))
        if rows != self.rows or select:
            places = (at for at, schedule in enumerate(self.schedules) if schedule["name"] == wanted)
            self.rows = rows
            self.menu.fill(rows, next(places, self.menu.highlighted or 0))

    def _row(self, schedule: Record) -> Text:
        room = min(self.app.stage.size[0], WIDTH) - 9
        left = (
            *_cell(schedule["name"], "bold", room // 4),
            *_cell(schedule["status"], TONES.get(schedule["status"], "muted"), 10),
            (schedule["when"], ""),
        )
        next_at = schedule["next_at"]
        return self.text(spread(left, ((f"  {_clock(next_at) if next_at else '—'}", "muted"),), room))

    async def on_option_list_option_highlighted(self) -> None:
        await self._describe()

    async def _describe(self) -> None:
        if not (schedule := self.chosen):
            self.detail.update(self.text([(EMPTY, "muted")]))
            return
        with suppress(DadError):
            details = await self.app.call("schedule.get", name=schedule["name"])
            if schedule is self.chosen:
                self.detail.update(self.text(self._facts(schedule, details)))

    def _facts(self, schedule: Record, details: Record) -> list[Span]:
        fields, next_at = details["fields"], schedule["next_at"]
        facts = {
            "When": schedule["when"] + (f"; next in {age(next_at - time.time())}" if next_at else ""),
            "Opens": details["opens"],
            "In": short_path(details["directory"]),
            "Agent": schedule["agent"] and "still open; g goes there",
            "Prompt": fields["prompt"],
        }
        room = min(self.app.stage.size[0], WIDTH) - 17
        spans: list[Span] = []
        for label, fact in facts.items():
            spans += [(f"{label:8}", "muted"), *_cell(fact, "", room), ("\n", "")] if fact else []
        spans.append(("" if details["history"] else "\nIt has not run yet.", "muted"))
        for fire in reversed(details["history"]):
            outcome = fire["state"] + f" x{fire['count']}" * (fire["count"] > 1)
            spans += [
                (f"\n{_clock(fire['due_at'])}  ", "muted"),
                (f"{outcome:8}  ", TONES.get(fire["state"], "")),
            ]
            spans.append((one_line(fire["reason"]), ""))
        return spans

    def _say(self, text: str, failed: bool = False) -> None:
        self.status.update(printable(text))
        self.status.set_class(failed, "failed")

    async def _change(self, done: str, method: str, **params: Any) -> None:
        try:
            await self.app.call(method, **params)
            self._say(done)
        except DadError as error:
            self._say(str(error), failed=True)
        await self._read()

    def _saved(self, name: str) -> None:
        self._say(f"Saved schedule '{name}'")
        self.run_worker(self._read(name))

    def action_add(self) -> None:
        self.app.open(ScheduleForm(), self._saved)

    async def _fields(self) -> Record | None:
        """The chosen schedule as it is now, for a form."""
        try:
            details = self.chosen and await self.app.call("schedule.get", name=self.chosen["name"])
        except DadError as error:
            self._say(str(error), failed=True)
            return None
        return details["fields"] | {"directory": details["directory"]} if details else None

    async def action_edit(self) -> None:
        if fields := await self._fields():
            self.app.open(ScheduleForm(fields), self._saved)

    def action_add_with_agent(self) -> None:
        modes = {"schedule": "schedule", "schedule:issues": "schedule: issues"}
        self.app.open(
            DirectoryPicker(), lambda place: self.app.open(AuthoringForm(modes, *place), self._show)
        )

    async def action_edit_with_agent(self) -> None:
        if fields := await self._fields():
            modes = {f"schedule:edit:{fields['name']}": f"edit {fields['name']}"}
            self.app.open(AuthoringForm(modes, fields["directory"]), self._show)

    def _show(self, agent: Record) -> None:
        self.dismiss(None)
        self.app.commands.show_new(agent)

    async def action_go(self) -> None:
        if self.chosen and self.chosen["agent"]:
            with suppress(DadError):
                self._show(await self.app.call("agent.get", agent=self.chosen["agent"]))

    def action_delete(self) -> None:
        def confirmed(_: str) -> None:
            self.run_worker(self._change(f"Deleted schedule '{name}'", "schedule.remove", name=name))

        if self.chosen:
            name = self.chosen["name"]
            self.app.open(ConfirmDelete(name), confirmed)

    async def action_switch(self) -> None:
        if self.chosen:
            name, enable = self.chosen["name"], self.chosen["status"] == "disabled"
            done = f"{'Resumed' if enable else 'Paused'} schedule '{name}'"
            await self._change(done, "schedule.update", name=name, changes={"enabled": enable})

    def action_run_now(self) -> None:
        if self.chosen:
            self.run_worker(self._run(self.chosen["name"]))

    async def _run(self, name: str) -> None:
        try:
            skipped = (await self.app.call("schedule.run", name=name))["state"] == "skipped"
            self._say(f"'{name}' already running — skipped" if skipped else f"Ran schedule '{name}'")
        except DadError as error:
            self._say(f"Run-now failed: {error}", failed=True)
        await self._read()


class ConfirmDelete(Confirm):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss('Delete')"), Binding("n", "cancel")]

    def __init__(self, name: str) -> None:
        question = f"Delete '{name}' and its prompt? (y/n)"
        super().__init__("Delete schedule", question, "Delete", "its agents keep running")
