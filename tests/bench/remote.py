"""A fleet of 10 hosts with 20 agents each, on real sshd. Run: python -m tests.bench.remote [ROUND_TRIP_MS...]

Times run from a write (an event to a host's hook socket, or a key to a terminal) to the character that it
causes being read from the terminal. While events are timed, the other agents send 100 a second.
"""

import fcntl
import itertools
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import contextmanager

import psutil

from dad import paths, wire
from dad.tmux import relay
from tests.harness import DAD, PATIENCE, until
from tests.sshd import Laptop

HOSTS, AGENTS, SAMPLES, EVENTS_A_SECOND = 10, 20, 100, 100
MEDIAN_MS, P95_MS, ECHO_RATIO = 25, 50, 1.5
VERDICTS = []
MARKS = map(chr, itertools.count(0x4E00))  # Each is used once, so a repaint cannot pass for an answer.


class Pty:
    def __init__(self, side):
        self.side = side

    def await_text(self, text):
        seen, give_up = b"", time.monotonic() + PATIENCE
        while text.encode() not in seen:
            assert select.select([self.side], [], [], PATIENCE)[0] and time.monotonic() < give_up, (
                text,
                seen,
            )
            seen = seen[-1000:] + os.read(self.side, 1 << 16)

    def rest(self, seconds):
        end = time.monotonic() + seconds
        while select.select([self.side], [], [], max(end - time.monotonic(), 0))[0]:
            os.read(self.side, 1 << 16)

    def type(self, keys):
        os.write(self.side, keys.encode())

    def time(self, cause, pause):
        mark = next(MARKS)
        self.rest(pause)
        began = time.perf_counter()
        cause(mark)
        self.await_text(mark)
        return (time.perf_counter() - began) * 1000

    def enter_first_agent(self):
        self.await_text("COMMAND")
        self.rest(2)
        self.type("1")
        self.await_text("TYPING")
        self.rest(2)


@contextmanager
def terminal(laptop, *command):
    side, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    process = subprocess.Popen(
        command, env=laptop.env, cwd=laptop.project, preexec_fn=lambda: os.login_tty(far)
    )
    os.close(far)
    try:
        yield Pty(side)
    finally:
        os.close(side)
        process.wait()


def reporter(host, agent):
    """Sends an agent's tool event, as its hook would."""
    env, socket = host.pane_env(agent), host.path(paths.hook_socket)
    pane = {"pane": agent, "token": env[paths.PREFIX + "PANE_CAPABILITY"], "kind": "scripted"}

    def report(text):
        tool = {"tool_name": "Bash", "tool_input": {"command": text}, "tool_use_id": text}
        payload = {"hook_event_name": "PreToolUse", "session_id": "bench", **tool}
        wire.send(socket, wire.encode("event", pane | {"stamp": time.time_ns(), "payload": payload}))

    return report


@contextmanager
def chatter(reporters):
    stop = threading.Event()

    def talk():
        for n, report in enumerate(itertools.cycle(reporters)):
            if stop.wait(1 / EVENTS_A_SECOND):
                return
            report(f"step {n}")

    (talker := threading.Thread(target=talk)).start()
    try:
        yield
    finally:
        stop.set()
        talker.join()


def populate(laptop, round_trip):
    hosts = [laptop.remote(f"h{n}").start() for n in range(HOSTS)]
    for n, host in enumerate(hosts):
        host.wire.delay = round_trip / 2000
        if not round_trip:  # The relay's own cost would flatter the ratios.
            laptop.configure(f"Host h{n}\nPort {host.port}")
        for _ in range(AGENTS):
            host.call("agent.new", dir="/", kind="scripted", command="echo listening; exec cat")
    laptop.start()
    until(lambda: len(laptop.table("agents")) == HOSTS * AGENTS)
    until(lambda: all("listening" in host.screen(str(AGENTS)) for host in hosts))
    return hosts


def time_events(laptop, hosts, round_trip):
    shown, *others = (reporter(host, str(n + 1)) for n in range(AGENTS) for host in hosts)
    with terminal(laptop, DAD) as screen, chatter(others):
        screen.await_text("listening")
        samples = [screen.time(shown, 0.1) for _ in range(SAMPLES)]
    median, p95 = statistics.median(samples), statistics.quantiles(samples, n=20)[-1]
    met = median <= MEDIAN_MS + round_trip and p95 <= P95_MS + round_trip
    target = f"{MEDIAN_MS + round_trip:g} and {P95_MS + round_trip:g}"
    print(f"  event to card: median {median:.1f} ms, p95 {p95:.1f} ms (target {target}: {verdict(met)})")


def time_keys(laptop, hosts):
    """Each route goes to a host of its own, and they take turns at random, so that all meet the same load."""
    ssh = ["ssh", "-tF", laptop.ssh / "config", "-i", laptop.ssh / "id_ed25519"]
    # With no status line to redraw, so that the floor is as low as tmux goes.
    attach = relay.view_script("tmux", hosts[2].path(paths.tmux_socket), "1")
    with (
        terminal(laptop, *ssh, f"-oUserKnownHostsFile={laptop.known_hosts}", "h2", attach) as plain,
        terminal(laptop, DAD, "connect", "h1") as connect,
        terminal(laptop, DAD) as stage,
    ):
        connect.enter_first_agent()
        stage.enter_first_agent()
        plain.await_text("listening")
        samples = {plain: [], connect: [], stage: []}
        for each in random.Random(0).sample(list(samples) * SAMPLES, 3 * SAMPLES):
            samples[each].append(each.time(each.type, 0.02))
    floor, *medians = map(statistics.median, samples.values())
    print(f"  key echo, ssh with tmux: {floor:.2f} ms")
    for name, took in zip(("dad connect", "the stage"), medians, strict=True):
        met = verdict(took <= floor * ECHO_RATIO)
        print(f"  key echo, {name}: {took:.2f} ms, {took / floor:.2f}x (target {ECHO_RATIO}: {met})")


def measure(laptop, round_trip):
    hosts = populate(laptop, round_trip)
    print(f"Round trip {round_trip:g} ms, {HOSTS} hosts of {AGENTS} agents")
    time_events(laptop, hosts, round_trip)
    time_keys(laptop, hosts)
    daemon = psutil.Process(laptop.daemon_pid())
    print(f"  local daemon: {daemon.memory_info().rss >> 20} MB, {daemon.cpu_percent(4):.1f}% CPU when idle")


def verdict(met):
    VERDICTS.append(met)
    return "met" if met else "MISSED"


if __name__ == "__main__":
    for round_trip in map(float, sys.argv[1:] or [0, 20]):
        with tempfile.TemporaryDirectory() as root:
            laptop = Laptop(root)
            try:
                measure(laptop, round_trip)
            finally:
                laptop.close()
    sys.exit(not all(VERDICTS))
