"""dad beside cli-agent-orchestrator (CAO), with 20 stand-in agents each. Run: python -m tests.bench.peer

CAO listens on a fixed port and uses the default tmux socket, so all of this runs in a network namespace of its
own, with a scratch HOME and TMUX_TMPDIR. It needs Linux, and the right to make a namespace.
"""

import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from tests.bench.deck import FIVE
from tests.bench.measure import missed, row, scratch_deck, timed
from tests.harness import DAD, TOOLS, until

CAO = TOOLS / "cao"
IDLE_SECONDS = 20
STAND_IN = """#!/bin/sh
while printf '❯ ' && read -r line; do date +%s.%N >> "$HOME/heard"; echo "> MOCK: done"; done
"""


def post(path):
    reply = httpx.post(f"http://127.0.0.1:9889{path}", timeout=120, trust_env=False)
    assert reply.is_success, reply.text
    return reply.json()


def at_rest(pid):
    process = psutil.Process(pid)
    time.sleep(3)
    before = sum(process.cpu_times()[:4])
    time.sleep(IDLE_SECONDS)
    return process.memory_info().rss / 1e6, 100 * (sum(process.cpu_times()[:4]) - before) / IDLE_SECONDS


def elapsed(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - began) * 1000


def measure_cao(deck):
    (deck.bin / "mock_cli").write_text(STAND_IN)
    (deck.bin / "mock_cli").chmod(0o755)
    deck.env["SHELL"] = "/bin/bash"  # It types its commands into a login shell.
    (deck.home / ".profile").write_text(f"PATH={deck.bin}:$PATH\n")
    server = subprocess.Popen(
        [CAO / "bin/cao-server"],
        env=deck.env,
        cwd=deck.project,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    until(lambda: any(each.status == "LISTEN" for each in psutil.Process(server.pid).net_connections()))
    teams, kind, heard = [], "agent_profile=developer&provider=mock_cli", deck.home / "heard"

    def team():
        lead = post(f"/sessions?{kind}")
        worker = f"/sessions/{lead['session_name']}/terminals?{kind}&caller_id={lead['id']}"
        with ThreadPoolExecutor(4) as pool:
            teams.append([lead, *pool.map(post, [worker] * 4)])

    def send(lead, worker):
        heard.write_text("")
        began, env = time.time(), deck.env | {"CAO_TERMINAL_ID": lead["id"]}
        timed([CAO / "bin/cao", "agent", "send-message", "--to", worker["id"], "hello"], env=env)
        return (float(until(heard.read_text).split()[0]) - began) * 1000

    start = statistics.median(elapsed(team) for _ in range(4))
    status = statistics.median(timed([CAO / "bin/cao", "session", "list"], env=deck.env) for _ in range(5))
    sent = statistics.median(send(lead, workers[0]) for lead, *workers in teams)
    return status, sent, start, *at_rest(server.pid)


def measure_dad(deck):
    (deck.project / ".dot-agent-deck.toml").write_text(FIVE)

    def team():
        deck.run("up")
        deck.wait(*deck.table("runs")[-1]["members"].values())

    def send(run):
        began = time.time()
        deck.run("send", worker := run["members"]["coder"], "hello")
        return (until(lambda: deck.transcript(worker))[0]["at"] - began) * 1000

    deck.start()
    start = statistics.median(elapsed(team) for _ in range(4))
    status = statistics.median(timed([DAD, "daemon", "status"], env=deck.env) for _ in range(5))
    return status, statistics.median(map(send, deck.table("runs"))), start, *at_rest(deck.daemon_pid())


def main():
    with scratch_deck() as deck:
        theirs = measure_cao(deck)
    with scratch_deck() as deck:
        ours = measure_dad(deck)
    rows = [
        ("status", 5, "ms"),
        ("send, until submitted", 5, "ms"),
        ("start a team of five", 5, "ms"),
        ("memory", 2, "MB"),
        ("idle CPU", 10, "%"),
    ]
    for (what, factor, unit), dad, cao in zip(rows, ours, theirs, strict=True):
        row(what, dad, cao / factor, unit, f"CAO {cao:.1f}")


if __name__ == "__main__":
    if sys.argv[1:] == ["inside"]:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        main()
        sys.exit(bool(missed))
    if not (CAO / "bin/cao").exists():
        subprocess.run(["uv", "venv", "-q", "--clear", CAO], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", CAO, "cli-agent-orchestrator==2.5.4"], check=True)
    os.execvp(
        "unshare",
        ["unshare", "-n", *["-r"] * bool(os.getuid()), sys.executable, "-m", "tests.bench.peer", "inside"],
    )
