"""The commands on a deck with a month behind it. Run: python -m tests.bench.history

A million events go through the journal, and one real delegation's records are repeated 30,000 times.
"""

import sqlite3
import statistics
import sys
import time

from dad.store.database import Database
from tests.bench.measure import CLICK, beside, missed, row, scratch_deck, timed
from tests.harness import DAD

EVENTS, DELEGATIONS = 1_000_000, 30_000
COMMANDS = (
    "daemon status",
    "ls",
    "send coder hello",
    "inbox",
    "events",
    "why coder",
    "usage",
    "tasks",
    "tasks --json",
)


def age(path):
    database, now = Database(str(path)), time.time()
    with database.transaction():
        for number in range(EVENTS):
            database.log(now, "tool_start", str(number % 3 + 1), f"hook: Bash pytest -k case_{number} tests/")
    database.close()
    with sqlite3.connect(path) as sql:
        for table, real in (("records", "kind IN ('tasks', 'messages')"), ("texts", "key GLOB '*:d-*'")):
            sql.execute(f"CREATE TEMP TABLE real_{table} AS SELECT * FROM {table} WHERE {real}")
        for copy in range(DELEGATIONS):
            sql.execute(
                """INSERT INTO records (kind, id, owner, retired_at, data)
                SELECT kind, id || :n, owner, retired_at, json_set(CAST(data AS TEXT), '$.id', id || :n)
                FROM real_records""",
                {"n": f"-{copy}"},
            )
            sql.execute("INSERT INTO texts SELECT key || ?, at, body FROM real_texts", [f"-{copy}"])
    sql.close()


def main():
    with scratch_deck() as deck:
        deck.up()
        deck.run_as(
            "orchestrator",
            "delegate",
            "--to",
            "coder",
            "--task",
            "Do this. " * 100 + "@@report " + "Done. " * 100 + "@@",
        )
        deck.wait("coder", "orchestrator")
        young = statistics.median(timed([DAD, "daemon", "restart"], env=deck.env) for _ in range(3))
        deck.run("daemon", "stop", "--force")
        age(deck.state / "deck.db")
        deck.start().wait("coder", "orchestrator")
        print(f"the database holds {(deck.state / 'deck.db').stat().st_size / 1e6:.0f} MB")
        old = statistics.median(timed([DAD, "daemon", "restart"], env=deck.env) for _ in range(3))
        row("daemon restart", old, 3000, how=f"{young:.0f} ms with no history")
        for command in COMMANDS:
            took, floor = beside(CLICK, lambda: timed([DAD, *command.split()], env=deck.env), 7)  # noqa: B023
            frequent = command.startswith(("daemon", "send"))
            row(command, took, 1.5 * floor if frequent else 500, how=f"{took / floor:.2f} K")


if __name__ == "__main__":
    main()
    sys.exit(bool(missed))
