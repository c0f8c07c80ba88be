"""Every key of command mode, pressed in a real terminal."""

import sys

from tests.harness import TEAM

RECORDER = """
import os, sys, tty
tty.setraw(0)
os.write(1, b"\\x1b[?2004hrecording")
with open("received", "wb", buffering=0) as received:
    while data := os.read(0, 65536):
        received.write(data)
"""


def border(terminal):
    """The column at which the sidebar ends."""
    return terminal.text.split("\n")[1].find("┬")


def test_an_agent_receives_the_bytes_that_were_typed(deck, tui, each_tmux):
    program, received = deck.bin / "claude", deck.project / "received"
    program.write_text(f"#!{sys.executable}\n{RECORDER}")
    program.chmod(0o755)
    pane = deck.agent(deck.new("recorder", "claude", ready=False))["tmux_pane"]
    terminal = tui()
    terminal.see("recording")
    deck.until(lambda: deck.tmux("display", "-p", "-t", pane, "#{@csiu}") == "1")
    terminal.press("Enter")
    terminal.see(" TYPING ")
    pasted = "".join(f"line {number} of a long paste, né 日本語 #{{x}};\r" for number in range(1100))
    assert len(pasted.encode()) > 50_000
    expected = ""
    for key, sent in {
        "Shift+Enter": "\x1b[13;2u",
        "Shift+Tab": "\x1b[Z",
        "Esc": "\x1b",
        "Enter": "\r",
        "j?é": "j?é",
        "Ctrl+b": "\x02",
        "Ctrl+w": "\x17",
        "Ctrl+z": "\x1a",
        "Ctrl+l": "\x0c",
        "Ctrl+e": "\x05",
        "Ctrl+c": "\x03",
        "Ctrl+p": "\x10",
        "PageUp": "\x1b[5~",
        "Tab": "\t",
        "Up": "\x1b[A",
        **{chord: chord for chord in ("\x1b[1;5D", "\x1b[1;3C", "\x1b\x7f", "\x1b[3;5~", "\x1b\r")},
        "\x1b[127;5u": "\x17",  # Ctrl+Backspace.
        f"\x1b[200~{pasted}\x1b[201~": f"\x1b[200~{pasted}\x1b[201~",
    }.items():
        terminal.press(key)
        expected += sent
        terminal.until(lambda size=len(expected.encode()): received.stat().st_size >= size)  # noqa: B008
        assert received.read_bytes() == expected.encode(), key[:20]


def test_selecting_and_typing(deck, tui, panes, each_tmux):
    panes("one", "two", "three")
    terminal = tui()
    terminal.see("▸ 1 one", "pane-one", "COMMAND MODE — Ctrl+d to type", "Back to pane")
    dimmed = terminal.style_of("pane-one").color
    for key, card in (("j", "2 two"), ("Down", "3 three"), ("j", "1 one"), ("k", "3 three"), ("Up", "2 two")):
        terminal.press(key)
        terminal.see(f"▸ {card}", f"pane-{card[2:]}")
    terminal.press("Enter")
    terminal.see(" TYPING ", "Command mode", "▸ 2 two", without=["COMMAND"])
    assert terminal.style_of("pane-two").color != dimmed
    terminal.press("jky")
    terminal.see("jky")
    terminal.press("Ctrl+d", "3")
    terminal.see("▸ 3 three", "pane-three", " TYPING ")
    terminal.press("Ctrl+d")
    terminal.see(" COMMAND ")
    terminal.press("k", "k", "Ctrl+d", "typed ahead")
    terminal.see("▸ 1 one", "typed ahead", " TYPING ")
    assert [deck.screen(name).strip().split("\n")[1:] for name in ("one", "two", "three")] == [
        ["typed ahead"],
        ["jky"],
        [],
    ]


