"""What the benchmarks share: a scratch deck, the two floors, and a row beside its target."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from tests.harness import Deck

BARE = [sys.executable, "-I", "-S", "-c", "pass"]
CLICK = [sys.executable, "-c", "import click"]
missed = []


@contextmanager
def scratch_deck():
    with tempfile.TemporaryDirectory() as root:
        deck = Deck(root)
        try:
            yield deck
        finally:
            deck.close()


def timed(command, **options):
    """Milliseconds for one run."""
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return (time.perf_counter() - began) * 1000


def beside(floor, sample, count=21):
    """The medians of a sample and of its floor, taken in turn so that both see the same machine."""
    pairs = [(sample(), timed(floor)) for _ in range(count)]
    return tuple(map(statistics.median, zip(*pairs, strict=True)))


def percentile(samples, share):
    return sorted(samples)[min(int(len(samples) * share), len(samples) - 1)]


def row(what, measured, target, unit="ms", how=""):
    verdict = "ok" if measured <= target else "MISSED"
    missed.extend([what] * (measured > target))
    print(f"{what:<52} {measured:>8.2f} {unit:<2}  target {target:>7.2f}  {verdict:<6} {how}", flush=True)
