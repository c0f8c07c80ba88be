"""The design's targets for the terminal. Run: python -m tests.bench.tui [AGENTS...]

A bare pty stands in for the terminal, and each time runs from a write to it until the expected bytes come back.
With 200 agents, 500 events a second are sent throughout and each latency may be twice its target.
"""

import fcntl
import os
import select
import statistics
import subprocess
import sys
import termios
import time
from contextlib import closing

import psutil

from dad import paths
from tests.bench.deck import fire, traffic
from tests.bench.measure import beside, missed, percentile, row, scratch_deck
from tests.harness import DAD, PATIENCE
from tests.terminal import sidebar_of

TEXTUAL = [sys.executable, "-c", "import textual.app"]
ANSWERS = {b"\x1b]11;?": b"\x1b]11;rgb:1414/1616/1c1c\x1b\\", b"\x1b[c": b"\x1b[?62;22c"}
CPU_SECONDS = 10


class Pty:
    def __init__(self, deck, *arguments):
        self.fd, other = os.openpty()
        termios.tcsetwinsize(other, (50, 200))
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            [DAD, *arguments], env=deck.env | {"COLORTERM": "truecolor"}, cwd=deck.project,
            stdin=other, stdout=other, stderr=other, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )  # fmt: skip
        os.close(other)

    def read(self, timeout):
        data = os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], timeout)[0] else b""
        os.write(self.fd, b"".join(answer for question, answer in ANSWERS.items() if question in data))
        return data

    def until(self, text):
        """Milliseconds from `began` until the text is written."""
        seen = b""
        while text.encode() not in seen:
            assert time.perf_counter() < self.began + PATIENCE, f"no {text!r} in {seen!r}"
            seen = seen[-2000:] + self.read(1)
        return (time.perf_counter() - self.began) * 1000

    def rest(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def time(self, cause, text):
        self.rest(0.05)
        self.began = time.perf_counter()
        cause() if callable(cause) else os.write(self.fd, cause.encode())
        return self.until(text)

    def close(self):
        os.close(self.fd)
        self.process.wait()


def first_paint(deck, text):
    with closing(Pty(deck)) as pty:
        return pty.until(text)


def cold():
    def sample():
        with scratch_deck() as deck:
            return first_paint(deck, "Loading")

    took, floor = beside(TEXTUAL, sample, 7)
    row("First paint, cold", took, 2 * floor, how=f"{took / floor:.2f} x import textual.app")


def echo(pty):
    pty.rest(1)
    return statistics.median(pty.time("¤", "¤") for _ in range(40))


def sidebar_cpu(pty):
    sidebar = sidebar_of(psutil.Process(pty.process.pid))
    pty.rest(1)
    sidebar.cpu_percent()
    pty.rest(CPU_SECONDS)
    return sidebar.cpu_percent()


def main(count):
    print(f"\n{count} agents")
    slack = 2 if count > 20 else 1
    with scratch_deck() as deck:
        watched = deck.new("watched")
        for name in ("left", "right"):
            deck.new(name, f"echo pane-{name}; exec cat", ready=False)
        others = [
            deck.call("agent.new", dir=str(deck.project), command="dad-scripted")["id"]
            for _ in range(count - 3)
        ]
        deck.wait(*others)
        socket, pane = deck.path(paths.hook_socket), deck.pane_env(watched)

        def tool(pane, word):
            call = {"tool_name": "Bash", "tool_use_id": word, "tool_input": {"command": word}}
            fire(socket, pane, {"hook_event_name": "PreToolUse", **call})

        with traffic(deck, others, 500 if count > 20 else 0):
            took, floor = beside(TEXTUAL, lambda: first_paint(deck, "Idle"), 7)
            row(
                "First cards, daemon running",
                took,
                1.5 * floor * slack,
                how=f"{took / floor:.2f} x import textual.app",
            )
            with closing(Pty(deck, "attach", "left")) as pty:
                pty.until("pane-left")
                native = echo(pty)
            with closing(Pty(deck)) as pty:
                pty.until("Idle")
                pty.rest(1)
                events = [pty.time(lambda w=f"mark{n:03}": tool(pane, w), f"mark{n:03}") for n in range(60)]
                row("Event until its card shows it, median", statistics.median(events), 25 * slack)
                row("Event until its card shows it, p95", percentile(events, 0.95), 50 * slack)
                pty.time("j", "pane-left")
                switches = [pty.time(*step) for step in [("j", "pane-right"), ("k", "pane-left")] * 30]
                row("Switch agent", statistics.median(switches), 10 * slack)
                pty.time("\r", "TYPING")
                row("Key echo", echo(pty), (native + 1) * slack, how=f"native tmux {native:.2f} ms")
        with closing(Pty(deck)) as pty:
            for other in others:
                tool(deck.pane_env(other), "busy")
            pty.until("Working")
            row("Sidebar CPU, spinners turning and no events", sidebar_cpu(pty), 1.5, "%")


if __name__ == "__main__":
    cold()
    for agents in map(int, sys.argv[1:] or (20, 200)):
        main(agents)
    sys.exit(bool(missed))
