"""Starting and ending the frame: the throw-away tmux server that puts the sidebar and the stage in one terminal."""

import os
import subprocess
import time
from contextlib import suppress

SESSION = "=frame:"
CONTROL_SESSION = "control"
SIDEBAR, BAR = "%0", "%1"
ASLEEP = ["sleep", "2147483647"]
LONGEST_SIDEBAR = 64
# The sidebar is not the pane's own process, but borrows its terminal; so the pane outlives any crash.
LEND_TERMINAL = [
    "/bin/sh",
    "-c",
    "trap '' INT QUIT TSTP; stty -echo -isig -icanon -icrnl; exec " + " ".join(ASLEEP),
]


def sidebar_columns(width: int, percent: int = 34) -> int:
    return min(width, LONGEST_SIDEBAR * 100 // 34) * percent // 100


def attach(socket: str) -> "subprocess.Popen[bytes]":
    """Build a frame, and give it this terminal."""
    columns = sidebar_columns(os.get_terminal_size().columns)
    commands = [
        ["new-session", "-s", "frame", "-n", "dad", *LEND_TERMINAL],
        ["split-window", "-dfv", "-l", "1", "-t", SIDEBAR, *ASLEEP],
        ["split-window", "-dh", "-t", SIDEBAR, *ASLEEP],
        ["resize-pane", "-t", SIDEBAR, "-x", str(columns)],
        # Its own session keeps the control client from counting as a terminal that has the focus.
        ["new-session", "-d", "-s", CONTROL_SESSION, *ASLEEP],
    ]
    features = ["-T", "RGB"] if os.environ.get("COLORTERM") in ("truecolor", "24bit") else []
    config = os.path.join(os.path.dirname(__file__), "frame.conf")
    words = [word for command in commands for word in (*command, ";")]
    env = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
    return subprocess.Popen(["tmux", "-u", *features, "-S", socket, "-f", config, *words[:-1]], env=env)


def _tmux(socket: str, *arguments: str) -> str:
    return subprocess.run(
        ["tmux", "-N", "-S", socket, *arguments], capture_output=True, text=True
    ).stdout.strip()


def sidebar_terminal(socket: str, client: "subprocess.Popen[bytes]") -> str:
    """The device of the sidebar's pane, once the frame is whole. Empty if the frame has gone."""
    ready = ("has-session", "-t", f"={CONTROL_SESSION}", ";", "display", "-p", "-t", SIDEBAR, "#{pane_tty}")
    while client.poll() is None:
        time.sleep(0.02)
        if device := _tmux(socket, *ready):
            return device
    return ""


def remove(socket: str, client: "subprocess.Popen[bytes]") -> int:
    """Returns the client's exit status. Told to leave in this way, it prints nothing."""
    _tmux(socket, "detach-client", "-s", SESSION, "-E", "exit 0")
    with suppress(subprocess.TimeoutExpired):
        client.wait(5)
    _tmux(socket, "kill-server")
    with suppress(FileNotFoundError):
        os.unlink(socket)
    return client.wait()