def test_tabs_and_the_orchestration_split(deck, tui, panes):
    panes("solo")
    deck.up(TEAM, "--name", "crew")
    terminal = tui()
    terminal.see("▸ 1 orchestrator", "crew ×")
    for key, card in zip(
        ("l", "Right", "Tab", "h", "Left", "Shift+Tab", "Ctrl+PageDown", "Ctrl+PageUp"),
        ("solo", "orchestrator") * 4,
        strict=True,
    ):
        terminal.press(key)
        terminal.see(f"▸ 1 {card}")
    terminal.press("Ctrl+l")
    terminal.until(lambda: border(terminal) == 30)
    terminal.press("2")
    terminal.see("▸ 2 coder", " TYPING ")
    terminal.press("Ctrl+PageUp")
    terminal.see("pane-solo", " TYPING ")
    assert border(terminal) == 40

    quiet = terminal.style_of("crew").color
    deck.send("reviewer", "@@ask make@@")
    terminal.see("◆ crew")
    asking = terminal.style_of("crew").color
    deck.send("coder", "@@error boom@@")
    terminal.see("✕ crew")
    assert len({quiet, asking, terminal.style_of("crew").color}) == 3

    terminal.press("Ctrl+PageDown", "Ctrl+d", "Ctrl+l", "Ctrl+w")
    terminal.see("Close crew?", "3 roles: orchestrator, coder, reviewer")
    terminal.press("Down", "Enter")
    terminal.see("▸ 1 solo", without=["crew"])
    assert [agent["name"] for agent in deck.table("agents")] == ["solo"]


def test_tiles_zoom_and_resizing(deck, tui, panes, each_tmux):
    panes("one", "two", "three")
    terminal = tui()

    def size(name):
        return deck.tmux("display", "-p", "-t", deck.agent(name)["tmux_pane"], "#{pane_width}x#{pane_height}")

    terminal.press("Ctrl+t")
    terminal.see("pane-one", "pane-two", "pane-three")
    terminal.click("pane-three")
    terminal.see("▸ 3 three", " TYPING ")
    terminal.press("tiled", "Ctrl+t")
    terminal.see("pane-three", "tiled", " TYPING ", without=["pane-one"])
    terminal.until(lambda: size("three") == size("two") == "79x32")
    terminal.press("Ctrl+d", "Ctrl+z")
    terminal.see("[Z]", without=["1 one"])
    terminal.until(lambda: size("three") == "118x32")
    terminal.press("2")
    terminal.see("[Z]", "pane-two", " TYPING ")
    terminal.press("Ctrl+d", "Ctrl+z")
    terminal.see("▸ 2 two", without=["[Z]"])

    terminal.resize(80, 24)
    terminal.until(lambda: size("two") == "52x20" and border(terminal) == 27)
    terminal.see("▸ 2 two", "? Help")
    terminal.resize(60, 20)
    terminal.see("▸ 2 two", without=["pane-two"])
    terminal.press("1")
    terminal.see("pane-one", " TYPING ", without=["2 two"])
    terminal.press("Ctrl+d")
    terminal.see("▸ 1 one", without=["pane-one"])


def test_filter_rename_help_and_palette(deck, tui, panes):
    panes("alpha", "beta", "gamma")
    terminal = tui()
    terminal.press("/", "AMMx", "Backspace", "Enter")
    terminal.see("▸ 1 gamma", "1 of 3", "pane-gamma", without=["beta", "Enter · Esc"])
    terminal.press("Esc")
    terminal.see("▸ 3 gamma", "2 beta")
    terminal.press("/", "nothing")
    terminal.see("No card matches", without=["pane-"])
    terminal.press("Esc")
    terminal.see("2 beta", without=["Enter · Esc"])

    terminal.press("r", "unwanted")
    terminal.see("unwanted")
    terminal.press("Esc")
    terminal.see_no("unwanted")
    name = "[/]#(touch x)#[fg=red]日本;"
    terminal.press("r", name, "Enter")
    terminal.see(f" {name} ", "COMMAND MODE", without=["Rename", "3 gamma"])
    assert deck.table("agents")[2]["name"] == name

    for key in ("?", "q", "Esc"):
        terminal.press("?")
        terminal.see("From any pane", "Rename the agent")
        terminal.press(key)
        terminal.see("COMMAND MODE", without=["From any pane"])

    terminal.press("Ctrl+p", "bta", "Enter")
    terminal.see("▸ 2 beta", "pane-beta", "COMMAND MODE")
    terminal.press(":", "zoom", "Enter")
    terminal.see("[Z]")
    assert not list(deck.root.rglob("x"))


def test_closing_asks_first_and_ignores_keys_typed_ahead(deck, tui, panes):
    panes("one", "two")
    terminal = tui()
    terminal.press("Ctrl+w", "j", "Enter")
    terminal.see("Close one?")
    terminal.press("Enter")
    terminal.see("COMMAND MODE", without=["Close one?"])
    terminal.press("Ctrl+w")
    terminal.see("Close one?")
    terminal.press("Esc")
    terminal.see("COMMAND MODE", without=["Close one?"])
    assert len(deck.table("agents")) == 2
    terminal.press("Ctrl+w")
    terminal.see("Close one?")
    terminal.press("j", "k", "j", "Enter")
    terminal.see("▸ 1 two", "pane-two")
    assert [agent["name"] for agent in deck.table("agents")] == ["two"]


