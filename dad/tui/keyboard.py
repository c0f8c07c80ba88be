"""Input, one event at a time and in the order in which it was typed.

Textual lets a key overtake the effects of the one before, so that `Enter` and a word typed quickly would land in
two fields. Here each event waits until the last has been dealt with.
"""

import asyncio
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

from dad.config.keybindings import BY_NAME, normalise
from dad.tmux.frame_keys import LEAVE_THE_PANE, MARK, tmux_names
from dad.tui.scene import under

if TYPE_CHECKING:
    from dad.tui.app import Sidebar

PAUSE = 1.0  # Seconds without a key that mean the user has looked up.


class Keyboard:
    def __init__(self, app: "Sidebar") -> None:
        self.app = app
        self.queue: asyncio.Queue[events.Event] = asyncio.Queue()
        self.awaited: list[Awaitable[Any]] = []  # What must finish before the next event is handled.
        self.discard_before = 0.0
        self._deaf_until = 0.0

    def strand(self) -> None:
        """The pane being typed into has gone. The rest of the sentence must not be taken for commands."""
        self.app.view.typing, self._deaf_until = False, time.monotonic() + PAUSE

    async def listen(self) -> None:
        app = self.app
        while True:
            event = await self.queue.get()
            while self.awaited:
                await self.awaited.pop(0)
                await self._settle()
            modal = len(app.screen_stack) > 1 or app.commands.prompt is not None
            if isinstance(event, events.Paste) and event.text.startswith(MARK):
                if app.view.typed_ahead:  # They are for the agent that is selected now.
                    await app.staged()
                self._hear(*event.text.split()[1:], modal=modal)
            elif isinstance(event, events.Key | events.Paste) and not modal:
                self._press(event)
            elif isinstance(event, events.Key) and event.key == "ctrl+c":
                app.perform("quit")
            elif not modal or event.time > self.discard_before:
                await App.on_event(app, event)
                if not isinstance(event, events.MouseMove):
                    await self._settle()

    def _press(self, event: events.Key | events.Paste) -> None:
        app = self.app
        if isinstance(event, events.Paste):
            if app.view.typing:
                self._pass_on("-l", "--", f"\x1b[200~{event.text}\x1b[201~")
            else:
                self._remind()
            return
        printable = event.is_printable and "alt+" not in event.key
        key = normalise(event.character or "" if printable else event.key)
        action = app.keymap.actions.get(key)
        if app.view.typing and not (action and action.anywhere):
            if key:
                self._pass_on(*(("-l", "--", event.character or "") if printable else tmux_names(key)[:1]))
        elif time.monotonic() < self._deaf_until:
            self._deaf_until = time.monotonic() + PAUSE
        elif action:
            app.view.notice = ()
            app.perform(action.name)
        else:
            self._remind()

    def _remind(self) -> None:
        if self.app.board.selected:
            self.app.notify(f"COMMAND MODE — {self.app.keymap.keys['dashboard']} to type", severity="warning")

    def _pass_on(self, *keys: str) -> None:
        self.app.view.typed_ahead.append(list(keys))
        self.app.changed()

    def _hear(self, what: str, *words: str, modal: bool) -> None:
        """What the frame's bindings and hooks say."""
        app, stage = self.app, self.app.stage
        if what == "size":
            stage.resized(*map(int, words))
            app.screen.refresh()
        elif what == "lost":
            stage.views.forget()
            app.view.borrowed = {}
        elif what == "focus":
            stage.refocused()
            app.view.typing = False
            tiles = dict(zip(stage.panes, app.director.on_stage(), strict=False))
            if agent := tiles.get(words[0]):
                app.commands.end_prompt()
                app.board.select(agent)
                app.perform("focus_pane")
        elif what == "key" and app.view.typing and not BY_NAME[words[0]].anywhere:
            self._pass_on(*tmux_names(app.keymap.keys[words[0]])[:1])
        elif what in ("key", "do"):
            self._deaf_until, app.view.notice = 0, ()
            if words[0] in LEAVE_THE_PANE:
                stage.refocused()
            if not modal or words[0] == "quit":
                app.perform(words[0])
        elif len(app.screen_stack) == 1:
            pieces = app.director.tabs() if what == "tab" else app.director.buttons()
            if words and (click := under(pieces, int(words[0]))):
                app.commands.end_prompt()
                app.perform(*click)
        app.changed()

    async def _settle(self) -> None:
        """Wait for the focused widget, its ancestors and the app to empty their queues, and for what that posts."""
        for _ in range(2):
            for pump in (self.app.focused or self.app.screen).ancestors_with_self:
                await _drained(pump)


async def _drained(pump: MessagePump) -> None:
    reached = asyncio.get_running_loop().create_future()
    if pump.is_running and pump.call_later(reached.set_result, None):
        ended = [] if isinstance(pump, App) else [pump.task]
        await asyncio.wait([reached, *ended], timeout=2, return_when=asyncio.FIRST_COMPLETED)
