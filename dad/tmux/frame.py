"""Starting and ending the frame: the throw-away tmux server that puts the sidebar and the stage in one terminal."""

import os
import subprocess
from contextlib import suppress

SESSION = "=frame:"
CONTROL_SESSION = "control"
SIDEBAR, BAR = "%0", "%1"
ASLEEP = ["sleep", "2147483647"]
GAVE_UP = 3
LONGEST_SIDEBAR = 64

# The loop keeps the pane, and so its id. It ends on a clean exit, or after five quick crashes in a row.
KEEP_RUNNING = f"""
trap : INT; stty -echo -isig -icanon -icrnl; crashes=0; status=0
until began=$(date +%s); "$@"; do
  [ $(($(date +%s) - began)) -gt 10 ] && crashes=0
  [ $((crashes += 1)) -lt 5 ] || {{ status={GAVE_UP}; break; }}
done
tmux detach-client -s {SESSION} -E "exit $status" && sleep 5; tmux kill-server
"""


def sidebar_columns(width: int, percent: int = 34) -> int:
    return min(width, LONGEST_SIDEBAR * 100 // 34) * percent // 100


def attach(socket: str, sidebar: list[str]) -> "subprocess.Popen[bytes]":
    """Build a frame around the sidebar's command, and give it this terminal."""
    columns = sidebar_columns(os.get_terminal_size().columns)
    commands = [
        ["new-session", "-s", "frame", "-n", "dad", "/bin/sh", "-c", KEEP_RUNNING, "sidebar", *sidebar],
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


def remove(socket: str) -> None:
    subprocess.run(["tmux", "-N", "-S", socket, "kill-server"], capture_output=True, check=False)
    with suppress(FileNotFoundError):
        os.unlink(socket)