def test_scrolling_back(deck, tui, panes):
    panes("short")
    deck.new("long", "seq -f row-%g- 200; cat", ready=False)
    deck.new("pager", r"printf '\033[?1049hfull'; stty raw -echo; cat -v", ready=False)
    terminal = tui()
    terminal.press("PageUp")
    terminal.see("Nothing to scroll")
    terminal.press("j")
    terminal.see("row-200-", without=["Nothing to scroll"])
    terminal.press("PageUp")
    terminal.see("row-150-", without=["row-200-"])
    terminal.press("PageDown")
    terminal.see("row-200-")
    terminal.press("j")
    terminal.see("full")
    terminal.press("PageUp", "PageDown")
    terminal.see("full^[[5~^[[6~")


def test_the_entry_lock(deck, tui):
    deck.up(f"[features]\nexperimental = true\n{TEAM}")
    terminal = tui()
    terminal.press("2")
    terminal.see("Pane locked — Ctrl+d then Ctrl+e to unlock")
    terminal.press("dropped")
    deck.send("reviewer", "@@ask make@@")
    terminal.see("▸ 3 reviewer", "Do you want to proceed?", without=["locked"])
    terminal.press("1")
    terminal.see("▸ 1 orchestrator", " TYPING ")
    terminal.press("Ctrl+d", "Ctrl+e")
    terminal.see("Pane entry: unlocked", " COMMAND ")
    terminal.press("2", "accepted")
    terminal.see("❯ accepted")
    assert "dropped" not in deck.screen("coder")


def test_generating_a_config_and_resuming(deck, tui):
    deck.new("api")
    terminal = tui(size=(200, 40))
    terminal.see("g Generate")
    terminal.press("g", "j", "Enter", "g", "Up", "Enter")
    terminal.see("COMMAND MODE", without=["g Generate"])
    assert not deck.table("messages") and not deck.prompts("api")
    terminal.press("g", "Enter")
    deck.prompt_with("api", "message-")
    [file] = deck.project.glob(".dot-agent-deck/message-*.md")
    assert "| auditor |" in file.read_text()

    session = deck.wait("api")[0]["session"]
    deck.send("api", "@@exit 3@@")
    terminal.see("Exited 3", "R resume")
    terminal.press("g")
    terminal.see("No active agent to send prompt to.")
    terminal.press("R")
    terminal.see("○ Idle")
    assert (deck.agent("api")["launch"], deck.agent("api")["session"]) == (2, session)
    terminal.press("Ctrl+r")
    terminal.see("Restart api?")
    terminal.press("j", "Enter")
    deck.until(lambda: deck.agent("api")["session"] not in ("", session))


def test_remapped_keys(deck, tui, panes, each_tmux):
    panes("one", "two")
    file = deck.config / "keybindings.toml"
    file.write_text(
        '[global]\ntoggle_layout = "Alt+Shift+l"\ntoggle_zoom = "Ctrl+Alt+z"\nnew_pane = ""\ndashboard = "Alt+;"\n'
        '[dashboard]\nhelp = "F1"\nmove_down = "J"\nrenam = "e"\n'
    )
    terminal = tui()
    terminal.see("F1 Help", "renam", without=["Ctrl+n"])
    terminal.press("Ctrl+n", "Ctrl+t", "j", "?", "J")
    terminal.see("▸ 2 two", "pane-two", without=["pane-one"])
    terminal.press("\x1bL")
    terminal.see("pane-one", "pane-two")
    terminal.press("\x1b\x1a", "\x1b;")
    terminal.see("[Z]", " TYPING ")
    terminal.press("\x1b;", "F1")
    terminal.see("Alt+Shift+l", "has no action renam")
    terminal.press("F1")
    terminal.see("[Z]")
    file.write_text('[dashboard]\nhelp = "F2"\n')
    terminal.see("F2 Help", "Ctrl+n New")


def test_other_features_screens_open_and_close(tui, panes):
    panes("one")
    terminal = tui()
    for key in ("s", "S", "d"):
        terminal.press(key)
        terminal.see("Esc Close", without=["COMMAND MODE"])
        terminal.press("Esc")
        terminal.see("COMMAND MODE")
