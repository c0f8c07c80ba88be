"""What units' figures cost the daemon in a repository of 50,000 files. Run: python -m tests.bench.units"""

import statistics
import tempfile
import threading
import time

import psutil

from tests.harness import Deck, until
from tests.units.decks import Project
from tests.units.repos import commit, git, write

FILES, UNITS, SECONDS = 50_000, 3, 10


def timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def watch(deck, title):
    """The sidebar only draws what the daemon sends, so the daemon's delay is the sidebar's too."""
    daemon, delays = psutil.Process(deck.daemon_pid()), []
    before, end = sum(daemon.cpu_times()[:2]), time.monotonic() + SECONDS
    while time.monotonic() < end:
        delays.append(timed(lambda: deck.call("agent.list")))
        time.sleep(0.02)
    cpu = (sum(daemon.cpu_times()[:2]) - before) / SECONDS
    median, p95 = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
    memory = daemon.memory_info().rss / 2**20
    print(
        f"{title}: median {median:.1f} ms, p95 {p95:.1f} ms, worst {max(delays):.0f} ms, {cpu:.1%} CPU, {memory:.0f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as root:
        deck = Deck(root)
        try:
            app = Project(deck)
            git(app.dir, "config", "gc.auto", "0")
            write(app.dir, {f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(FILES)})
            git(app.dir, "add", ".")
            git(app.dir, "commit", "-qm", "Add many files")
            names = [f"unit-{n}" for n in range(UNITS)]
            for name in names:
                app.dispatch(name)
            deck.wait(*names)
            tree = app.tree(names[0])
            floor = statistics.median(timed(lambda: git(tree, "status", "--short")) for _ in range(5))
            time.sleep(SECONDS)
            watch(deck, "answers while idle")

            commit(tree, {"src/0/0.txt": "changed\n"})
            shown = timed(lambda: until(lambda: app.units()[names[0]]["commits"]))
            print(f"commit to card: {shown:.0f} ms, {shown / floor:.1f} times git status ({floor:.0f} ms)")
            stop = threading.Event()

            def keep_busy():
                while not stop.wait(0.5):
                    for name in names:
                        write(app.tree(name), {"src/1/100.txt": f"{time.time()}\n"})
                        deck.send(name, "@@read README@@")

            (worker := threading.Thread(target=keep_busy)).start()
            watch(deck, f"answers while {UNITS} agents edit twice a second")
            stop.set()
            worker.join()
            print(f"dad diff: {timed(lambda: deck.run('diff', names[0])):.0f} ms")
        finally:
            deck.close()


if __name__ == "__main__":
    main()
