from pathlib import Path

import pytest

from dad.config import keybindings
from dad.config.keybindings import ACTIONS, normalise
from dad.tui.commands import Commands
from tests.harness import ROOT


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text):
        Path(tmp_path, "keys.toml").write_bytes(text.encode())
        monkeypatch.setenv("DOT_AGENT_DECK_KEYBINDINGS", str(tmp_path / "keys.toml"))
        return keybindings.load()

    return load


@pytest.mark.parametrize(
    ("notation", "key"),
    [
        *(
            ("control+T", "Ctrl+t"),
            ("shift+ALT+T", "Alt+Shift+t"),
            ("ctrl+enter", "Ctrl+Enter"),
            ("Shift+d", "D"),
        ),
        *(("D", "D"), ("escape", "Esc"), ("Del", "Delete"), ("f12", "F12"), ("+", "+"), ("Ctrl++", "Ctrl++")),
        *(
            (" ", "Space"),
            ("é", "é"),
            ("Hyper+x", ""),
            ("Ctrl+", ""),
            ("F13", ""),
            ("Ctrl", ""),
            ("\x1b", ""),
        ),
    ],
)
def test_notation(notation, key):
    assert normalise(notation) == key


def test_a_file_as_windows_saves_it(load):
    keymap = load('\ufeff[dashboard]\r\nscroll_pane_up = "Ctrl+u"\r\nrename = ""\r\nhelp = "Down"')
    assert not keymap.problems
    assert keymap.all_keys("scroll_pane_up") == ["Ctrl+u"]
    assert "r" not in keymap.actions
    assert keymap.actions["Down"].name == "help"


@pytest.mark.parametrize(
    ("text", "problem", "keys"),
    [
        ("[global", "Invalid keybindings at", {"help": "?"}),
        ('[globale]\nx = "y"\n[dashboard]\nhelp = "F1"', "line 1: globale is ignored", {"help": "F1"}),
        ('global = "x"', "global is ignored", {"help": "?"}),
        ('[dashboard]\nhepl = "F1"', "line 2: [dashboard] has no action hepl", {"help": "?"}),
        ('[global]\nhelp = "F1"', "move it to [dashboard]", {"help": "?"}),
        ('[dashboard]\nhelp = "Hyper+x"', "is not a key", {"help": "?"}),
        ("[dashboard]\nhelp = 1", "is not a key", {"help": "?"}),
        ('[global]\ndashboard = "ctrl+C"', "dashboard is unbound", {"dashboard": "", "quit": "Ctrl+c"}),
        ('[dashboard]\nmove_up = "r"', "line 2: r belongs to move_up", {"move_up": "r", "rename": ""}),
        ('[dashboard]\nhelp = "j"', "help is unbound", {"move_down": "j", "help": ""}),
    ],
)
def test_problems(load, text, problem, keys):
    keymap = load(text)
    [reported] = keymap.problems
    assert problem in reported
    assert keys.items() <= keymap.keys.items()


def test_every_action_has_a_command_and_the_manual_is_current():
    assert all(callable(getattr(Commands, action.name)) for action in ACTIONS)
    assert keybindings.manual() in (ROOT / "docs/keys.md").read_text()
