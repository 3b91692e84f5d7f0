"""A lane in a SQLite file, for the processes of one machine.

Batches go in and out as one value. Python gives up its lock at every row, and a busy handler would
keep it for 5 ms each time, while we held the database's.
"""

import os
import random
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import json

from camrig.errors import UsageError
from camrig.system.polyphony.errors import Unavailable

_APPLICATION, _FORMAT = int.from_bytes(b"Poly"), 1
_LONGEST_POLL = 0.05
_IDS = "SELECT value FROM json_each(?)"

Receipt = tuple[int, int]  # the row, and the delivery


class SqliteLane:
    def __init__(self, path: str, lane: str) -> None:
        self._path, self._table = path, lane
        self._lock = threading.Lock()
        try:
            # Absolute, or SQLite would take ":memory:" or "file:..." for a queue that vanishes.
            self._db = sqlite3.connect(
                os.path.abspath(path), timeout=5, isolation_level=None, check_same_thread=False
            )
            self._prepare()
        except sqlite3.Error as error:
            raise UsageError(f'cannot use "{path}" as a queue: {error}') from error

    def _prepare(self) -> None:
        found = self._db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if found != (0, 0, 0) and found[:2] != (_APPLICATION, _FORMAT):
            raise sqlite3.DatabaseError("another program or version made it; name a new file")
        # Changing to WAL does not wait for a lock, and workers often start together.
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(_LONGEST_POLL)
        # AUTOINCREMENT never uses a number twice, so a stale receipt cannot name a newer message.
        self._db.executescript(f"""
            BEGIN IMMEDIATE;
            PRAGMA application_id = {_APPLICATION};
            PRAGMA user_version = {_FORMAT};
            CREATE TABLE IF NOT EXISTS {self._table} (
                id INTEGER PRIMARY KEY AUTOINCREMENT, visible REAL, delivery INTEGER, body TEXT);
            CREATE INDEX IF NOT EXISTS {self._table}_visible ON {self._table} (visible);
            COMMIT;
        """)

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.OperationalError as error:
            raise Unavailable(f"{self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise UsageError(
                f'cannot use "{self._path}" as a queue: {error}; name a new file, or rescue its'
                " tasks with sqlite3's .recover"
            ) from error

    @contextmanager
    def _writing(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """Only puts need syncing: a lease or a deletion that a power cut undoes means a repeat."""
        with self._using() as db:
            db.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            db.execute("BEGIN IMMEDIATE")
            yield db

    def put(self, bodies: Sequence[bytes]) -> None:
        batch = json.encode([body.decode() for body in bodies]).decode()
        with self._writing(synced=True) as db:
            db.execute(
                f"INSERT INTO {self._table} (visible, body) SELECT ?, value FROM json_each(?)",
                (time.time(), batch),
            )

    def get(self, limit: int, lease: float, wait: float) -> list[tuple[Receipt, bytes]]:
        deadline, pause = time.monotonic() + wait, 0.002
        while not (self._any_visible() and (taken := self._take(limit, lease))):
            if time.monotonic() >= deadline:
                return []
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_POLL)
        return taken

    def _any_visible(self) -> bool:
        """Idle workers only read, and so never hold up one that writes."""
        with self._using() as db:
            query = f"SELECT 1 FROM {self._table} WHERE visible <= ? LIMIT 1"
            return bool(db.execute(query, (time.time(),)).fetchall())

    def _take(self, limit: int, lease: float) -> list[tuple[Receipt, bytes]]:
        delivery = random.SystemRandom().getrandbits(62)
        with self._writing() as db:
            [(ids, bodies)] = db.execute(
                "SELECT json_group_array(id), CAST(group_concat(body, char(10)) AS BLOB) FROM"
                f" (SELECT id, body FROM {self._table}"
                " WHERE visible <= ? ORDER BY visible LIMIT ?)",
                (time.time(), limit),
            )
            db.execute(
                f"UPDATE {self._table} SET visible = ?, delivery = ? WHERE id IN ({_IDS})",
                (time.time() + lease, delivery, ids),
            )
        receipts = [(row, delivery) for row in json.decode(ids)]
        return list(zip(receipts, bodies.split(b"\n"), strict=True)) if receipts else []

    def hide(self, receipts: Sequence[Receipt], seconds: float) -> None:
        with self._writing() as db:
            db.execute(
                f"UPDATE {self._table} SET visible = ? WHERE (id, delivery) IN"
                " (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]')"
                " FROM json_each(?))",
                (time.time() + seconds, json.encode(receipts).decode()),
            )

    def delete(self, receipts: Sequence[Receipt]) -> None:
        ids = json.encode([row for row, _ in receipts]).decode()
        with self._writing() as db:
            db.execute(f"DELETE FROM {self._table} WHERE id IN ({_IDS})", (ids,))

    def count(self) -> int:
        with self._using() as db:
            [(count,)] = db.execute(f"SELECT count(*) FROM {self._table}")
        return int(count)

    def close(self) -> None:
        with self._lock:
            self._db.close()
