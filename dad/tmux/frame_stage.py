"""Making the frame look as the sidebar wants it, with as few tmux commands as will do."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from dad.config.keybindings import Keymap
from dad.tmux.control import Control, TmuxError
from dad.tmux.frame import BAR, CONTROL_SESSION, SESSION, SIDEBAR
from dad.tmux.frame_keys import bindings
from dad.tmux.frame_layout import Area, Layout
from dad.tmux.frame_views import Views


class Tile(NamedTuple):
    window: str  # On the deck server; empty while there is none to show.
    pane: str
    title: str
    locked: bool


class Scene(NamedTuple):
    """Titles and tabs are in tmux's notation for styles; the buttons are in the terminal's."""

    layout: Layout
    tiles: tuple[Tile, ...]
    current: int | None  # The selected tile.
    typing: bool
    covered: bool  # The sidebar fills the window.
    title: str
    note: str
    buttons: str
    options: Mapping[str, str]
    typed_ahead: tuple[list[str], ...]  # Arguments for `send`: keys that beat the focus to the tile.

    @property
    def sidebar_size(self) -> tuple[int, int]:
        """Without the row that its title takes."""
        area = Area(0, 0, self.layout.width, self.layout.height) if self.covered else self.layout.sidebar
        return area.width, area.height - 1


class Stage:
    def __init__(self, control: Control, views: Views) -> None:
        self.control, self.views = control, views
        self.size = (0, 0)
        self.panes: list[str] = []  # The tiles'.
        self._focus, self._overtaken = SIDEBAR, False
        self._stale: list[str] = []
        self._bar = ""
        self._scene: Scene | None = None
        self._layout: Layout | None = None
        self._options: dict[tuple[str, str], str] = {}
        self._locked: set[str] = set()

    @classmethod
    async def join(cls, socket: str) -> "Stage":
        """Take over a frame, from the start or from a sidebar that crashed."""
        stage = cls(await Control.attach(socket, f"={CONTROL_SESSION}"), Views(str(os.getppid())))
        fields = "#{pane_id} #{pane_tty} #{window_width} #{window_height}"
        for line in await stage.control.run(["list-panes", "-t", SESSION, "-F", fields]):
            pane, tty, width, height = line.split()
            stage.size = int(width), int(height)
            if pane == BAR:
                stage._bar = tty
            elif pane != SIDEBAR:
                stage._stale.append(pane)
        await stage.control.run(
            ["select-pane", "-t", SIDEBAR],
            *(["set", "-p", "-t", pane, "window-style", "fg=terminal"] for pane in (SIDEBAR, BAR)),
        )
        return stage

    async def bind(self, keymap: Keymap) -> list[str]:
        """Returns tmux's complaints about keys that it does not know."""
        commands, complaints = bindings(keymap), []
        with suppress(TmuxError):
            await self.control.run(*commands)
            return []
        for command in commands:
            try:
                await self.control.run(command)
            except TmuxError as error:
                complaints.append(str(error))
        return complaints

    def resized(self, width: int, height: int) -> None:
        self.size, self._layout = (width, height), None

    def refocused(self) -> None:
        """The user has moved the focus. A scene that is being shown is older than that, and must not undo it."""
        self._focus, self._overtaken = "", True

    async def show(self, scene: Scene, staged: bool) -> None:
        """Until it is `staged`, nothing is known of the deck, and the panes stay as they are."""
        layout, before, self._overtaken = scene.layout, self._scene, False
        room = layout.stage.width, layout.stage.height - 1
        await self.views.show([tile.window for tile in scene.tiles], *room)
        if scene.current is not None and (pane := scene.tiles[scene.current].pane):
            await self.views.select(pane)
        moved = layout != self._layout
        if moved and staged:
            await self._arrange(layout)
        commands = self._labels(scene) + self._locks(scene)
        focus = self.panes[scene.current] if scene.typing and scene.current is not None else SIDEBAR
        if refocus := focus != self._focus and not self._overtaken:  # This also ends any zoom.
            commands.append(["select-pane", "-t", focus])
            self._focus = focus
        if focus != SIDEBAR:
            commands += [["send", "-t", focus, *keys] for keys in scene.typed_ahead]
        if moved or refocus or not before or scene.covered != before.covered:
            wrong = f"#{{!=:#{{window_zoomed_flag}},{scene.covered:d}}}"
            commands.append(["if", "-F", "-t", SIDEBAR, wrong, f"resize-pane -Z -t '{SIDEBAR}'"])
        if commands:
            await self.control.run(*commands)
        if moved or not before or scene.buttons != before.buttons:
            with open(self._bar, "w", encoding="utf-8") as bar:
                bar.write(f"\x1b[?25l\x1b[?7l\x1b[H\x1b[2K{scene.buttons}")
        await self.views.tidy(layout.tiles, *room)
        self._scene = scene

    async def _arrange(self, layout: Layout) -> None:
        """All in one request, so that no agent sees the sizes in between."""
        kept, stale, self._stale = self.panes[: layout.tiles], self._stale, []
        commands = [["kill-pane", "-t", pane] for pane in (*stale, *self.panes[layout.tiles :])]
        for tile in range(len(kept), layout.tiles):
            commands.append(["select-layout", "-t", SESSION, str(layout._replace(tiles=tile))])
            commands.append(["split-window", "-dh", "-t", f"{SESSION}.{tile}", *self.views.client(tile)])
        commands.append(["select-layout", "-t", SESSION, str(layout)])
        try:
            await self.control.run(*commands)
        finally:
            listed = await self.control.run(["list-panes", "-t", SESSION, "-F", "#{pane_id}"])
            self.panes = [pane for pane in listed if pane not in (SIDEBAR, BAR)]
        self._layout = layout
        if self._focus not in listed:
            self._focus = ""

    def _labels(self, scene: Scene) -> list[list[str]]:
        """Setting any option repaints the whole terminal, so only those that changed are set."""
        wanted = {("", name): value for name, value in scene.options.items()}
        wanted |= {(SIDEBAR, "@title"): scene.title, (BAR, "@title"): scene.note}
        wanted |= {(pane, "@title"): tile.title for pane, tile in zip(self.panes, scene.tiles, strict=False)}
        before, self._options = self._options, wanted
        return [
            ["set", *(("-p", "-t", pane) if pane else ("-g",)), name, value]
            for (pane, name), value in wanted.items()
            if before.get((pane, name)) != value
        ]

    def _locks(self, scene: Scene) -> list[list[str]]:
        """On the tile, and never on the agent's own pane, where it would drop the daemon's prompts too."""
        before = self._locked.intersection(self.panes)
        self._locked = {pane for pane, tile in zip(self.panes, scene.tiles, strict=False) if tile.locked}
        return [
            ["select-pane", "-e" if pane in before else "-d", "-t", pane] for pane in before ^ self._locked
        ]

    async def picture(self) -> list[tuple[Area, list[str]]]:
        """The text of each pane and where it is, unless the sidebar already covers them."""
        if not self._layout or not self._scene or self._scene.covered:
            return []
        areas = [self._layout.sidebar, *(tile for row in self._layout.grid for tile in row), self._layout.bar]
        return [
            (area, await self.control.run(["capture-pane", "-p", "-t", pane]))
            for area, pane in zip(areas, (SIDEBAR, *self.panes, BAR), strict=True)
        ]
