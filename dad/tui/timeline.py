"""Who asked whom for what in an orchestration, with each task and report as Markdown."""

import time
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Markdown

from dad.core.durations import age
from dad.core.records import revive
from dad.core.runs import Run, Task
from dad.errors import DadError
from dad.tui.dialog import Dialog, Menu
from dad.tui.spans import one_line, printable, spread

STATES = {"sending": ("◌", "muted"), "working": ("●", "green"), "done": ("✓", "blue"), "failed": ("✕", "red")}
LONGEST = 20_000  # Characters of one text; Markdown takes seconds to lay out much more.


class Timeline(Dialog[None]):
    DEFAULT_CSS = """
    Timeline #box Menu { max-height: 35%; }
    Timeline VerticalScroll {
        height: 1fr; margin-top: 1; border-top: solid $faint; border-title-color: $primary;
        border-title-style: bold;
    }
    Timeline Markdown { padding: 1 1 0 1; color: $foreground; background: $surface; }
    Timeline #box MarkdownHeader { margin: 0 0 1 0; content-align: left top; color: $primary; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,t", "cancel"),
        Binding("tab,left,right,h,l", "flip", priority=True),
        Binding("pagedown,space", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
    ]
    HINTS = (
        ("Tab", "Task or report", "flip"),
        ("PageDown", "Read on", "page(1)"),
        ("Esc", "Close", "cancel"),
    )
    DEFAULT_CLASSES = "large"

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.heading = run, f"Timeline of {run.name}"
        self.tasks: list[Task] = []
        self.open_tasks: list[Task] | None = None
        self.wants_task = False
        self.reading = ""
        self.menu, self.page = Menu(), Markdown(open_links=False)
        self.pane = VerticalScroll(self.page, can_focus=False)

    def body(self) -> ComposeResult:
        yield self.menu
        yield self.pane

    def on_mount(self) -> None:
        self._keep_up()
        self.set_interval(1, self._keep_up)

    def on_resize(self) -> None:
        self.menu.retitle(list(map(self._row, self.tasks)))

    def _keep_up(self) -> None:
        """The subscription holds only open tasks, so a change among them is the cue to ask for all."""
        self.on_resize()
        open_tasks = [task for task in self.app.board.tasks.values() if task.run == self.run.id]
        if open_tasks != self.open_tasks:
            self.open_tasks = open_tasks
            self.app.attempt(self._load())

    async def _load(self) -> None:
        found = await self.app.call("task.list", run=self.run.id)
        if self.is_attached:
            at = self.menu.highlighted
            self.tasks = sorted((revive(Task, task) for task in found), key=lambda task: task.created_at)
            self.menu.fill(map(self._row, self.tasks), len(self.tasks) - 1 if at is None else at)
            if not self.tasks:
                await self.page.update("Nothing has been delegated yet.")

    def _row(self, task: Task) -> Text:
        mark, tone = STATES.get(task.state, ("–", "muted"))
        sender = self.app.board.agents.get(task.sender)
        took = age((task.ended_at or time.time()) - task.created_at)
        left = (
            (time.strftime("%H:%M  ", time.localtime(task.created_at)), "muted"),
            (f"{one_line(sender.name) if sender else 'someone'} → ", "muted"),
            (one_line(task.role).ljust(max(len(each.role) for each in self.tasks) + 2), "bold"),
            (one_line(task.title), ""),
        )
        right = ((f"  {mark} {task.state:<7}", tone), (f"{took:>4}", "muted"))
        return self.text(spread(left, right, max(self.pane.size.width - 3, 20)))

    def on_option_list_option_highlighted(self) -> None:
        if (at := self.menu.highlighted) is not None:
            self.app.attempt(self._read(self.tasks[at]))

    async def _read(self, task: Task) -> None:
        noun = "report" if task.state == "done" and not self.wants_task else "task"
        if self.reading == (key := f"{noun}:{task.id}"):
            return
        self.reading = key
        try:
            text = await self.app.call("text.read", key=key)
        except DadError as error:
            text = str(error)
        if self.reading == key and self.is_attached:
            title = f"Report from {task.role}" if noun == "report" else f"Task for {task.role}"
            self.pane.border_title = Content(
                f" {one_line(f'{title} — {task.reason}' if task.reason else title)} "
            )
            rest = f"\n\n*{len(text) - LONGEST:,} more characters are in its file.*" * (len(text) > LONGEST)
            await self.page.update(printable(text[:LONGEST]) + rest)
            self.pane.scroll_home()

    def action_flip(self) -> None:
        self.wants_task ^= True
        self.on_option_list_option_highlighted()

    def action_page(self, by: int) -> None:
        self.pane.scroll_relative(y=by * (self.pane.size.height - 1))
