"""A terminal to run dad in, press keys at, click on and read. A private tmux server is the emulator."""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import psutil
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from tests.harness import DAD, until

DARK, LIGHT = ("#d5d9e4", "#14161c"), ("#24292f", "#ffffff")
KEYS = {  # As xterm sends them.
    "Enter": "\r",
    "Esc": "\x1b",
    "Tab": "\t",
    "Space": " ",
    "Backspace": "\x7f",
    "F1": "\x1bOP",
    "Up": "\x1b[A",
    "Down": "\x1b[B",
    "Right": "\x1b[C",
    "Left": "\x1b[D",
    "PageUp": "\x1b[5~",
    "PageDown": "\x1b[6~",
    "Ctrl+PageUp": "\x1b[5;5~",
    "Ctrl+PageDown": "\x1b[6;5~",
    "Shift+Tab": "\x1b[Z",
    "Shift+Enter": "\x1b[27;2;13~",
    **{f"Ctrl+{chr(code).lower()}": chr(code - 64) for code in range(65, 94)},
}


def sidebar_of(dad):
    """It is a fork of the `dad` process."""
    return until(lambda: next((child for child in dad.children() if child.name() == dad.name()), None))


class Terminal:
    """Its program gets `env`, so `deck.close()` ends a terminal that was made with `deck.env`."""

    def __init__(self, env, cwd, command=(DAD,), size=(120, 36), colours=DARK):
        self.env, self.colours = env | {"COLORTERM": "truecolor"}, colours
        self.folder = tempfile.TemporaryDirectory(prefix="term")
        self.output = Path(self.folder.name, "output")
        script = f'{shlex.join(command)}; echo "[exit $?]"; exec sh'
        self.tmux(
            *("-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";"),
            *("set", "-g", "default-terminal", "tmux-256color", ";", "set", "-s", "set-clipboard", "on", ";"),
            *("set", "-g", "window-style", "fg={},bg={}".format(*colours), ";"),
            *("new", "-d", "-x", size[0], "-y", size[1], "-c", cwd, "/bin/sh", "-c", script, ";"),
            *("pipe-pane", f"cat > {self.output}"),
        )

    def tmux(self, *arguments, input=None):
        command = ["tmux", "-u", "-S", f"{self.folder.name}/socket", *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, input=input, capture_output=True, check=True
        ).stdout.decode()

    @property
    def dad(self):
        return psutil.Process(int(self.tmux("display", "-p", "#{pane_pid}"))).children()[0]

    def type(self, text):
        """Send these bytes, all at once."""
        self.tmux(
            "load-buffer", "-b", "keys", "-", ";", "paste-buffer", "-rd", "-b", "keys", input=text.encode()
        )

    def press(self, *keys):
        """Named keys and text, in one burst. After an Esc, wait for its effect before pressing more."""
        self.type("".join(KEYS.get(key, key) for key in keys))

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def ansi(self):
        return self.tmux("capture-pane", "-p", "-e", "-N")

    @property
    def text(self):
        return self.tmux("capture-pane", "-p").replace("\xa0", " ")

    def until(self, condition):
        return until(condition, lambda: f"the terminal shows\n{self.text}")

    def see(self, *texts, without=()):
        """Wait until the screen shows all of these at once, and return it."""

        def screen():
            shown = self.text
            return (
                all(text in shown for text in texts) and not any(text in shown for text in without) and shown
            )

        return until(screen, lambda: f"{texts} without {without} in\n{self.text}")

    def see_no(self, *texts):
        return self.see(without=texts)

    def find(self, text):
        """The column and row at which a text first shows."""
        lines = self.see(text).split("\n")
        return next((cell_len(line[: line.index(text)]), y) for y, line in enumerate(lines) if text in line)

    def style_of(self, text):
        """The style of a text's first character, or None if it is not shown."""
        screen = Text.from_ansi(self.ansi())
        return (
            screen.get_style_at_offset(Console(), screen.plain.index(text)) if text in screen.plain else None
        )

    def _mouse(self, where, *events):
        x, y = self.find(where) if isinstance(where, str) else where
        self.type("".join(f"\x1b[<{button};{x + 1 + dx};{y + 1}{end}" for button, dx, end in events))

    def click(self, where, times=1):
        self._mouse(where, *[(0, 0, "M"), (0, 0, "m")] * times)

    def wheel(self, where, notches):
        """Negative is up."""
        self._mouse(where, *[(64 + (notches > 0), 0, "M")] * abs(notches))

    def drag(self, text):
        """Across a text. The button is let go once the selection shows, as tmux needs."""
        where, before = self.find(text), self.style_of(text).bgcolor
        self._mouse(where, (0, 0, "M"), (32, 1, "M"), (32, len(text), "M"))
        self.until(lambda: (style := self.style_of(text)) and style.bgcolor != before)
        self._mouse(where, (0, len(text), "m"))

    @property
    def clipboard(self):
        return self.tmux("list-buffers", "-F", "#{buffer_sample}").partition("\n")[0]

    @property
    def bells(self):
        return re.sub(rb"\x1b\].*?(\x07|\x1b\\)", b"", self.output.read_bytes()).count(b"\x07")

    def close(self):
        subprocess.run(
            ["tmux", "-S", f"{self.folder.name}/socket", "kill-server"], env=self.env, capture_output=True
        )
        self.folder.cleanup()
