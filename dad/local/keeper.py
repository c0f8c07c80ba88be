"""Runs inside the deck's tmux server, and starts the daemon again whenever it dies."""

import time

from dad import paths
from dad.local.startup import daemon_environment, spawn_daemon, take_lock

HEALTHY_SECONDS = 5
FREE_RESTARTS = 3
LONGEST_PAUSE = 30


def pause_after(failures: int) -> float:
    return 0 if failures < FREE_RESTARTS else min(0.5 * 2 ** (failures - FREE_RESTARTS), LONGEST_PAUSE)


def keep() -> None:
    failures = 0
    while lock := take_lock(wait=True):
        began = time.monotonic()
        status = spawn_daemon(lock, [paths.program()], daemon_environment()).wait()
        # A daemon that was killed did not fail, so it comes back with no more than a breath.
        failed = status > 0 and time.monotonic() - began < HEALTHY_SECONDS
        failures = failures + 1 if failed else 0
        time.sleep(max(pause_after(min(failures, 20)), 0.05))


if __name__ == "__main__":
    keep()
