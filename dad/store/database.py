"""The SQLite file: records as JSON, long texts, answers to requests, and the journal."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dad.errors import DadError

MIGRATIONS = [
    """
    CREATE TABLE records (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL, owner TEXT NOT NULL,
        retired_at REAL, data BLOB NOT NULL, UNIQUE (kind, id));
    CREATE INDEX records_by_life ON records (retired_at, kind);
    CREATE INDEX records_by_owner ON records (kind, owner);
    CREATE TABLE texts (key TEXT PRIMARY KEY, at REAL NOT NULL, body TEXT NOT NULL);
    CREATE INDEX texts_by_age ON texts (at);
    CREATE TABLE answers (request TEXT PRIMARY KEY, at REAL NOT NULL, answer BLOB NOT NULL);
    CREATE TABLE journal (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL, agent TEXT NOT NULL,
        text TEXT NOT NULL);
    CREATE INDEX journal_by_agent ON journal (agent);
    """,
]
HISTORY_SECONDS = 90 * 86400
ANSWER_SECONDS = 300
JOURNAL_ENTRIES = 50_000
ALWAYS_CHECKED_BYTES = 32 << 20
SUSPECT = ".suspect"
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        self.set_aside = ""  # Where a damaged file went.
        self.damaged = False  # Found so while in use; the next start checks it.
        try:
            self._open()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in DAMAGE:
                raise DadError(f"cannot open {path}: {error}", "storage") from error
            self.start_afresh()

    def _open(self) -> None:
        self._sql = sqlite3.connect(self.path, isolation_level=None)
        suspect = os.path.exists(self.path + SUSPECT)
        if suspect:
            os.unlink(self.path + SUSPECT)
        # Checking a large file would slow every start, so that waits until SQLite has stumbled on it.
        if (suspect or os.path.getsize(self.path) < ALWAYS_CHECKED_BYTES) and self._one(
            "PRAGMA quick_check(1)"
        ) != "ok":
            error = sqlite3.DatabaseError("the file is damaged")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error
        version = self._one("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise DadError(f"{self.path} was written by a newer dad; install that version again", "storage")
        # Commits do not wait for the disk; `flush` does, off the event loop, before anything is promised.
        self._sql.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512"
        )
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._sql.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
        self._sql.execute("SELECT data FROM records WHERE retired_at IS NULL").fetchall()

    def start_afresh(self) -> None:
        """Move a damaged database out of the way, whole, and open an empty one."""
        self.set_aside = f"{self.path}.damaged-{time.time_ns()}"
        for suffix in ("", "-wal", "-shm"):
            if os.path.exists(self.path + suffix):
                os.rename(self.path + suffix, self.set_aside + suffix)
        self._sql.close()
        self._open()

    def close(self) -> None:
        self._sql.close()

    def flush(self) -> None:
        """Make every commit so far survive a power cut. Safe in a thread."""
        with open(self.path + "-wal", "rb") as log:
            os.fsync(log.fileno())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self._sql:
                self._sql.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE:
                Path(self.path + SUSPECT).touch()
                self.damaged = True
            raise DadError(
                f"nothing was stored, because {self.path} cannot be written: {error}", "storage"
            ) from error

    def _one(self, query: str, *values: object) -> Any:
        row = self._sql.execute(query, values).fetchone()
        return row and row[0]

    def put(self, kind: str, id: str, owner: str, data: bytes, retired_at: float | None) -> None:
        self._sql.execute(
            """INSERT INTO records (kind, id, owner, data, retired_at) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET owner = excluded.owner, data = excluded.data,
            retired_at = excluded.retired_at""",
            (kind, id, owner, data, retired_at),
        )

    def delete(self, kind: str, id: str) -> None:
        self._sql.execute("DELETE FROM records WHERE kind = ? AND id = ?", (kind, id))

    def record(self, kind: str, id: str) -> bytes | None:
        data: bytes | None = self._one("SELECT data FROM records WHERE kind = ? AND id = ?", kind, id)
        return data

    def live(self, kind: str) -> list[bytes]:
        query = "SELECT data FROM records INDEXED BY records_by_life WHERE retired_at IS NULL AND kind = ? ORDER BY seq"
        return [data for (data,) in self._sql.execute(query, (kind,))]

    def history(self, kind: str, owner: str | None, limit: int) -> list[bytes]:
        """The newest records, live or not, oldest first."""
        where, values = ("", ()) if owner is None else ("AND owner = ?", (owner,))
        query = f"SELECT data FROM records WHERE kind = ? {where} ORDER BY seq DESC LIMIT ?"
        return [data for (data,) in self._sql.execute(query, (kind, *values, limit))][::-1]

    def put_text(self, key: str, body: str, now: float) -> None:
        self._sql.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (key, now, body))

    def text(self, key: str) -> str | None:
        body: str | None = self._one("SELECT body FROM texts WHERE key = ?", key)
        return body

    def put_answer(self, request: str, answer: bytes, now: float) -> None:
        self._sql.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", (request, now, answer))

    def answer(self, request: str) -> bytes | None:
        answer: bytes | None = self._one("SELECT answer FROM answers WHERE request = ?", request)
        return answer

    def log(self, at: float, kind: str, agent: str, text: str) -> None:
        query = "INSERT INTO journal (at, kind, agent, text) VALUES (?, ?, ?, ?)"
        seq = self._sql.execute(query, (at, kind, agent, text)).lastrowid or 0
        self._sql.execute("DELETE FROM journal WHERE seq <= ?", (seq - JOURNAL_ENTRIES,))

    def journal(self, after: int | None, agent: str, limit: int) -> list[tuple[int, float, str, str, str]]:
        where, values = ("AND agent = ?", (agent,)) if agent else ("", ())
        query = f"SELECT * FROM journal WHERE seq > ? {where} ORDER BY seq {'DESC' if after is None else ''} LIMIT ?"
        return sorted(self._sql.execute(query, (after or 0, *values, limit)))

    def last_activity(self) -> float:
        return float(self._one("SELECT at FROM journal ORDER BY seq DESC LIMIT 1") or time.time())

    def prune(self, now: float) -> None:
        """Forget old history. A text stays while the record that its key ends in is live."""
        self._sql.execute("DELETE FROM answers WHERE at < ?", (now - ANSWER_SECONDS,))
        self._sql.execute("DELETE FROM records WHERE retired_at < ?", (now - HISTORY_SECONDS,))
        self._sql.execute(
            """DELETE FROM texts WHERE at < ? AND substr(key, instr(key, ':') + 1)
            NOT IN (SELECT id FROM records WHERE retired_at IS NULL)""",
            (now - HISTORY_SECONDS,),
        )
