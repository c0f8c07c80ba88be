"""A terminal that can tell whether a command left it as it found it."""

from tests.terminal import Terminal


class Screen(Terminal):
    def __init__(self, deck, *command):
        self.modes = deck.root / f"modes{id(self)}"
        script = 'set -m; stty -g >> "$0"; "$@"; status=$?; stty -g >> "$0"; exit $status'
        super().__init__(deck.env, deck.project, ["sh", "-c", script, str(self.modes), *command])

    def format(self, format):
        return self.tmux("display", "-p", format).strip()

    def ends(self, status):
        self.see(f"[exit {status}]")
        before, after = self.modes.read_text().split()
        assert before == after
        assert self.format("#{alternate_on} #{mouse_any_flag} #{cursor_flag}") == "0 0 1"
