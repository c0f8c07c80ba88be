"""The sidebar: it follows the daemon, draws the cards, and keeps the frame in step."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App, ComposeResult
from textual.await_complete import AwaitComplete
from textual.geometry import Size
from textual.notifications import SeverityLevel
from textual.screen import Screen

from dad.client import Change, Client
from dad.config import keybindings
from dad.core.records import Agent
from dad.errors import DadError, Unreachable
from dad.tmux.control import TmuxError
from dad.tmux.frame_stage import Stage
from dad.tui import backdrop, spans
from dad.tui.board import Board
from dad.tui.cards import Cards
from dad.tui.colours import Colours
from dad.tui.commands import Commands
from dad.tui.keyboard import Keyboard
from dad.tui.scene import Director, View
from dad.tui.sidebar import log_crash

BELLS = {
    "WaitingForInput": "on_waiting_for_input",
    "Idle": "on_idle",
    "Error": "on_error",
    "Blocked": "on_error",
}
NOTICE_SECONDS = 4
SHORTEST_REDRAW = 0.025  # A flood of changes is drawn this often; a lone one is drawn at once.


class Home(Screen[None]):
    pass


class Sidebar(App[None], inherit_bindings=False):
    CSS = """
    Home { background: ansi_default; }
    Toast { width: 60; max-width: 100%; padding: 0 1; margin: 1 0 0 0; color: $foreground; }
    ToastRack { overflow-y: hidden; }
    """
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False

    def __init__(self, frame: str, colours: Colours, environment: dict[str, str]) -> None:
        super().__init__(ansi_color=True)
        self._frame, self.colours, self.environment = frame, colours, environment
        self.register_theme(colours.theme)
        self.set_reactive(App.theme, "dad")
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self.board, self.view, self.keymap = Board(), View(), keybindings.Keymap()
        self.cards, self.commands, self.keyboard = Cards(), Commands(self), Keyboard(self)
        self.stage: Stage
        self.backdrop: list[str] = []
        self._client: Client | None = None
        self._online, self._restage, self._staged, self._redraw = (asyncio.Event() for _ in range(4))
        self._notice_until = 0.0
        self._told: dict[str, Any] = {}
        self._followed = ""
        self._news = False
        self._pane_size: Size | None = None

    def get_default_screen(self) -> Screen[None]:
        return Home()

    def compose(self) -> ComposeResult:
        yield self.cards

    async def on_load(self) -> None:
        self.stage = await Stage.join(self._frame)
        self.stage.control.closed.add_done_callback(lambda _: os._exit(0))  # Its terminal has gone too.
        await self.stage.bind(self.keymap)
        for loop in (self._follow, self._direct):
            self.run_worker(loop())

    def on_mount(self) -> None:
        for loop in (self.keyboard.listen, self._paint, self._tick):
            self.run_worker(loop())
        self.call_after_refresh(lambda: self.run_worker(self._read_files()))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent | events.Paste) and not event.is_forwarded:
            self.keyboard.queue.put_nowait(event)
        elif not isinstance(event, events.Resize) or self._pane_size in (None, event.size):
            # Once the stage has set a size it stands: tmux reports its own up to 250 ms late.
            await super().on_event(event)

    def _handle_exception(self, error: Exception) -> None:
        log_crash(getattr(error, "error", error))
        super()._handle_exception(error)

    @property
    def director(self) -> Director:
        return Director(self.board, self.view, self.keymap, self.colours, self.stage.size)

    def perform(self, command: str, *arguments: str) -> None:
        getattr(self.commands, command)(*arguments)
        self.changed()

    def changed(self) -> None:
        self.view.typing &= len(self.screen_stack) <= 1  # A click on a pane can cross with a dialog opening.
        self.board.hold(self.view.typing)
        self._staged.clear()
        self._restage.set()
        self._redraw.set()

    async def staged(self) -> None:
        """Wait until the frame has caught up with every change."""
        await self._staged.wait()

    def open(self, dialog: Screen[Any], then: Callable[[Any], object] | None = None) -> None:
        """Show a dialog, and call `then` with its answer unless it is cancelled."""

        def answered(answer: Any) -> None:
            if then and answer is not None:
                then(answer)
            self.changed()

        self.commands.end_prompt()
        self.keyboard.awaited.append(self.push_screen(dialog, answered))
        self._change_screen()

    def pop_screen(self) -> AwaitComplete:
        self._change_screen()
        return super().pop_screen()

    def _change_screen(self) -> None:
        """Paint nothing until the pane has the size that the new screen is meant for."""

        async def hold() -> None:
            with self.batch_update(), suppress(TimeoutError):
                async with asyncio.timeout(0.5):
                    await self.staged()
                    while self._pane_size and not self._pane_size == self.size == self.screen.outer_size:
                        await asyncio.sleep(0.003)
            self.cards.redraw()
            self.screen.refresh(layout=True)

        self.changed()
        self.keyboard.awaited.append(asyncio.create_task(hold()))

    async def call(self, method: str, /, **params: Any) -> Any:
        """Call the daemon, waiting a while for one that is starting or being replaced."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._online.wait(), 10)
        if not self._client:
            raise Unreachable("the daemon is not running")
        return await self._client.call(method, **params)

    def attempt(self, work: Awaitable[Any]) -> None:
        """Run this in the background, and show why if it is refused."""

        async def guarded() -> None:
            try:
                await work
            except DadError as error:
                self.notify(str(error), severity="error")
            self.changed()

        self.run_worker(guarded())

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """A short message goes above the buttons; a long one, or one in a dialog, is a toast."""
        fits = len(message) < self.stage.size[0] - 6 and "\n" not in message
        if len(self.screen_stack) > 1 or self.director.narrow or not (fits or self.director.zoomed):
            super().notify(
                spans.printable(message), title=title, severity=severity, timeout=timeout or 8, markup=False
            )
        if len(self.screen_stack) == 1 and (fits or self.director.zoomed):
            tone = {"information": "accent", "warning": "yellow", "error": "red"}[severity]
            self.view.notice = ((f" {spans.one_line(message)} ", f"{tone}.bold"),)
            self._notice_until = time.monotonic() + (timeout or NOTICE_SECONDS * (1 + (severity == "error")))
            self.changed()

    async def _read_files(self) -> None:
        self.keymap = await asyncio.to_thread(keybindings.load)
        if problems := self.keymap.problems + await self.stage.bind(self.keymap):
            super().notify(
                spans.printable("\n\n".join(problems)), severity="warning", timeout=15, markup=False
            )
        self.changed()

    async def _follow(self) -> None:
        while True:
            with suppress(Unreachable):
                client = await Client.connect()
                try:
                    await self._absorb(client)
                finally:
                    client.close()
                    self._client, self.board.offline = None, self.board.loaded
                    self._online.clear()
                    self.changed()
            await asyncio.sleep(0.2 if self.board.loaded else 0.02)

    async def _absorb(self, client: Client) -> None:
        board = self.board
        async for changes in client.follow():
            if self._client:
                self._heed(changes)
                board.apply(changes)
            else:
                board.load(changes)
                self._client, self.board.offline, self._told = client, False, {"selection": board.selection}
                self._online.set()
                self._restage.set()
            if board.typed_into and board.typed_into not in board.agents:
                self.keyboard.strand()
                self.changed()
            self._news = True
            self._redraw.set()

    def _heed(self, changes: list[Change]) -> None:
        bell = self.board.settings.get("bell", {})
        for table, id, row in changes:
            if table == "values" and id == "keybindings":
                self.run_worker(self._read_files())
            before = self.board.agents.get(id) if table == "agents" else None
            if before and row and row["status"] != before.status:
                ready = (before.status, row["status"]) == ("Starting", "Idle")
                if bell.get("enabled") and bell.get(BELLS.get(row["status"])) and not ready:
                    self.bell()

    def _follow_the_lock(self) -> None:
        """Go to a role when it starts to wait, and back to the orchestrator when none does."""
        roles = self.board.cards if self.director.locked else []
        waiting = next((role for role in roles if role.status == "WaitingForInput"), None)
        released = any(role.id == self._followed for role in roles)
        target = waiting or next((role for role in roles if role.lead and released), None)
        if target and target.id != self._followed:
            self.perform("select", target.id)
        self._followed = waiting.id if waiting else ""

    async def _paint(self) -> None:
        while True:
            await self._redraw.wait()
            self._redraw.clear()
            if self._news:
                self._news = False
                self._follow_the_lock()
                self._restage.set()
            if len(self.screen_stack) == 1:
                self.cards.redraw()
            await asyncio.sleep(SHORTEST_REDRAW)

    async def _tick(self) -> None:
        """Move the clocks and spinners on, and tell the daemon what has settled since the last tick."""
        while True:
            await asyncio.sleep(0.5 - time.time() % 0.5)
            self._redraw.set()
            if self.view.notice and time.monotonic() > self._notice_until:
                self.view.notice = ()
                self.changed()
            await self.save()

    async def save(self) -> None:
        stage = Director(self.board, View(slim=self.view.slim), self.keymap, self.colours, self.stage.size)
        area, selection = stage.layout.stage, self.board.selection
        if client := self._client:
            with suppress(DadError):
                if self._told.get("area") != area:
                    await client.call("stage.size", columns=area.width, rows=area.height - 1)
                if self._told.get("selection") != selection:
                    await client.call("value.set", key="selection", value=selection)
                self._told = {"area": area, "selection": selection}

    async def _direct(self) -> None:
        self._restage.set()
        while True:
            if not self._restage.is_set():
                self._staged.set()
            await self._restage.wait()
            self._restage.clear()
            before = self.view.modal
            self.view.modal = (
                "dialog" if len(self.screen_stack) > 1 else "prompt" if self.commands.prompt else ""
            )
            self._borrow([agent for agent in self.director.on_stage() if agent and agent.host])
            try:
                if self.view.modal == "dialog" and before != "dialog":
                    self.backdrop = backdrop.draw(await self.stage.picture())
                elif before == "dialog" != self.view.modal and self._driver:
                    self._driver.write("\x1b[2J")  # Or tmux would squeeze the dialog into the narrow pane.
                scene, self.view.typed_ahead = self.director.scene(), []
                await self.stage.show(scene, self.board.loaded)
                if self.board.loaded and self._pane_size != (size := Size(*scene.sidebar_size)):
                    self._pane_size = size
                    self.post_message(events.Resize(size, size))
            except TmuxError:
                self.stage.resized(*self.stage.size)  # The terminal changed under it, and will say so.

    def _borrow(self, agents: list[Agent]) -> None:
        """Ask for a local window onto each remote agent that has just come on stage."""

        async def ask(id: str) -> None:
            window = await self.call("remote.terminal", agent=id)
            if id in self.view.borrowed:
                self.view.borrowed[id] = window

        before = self.view.borrowed
        self.view.borrowed = {agent.id: before.get(agent.id, {}) for agent in agents}
        for id in self.view.borrowed.keys() - before.keys():
            self.attempt(ask(id))
