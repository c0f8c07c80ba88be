"""What 1,000 schedules cost a daemon that is waiting for them. Run: python -m tests.bench.schedules"""

import tempfile
import time

import psutil

from tests.harness import Deck

SECONDS = 20
ENTRY = """
[[scheduled_tasks]]
name = "job-{n}"
cron = "{minute} {hour} 29 2 *"
working_dir = "work"
command = "dad-scripted"
prompt = "Look around."
"""


def measure(count):
    with tempfile.TemporaryDirectory() as root:
        deck = Deck(root)
        deck.env["DOT_AGENT_DECK_IDLE_SHUTDOWN_SECS"] = "0"
        entries = (ENTRY.format(n=n, minute=n % 60, hour=n % 24) for n in range(count))
        (deck.config / "schedules.toml").write_text("".join(entries))
        try:
            began = time.monotonic()
            assert len(deck.start().call("schedule.list")["schedules"]) == count
            loaded = time.monotonic() - began
            daemon = psutil.Process(deck.daemon_pid())
            time.sleep(1)
            daemon.cpu_percent()
            time.sleep(SECONDS)
            return daemon.cpu_percent(), daemon.memory_info().rss / 1e6, loaded
        finally:
            deck.close()


if __name__ == "__main__":
    print(f"| Schedules | Idle CPU over {SECONDS} s | Memory | Start until loaded |\n|---|---|---|---|")
    for count in 0, 1, 1000:
        print("| {} | {:.2f}% | {:.0f} MB | {:.1f} s |".format(count, *measure(count)))
