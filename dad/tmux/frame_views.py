"""The sidebar's side of the deck server: a view session for each tile, with a link to the window on show."""

from contextlib import suppress

from dad import paths
from dad.tmux.control import Control, TmuxError, TmuxGone
from dad.tmux.frame import ASLEEP, SIDEBAR
from dad.tmux.frame_keys import MARK

LINK = 99  # The link's index, clear of the placeholder's whatever the user's base-index is.
OPTIONS = {"status": "off", "prefix": "None", "prefix2": "None", "renumber-windows": "off"}
OPTIONS |= {"detach-on-destroy": "on"}

KEEP_ATTACHED = rf"""
trap : INT; stty -echo
while :; do
  TMUX= tmux -N -u -S "$1" attach -t "$2"
  printf '\033c\n  Reconnecting...'
  tmux send -t {SIDEBAR} -l "$(printf '\033[200~{MARK} lost\033[201~')"
  sleep 0.5
done
"""


class Views:
    def __init__(self, frame: str) -> None:
        self._frame = frame
        self._control: Control | None = None
        self._linked: dict[int, str] = {}  # The window of each view that is known to exist.
        self._cramped: set[str] = set()

    def _session(self, tile: int) -> str:
        return f"_v{self._frame}-{tile}"

    def client(self, tile: int) -> list[str]:
        """What a tile's pane runs."""
        return ["/bin/sh", "-c", KEEP_ATTACHED, "stage", paths.tmux_socket(), f"={self._session(tile)}"]

    async def _run(self, *commands: list[str]) -> list[str]:
        if not self._control or self._control.closed.done():
            self._control = await Control.attach(paths.tmux_socket(), "=_ctl")
        return await self._control.run(*commands)

    def forget(self) -> None:
        self._linked.clear()

    async def show(self, windows: list[str], width: int, height: int) -> None:
        """If the deck is down this does nothing, and the tiles ask again when they fail to attach."""
        with suppress(TmuxGone):
            for tile, window in enumerate(windows):
                if tile not in self._linked:
                    await self._create(self._session(tile), width, height)
                if self._linked.get(tile) != window:
                    self._linked[tile] = await self._link(f"={self._session(tile)}:{LINK}", window)

    async def tidy(self, tiles: int, width: int, height: int) -> None:
        """End the spare views. A window that has left its tile gets its size back, or its agent would stay cramped."""
        for tile in [tile for tile in self._linked if tile >= tiles]:
            del self._linked[tile]
            with suppress(TmuxError):
                await self._run(["kill-session", "-t", f"={self._session(tile)}"])
        shown = set(self._linked.values()) - {""}
        released, self._cramped = self._cramped - shown, shown if tiles > 1 else set()
        for window in released:
            with suppress(TmuxError):
                size = ["-x", str(width), "-y", str(height)]
                await self._run(
                    ["resize-window", "-t", window, *size], ["set", "-wu", "-t", window, "window-size"]
                )

    async def _create(self, name: str, width: int, height: int) -> None:
        await self._attempt(  # It may have outlived a sidebar or a stage.
            ["new-session", "-d", "-s", name, "-c", "/", "-x", str(width), "-y", str(height), *ASLEEP],
            *(["set", "-t", f"={name}:", option, value] for option, value in OPTIONS.items()),
        )

    async def _link(self, slot: str, window: str) -> str:
        """Returns the window that is now there, if any."""
        if window:
            complaint = await self._attempt(["link-window", "-k", "-s", window, "-t", slot])
            if not complaint or "same index" in complaint:
                return window
        await self._attempt(
            ["unlink-window", "-k", "-t", slot]
        )  # Keys must not reach the agent that was here.
        return ""

    async def _attempt(self, *commands: list[str]) -> str:
        """Returns tmux's complaint, if any."""
        try:
            await self._run(*commands)
        except TmuxGone:
            raise
        except TmuxError as error:
            return str(error)
        return ""

    async def select(self, pane: str) -> None:
        with suppress(TmuxError):
            await self._run(["select-pane", "-Z", "-t", pane])

    async def scroll(self, pane: str, back: bool) -> bool:
        """Move by one page. False if there is nothing to move through."""
        fields = "#{alternate_on} #{history_size} #{pane_in_mode} #{pane_dead}"
        [state] = await self._run(["display", "-p", "-t", pane, fields])
        fullscreen, history, scrolled, dead = map(int, state.split())
        if fullscreen and not scrolled and not dead:  # Such a program keeps its own transcript.
            await self._run(["send", "-t", pane, "PPage" if back else "NPage"])
        elif scrolled:
            await self._run(["send", "-t", pane, "-X", "page-up" if back else "page-down"])
        elif history and back:
            await self._run(["copy-mode", "-eu", "-t", pane])
        return bool(fullscreen or history)
