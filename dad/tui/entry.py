"""Bare `dad`: put a frame in this terminal, and start the daemon while the sidebar paints."""

import os
import re
import select
import signal
import sys
import termios
import time
import tty
from contextlib import suppress
from subprocess import Popen

from dad import paths
from dad.errors import DadError
from dad.local.startup import ensure_daemon
from dad.tmux import frame
from dad.tmux.version import require_tmux
from dad.tui import sidebar

DARK, LIGHT = "#16181d", "#ffffff"
SMALLEST = (20, 8)
MOST_CRASHES = 5  # In a minute.


def run() -> int:
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM", "dumb") == "dumb":
        raise DadError("dad needs a terminal; from a script, use its commands (see `dad --help`)")
    if paths.setting("PANE_ID") and os.environ.get("TMUX", "").startswith(paths.tmux_socket() + ","):
        raise DadError("this pane is already part of the deck, which cannot show itself")
    size = os.get_terminal_size()
    if size.columns < SMALLEST[0] or size.lines < SMALLEST[1]:
        raise DadError(f"dad needs a terminal of at least {SMALLEST[0]} columns and {SMALLEST[1]} rows")
    require_tmux()
    socket = paths.run(f"frame-{os.getpid()}.sock")
    try:
        os.makedirs(paths.state(), 0o700, exist_ok=True)
        os.makedirs(paths.state("run"), 0o700, exist_ok=True)
    except OSError as error:
        raise DadError(f"cannot write to {paths.state()}: {error.strerror}") from None

    modes = termios.tcgetattr(0)
    for ending in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    colour = background()
    client = frame.attach(socket)
    try:
        _keep_sidebar(socket, client, colour)
    finally:
        status = frame.remove(socket, client)
        if status:  # tmux, client or server, was killed before it could put the terminal back.
            os.write(1, b"\x1b[?1000;1002;1003;1004;1006;2004;1049l\x1b[>4m\x1b[?25h\x1b[m")
            termios.tcsetattr(0, termios.TCSAFLUSH, modes)
    return 1 if status else 0


def _keep_sidebar(socket: str, client: "Popen[bytes]", colour: str) -> None:
    """Until it ends cleanly. It is a fork, which loads Textual while tmux and the daemon start."""
    crashes: list[float] = []
    while len(crashes) < MOST_CRASHES or crashes[-1] - crashes[-MOST_CRASHES] > 60:
        hear, tell = os.pipe()
        if not (child := os.fork()):
            os.close(tell)
            sidebar.become(socket, hear, colour)
        try:
            os.write(tell, frame.sidebar_terminal(socket, client).encode() + b"\n")
            if not crashes:
                ensure_daemon()
            _, status = os.waitpid(child, 0)
        finally:
            # Its control clients too: one that nobody reads from keeps its server from ending.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)
            os.close(hear)
            os.close(tell)
        if not status:
            return
        crashes.append(time.monotonic())
    raise DadError(f"the sidebar keeps crashing; see {paths.state('sidebar.log')}. Your agents run on")


def background() -> str:
    """The terminal's background colour. Every terminal answers the second question, which ends the wait."""
    modes, reply = termios.tcgetattr(0), b""
    tty.setraw(0, termios.TCSANOW)
    try:
        os.write(1, b"\x1b]11;?\x1b\\\x1b[c")
        while not re.search(rb"\x1b\[\?[\d;]*c", reply) and select.select([0], [], [], 0.5)[0]:
            reply += os.read(0, 1024) or b"\x1b[?c"
    finally:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    if found := re.search(rb"rgba?:([\da-f]{2})\w*/([\da-f]{2})\w*/([\da-f]{2})", reply, re.IGNORECASE):
        return "#" + b"".join(found.groups()).decode()
    return LIGHT if os.environ.get("COLORFGBG", "").endswith((";7", ";15")) else DARK
