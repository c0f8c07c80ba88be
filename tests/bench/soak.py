"""Whether the daemon stays the same size under steady use. Run: python -m tests.bench.soak [MINUTES]

Twenty agents send 50 events a second. Every two seconds a fresh worker takes a task and reports, a prompt is
sent, and an agent is started and closed. Growth is measured over the last third, once the journal is full.
"""

import sys
import time

import psutil

from tests.bench.deck import traffic
from tests.bench.measure import missed, row, scratch_deck


def sizes(deck, daemon, server):
    database = sum(file.stat().st_size for file in deck.state.glob("deck.db*"))
    return daemon.memory_info().rss / 1e6, daemon.num_fds(), server.memory_info().rss / 1e6, database / 1e6


def work(deck, lead):
    deck.run("delegate", "--to", "coder", "--task", "@@report done@@", env=lead)
    deck.send("solo", "hello")
    passing = deck.call("agent.new", dir=str(deck.project), command="dad-scripted")["id"]
    deck.wait("coder", "solo", passing, "orchestrator")
    deck.call("close", target=passing)


def main(minutes=30.0):
    with scratch_deck() as deck:
        deck.up()
        deck.new("solo")
        busy = [deck.new() for _ in range(16)]
        daemon, server = (
            psutil.Process(deck.daemon_pid()),
            psutil.Process(int(deck.tmux("display", "-p", "#{pid}"))),
        )
        lead, samples, began = deck.pane_env("orchestrator"), [], time.monotonic()
        with traffic(deck, busy, 50):
            while time.monotonic() < began + minutes * 60:
                work(deck, lead)
                samples.append(sizes(deck, daemon, server))
                time.sleep(max(began + 2 * len(samples) - time.monotonic(), 0))
        for sample in samples[:: max(len(samples) // 6, 1)]:
            print("daemon {:.1f} MB, {} descriptors; tmux {:.1f} MB; database {:.1f} MB".format(*sample))
        rounds = len(samples) // 3
        early, late = (
            list(map(min, zip(*part, strict=True))) for part in (samples[-rounds:][:10], samples[-10:])
        )
        row("growth of the daemon's memory", late[0] - early[0], 1, "MB")
        row("growth of its descriptors", late[1] - early[1], 0, "")
        row("growth of the deck server's memory", late[2] - early[2], 1, "MB")
        print(
            f"the database grew by {1000 * (late[3] - early[3]) / rounds:.1f} KB a round, over {rounds} rounds"
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
    sys.exit(bool(missed))
