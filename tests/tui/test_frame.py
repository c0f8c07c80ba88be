"""Coming and going: quitting, crashes, second terminals, and terminals of other kinds."""

import shlex
from contextlib import suppress

import psutil

from dad import processes
from tests.harness import DAD, until
from tests.terminal import LIGHT, Terminal, sidebar_of


def running(deck, word):
    found = []
    for process in deck.own_processes():
        with suppress(psutil.Error):
            if process.name() != "sh" and any(word in part for part in process.cmdline()[:9]):
                found.append(process)
    return found


def left_sane(terminal, status=0):
    terminal.see(f"[exit {status}]", without=["COMMAND"])
    assert terminal.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}") == "001\n"
    terminal.press("echo $((6 * 7))", "Enter")
    terminal.see("echo $((6 * 7))\n42")


def test_detach_keeps_the_agents_and_the_selection_and_stop_ends_them(deck, tui, panes):
    panes("one", "two")
    agent = psutil.Process(deck.agent("two")["pid"])
    terminal = tui()
    terminal.press("j", "Ctrl+c")
    terminal.see("Quit dad?")
    terminal.press("Esc")
    terminal.see("COMMAND MODE")
    terminal.press("Ctrl+c", "Enter")
    left_sane(terminal)
    assert not running(deck, "frame-") and not list(deck.state.glob("run/frame-*"))

    terminal.press(DAD, "Enter")
    terminal.see("▸ 2 two", "pane-two")
    terminal.press("Ctrl+c", "Ctrl+c")
    terminal.see("42", without=["COMMAND"])
    assert processes.runs(agent)

    terminal = tui()
    terminal.press("Ctrl+c", "j", "Enter")
    terminal.see("Stop 2 agents?")
    terminal.press("j", "Enter")
    left_sane(terminal)
    until(lambda: not processes.runs(agent) and not running(deck, "--lock"))


def test_whatever_crashes_comes_back(deck, tui, panes, each_tmux):
    panes("one", "two")
    terminal = tui()
    terminal.press("2", "draft")
    terminal.see("draft")
    deck.until(
        lambda: any(
            "2" in str(value["value"]) for value in deck.table("values") if value["id"] == "selection"
        )
    )

    sidebar_of(terminal.dad).kill()
    terminal.see("▸ 2 two", "draft", "COMMAND MODE")

    [view] = (name for name in deck.tmux("ls", "-F", "#S").split() if name.startswith("_v"))
    deck.tmux("kill-session", "-t", view)
    deck.keys("two", " again")
    terminal.see("draft again")

    deck.kill_daemon()
    deck.call("agent.rename", agent="one", name="uno")
    terminal.see("1 uno", without=["no daemon"])

    deck.tmux("kill-server")
    terminal.see("pane-two", without=["draft", "Reconnecting"])

    sidebar = sidebar_of(terminal.dad)
    terminal.close()
    until(lambda: not running(deck, "frame-") and not processes.runs(sidebar))
    assert len(deck.table("agents")) == 2


def test_the_rest_of_a_sentence_is_not_taken_for_commands(deck, tui, panes):
    panes("one", "two", "three")
    terminal = tui()
    terminal.press("1")
    terminal.see(" TYPING ")
    deck.call("close", target="one")
    terminal.press("jr")
    terminal.press("Ctrl+t")
    terminal.see("pane-two", "pane-three", "▸ 1 two", " COMMAND ", without=["Enter · Esc"])
    assert deck.screen("two").strip() == "pane-two"


def test_two_terminals_one_of_them_inside_the_users_tmux(deck, tui, panes):
    panes("one", "two")
    own = ("tmux", "-S", str(deck.root / "own"), "-f", "/dev/null", "new", shlex.quote(DAD))
    first, second = tui(), tui(command=own)
    second.press("2", "from the second")
    second.see("▸ 2 two", "from the second")
    first.press("Enter", "from the first")
    first.see("▸ 1 one", "from the first", without=["second"])
    first.press("Ctrl+d", "j")
    first.see("from the second")


def test_colours_follow_the_terminal(deck, tui, panes):
    panes("one")
    dark, light, plain = tui(), tui(colours=LIGHT), tui(env={"NO_COLOR": "1"})
    for terminal in (dark, light, plain):
        terminal.see("▸ 1 one", "pane-one")
    assert sum(dark.style_of("▸").color.triplet) > 400 > sum(light.style_of("▸").color.triplet)
    plain.press("Ctrl+c")
    plain.see("Detach")
    assert "38;" not in plain.ansi() and "48;" not in plain.ansi()
    assert plain.style_of("Detach").underline and not plain.style_of("Stop").underline


def test_it_refuses_where_it_cannot_run(deck):
    assert "needs a terminal" in deck.run(check=False).stderr
    deck.new("inner", f"{DAD}; cat", ready=False)
    deck.until(lambda: "already part of the deck" in deck.screen("inner"))
    terminal = Terminal(deck.env, deck.project, ("env", "PATH=/nowhere", DAD))
    terminal.see("dad needs tmux 3.3", "[exit 1]")
    terminal.close()


def test_a_stopped_daemon_is_left_stopped_until_asked_for(deck, tui, panes):
    panes("one")
    terminal = tui()
    deck.run("daemon", "stop", "--force")
    terminal.see("The daemon is not running", without=["pane-one"])
    terminal.press("R")
    terminal.see("pane-one", without=["not running"])


def test_the_terminal_is_left_sane_when_tmux_is_killed(deck, tui):
    terminal = tui()
    for process in running(deck, "frame-"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    left_sane(terminal, status=1)


def test_a_sidebar_that_keeps_crashing_is_given_up(tui):
    terminal = tui()
    for _ in range(5):
        sidebar = sidebar_of(terminal.dad)
        sidebar.kill()
        until(lambda gone=sidebar: not gone.is_running())
    terminal.see("the sidebar keeps crashing")
    left_sane(terminal, status=1)


def test_a_daemon_that_cannot_start_says_why(deck, tmux):
    (deck.state / "deck.db").mkdir(parents=True)
    terminal = Terminal(deck.env, deck.project)
    assert "Traceback" not in terminal.see("Error:", "deck.db")
    left_sane(terminal, status=1)
    terminal.close()
