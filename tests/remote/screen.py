"""A person's terminal: a tmux server of its own, in which a command runs under a shell that outlives it."""

import shlex
import subprocess

from tests.harness import until


class Screen:
    def __init__(self, deck, *command):
        self.env, self.name, self.log = deck.env, f"screen{id(self)}", deck.root / f"screen{id(self)}"
        note = f"stty -g >> {self.log}"
        script = f"trap : INT; {note}; {shlex.join(map(str, command))}; status=$?; {note}; echo status $status; read _"
        self.tmux(
            "-f", "/dev/null", "new", "-d", "-x", "120", "-y", "36", script, ";", "set", "-g", "status", "off"
        )

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-L", self.name, *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=True).stdout

    def text(self):
        return self.tmux("capture-pane", "-p", "-J")

    def format(self, format):
        return self.tmux("display", "-p", format).strip()

    def see(self, words):
        until(lambda: words in self.text(), lambda: f"{words!r} in\n{self.text()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def ends(self, status):
        """The command has exited so, and left the terminal as it found it."""
        self.see(f"status {status}\n")
        before, after = self.log.read_text().split()
        assert before == after
        assert self.format("#{alternate_on} #{mouse_any_flag} #{cursor_flag}") == "0 0 1"
