"""Where a zone's batches are kept, and the default: a SQLite file."""

import asyncio
import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from camrig.errors import UsageError
from camrig.system.service.files import lock

_SYNC_EVERY = 1.0


class JournalLost(Exception):
    """A batch may or may not have been stored, so the tables in memory cannot be trusted."""


class Reader(Protocol):
    def read(self, data: bytes) -> None: ...

    def skip(self) -> None:
        """Batches are missing here, as after a trim."""

    def check(self) -> None:
        """Raises unless what was read is all that a server needs."""


class Journal(Protocol):
    shared: bool  # with hot spares

    async def acquire(self, reader: Reader) -> None:
        """Replays every batch, and returns once this server is the only one that can append."""

    async def append(self, data: bytes, precious: bool) -> int:
        """Returns the batch's position. An empty batch only confirms that we are the writer."""

    async def trim(self, before: int) -> None: ...

    async def close(self) -> None: ...


class SqliteJournal:
    """Every batch survives the process. Precious ones survive the machine at once, and the rest
    within a second."""

    shared = False

    def __init__(self, directory: Path) -> None:
        path = directory / "journal.sqlite"
        try:
            directory.mkdir(parents=True, exist_ok=True)
            self._lock = lock(directory / "lock")
            path.touch(mode=0o600)
            self._db = sqlite3.connect(path, isolation_level=None)
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS batches (position INTEGER PRIMARY KEY, data BLOB)"
            )
            # Syncing the write-ahead log is what `synchronous = FULL` does; here a thread can.
            self._wal = os.open(f"{path}-wal", os.O_RDONLY)
        except BlockingIOError as error:
            raise UsageError(
                f"another server is using {directory}: stop it, or choose another --data"
            ) from error
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"cannot open {path}: {error}") from error
        self._unsynced, self._synced_at = False, 0.0
        self._sync: asyncio.Future[None] | None = None

    async def acquire(self, reader: Reader) -> None:
        last = 0
        try:
            for position, data in self._db.execute("SELECT * FROM batches ORDER BY position"):
                if position != last + 1:
                    reader.skip()
                reader.read(data)
                last = position
        except sqlite3.Error as error:
            raise UsageError(f"the journal is damaged ({error}): restore a backup") from error
        reader.check()

    async def append(self, data: bytes, precious: bool) -> int:
        position = 0
        try:
            if data:
                row = self._db.execute("INSERT INTO batches (data) VALUES (?)", (data,))
                position, self._unsynced = row.lastrowid or 0, True
            if precious or (self._unsynced and time.monotonic() >= self._synced_at + _SYNC_EVERY):
                if self._sync:
                    previous, self._sync = self._sync, None
                    await previous
                self._unsynced, self._synced_at = False, time.monotonic()
                sync = asyncio.get_running_loop().run_in_executor(None, os.fdatasync, self._wal)
                if precious:
                    await sync
                else:
                    self._sync = sync
        except (OSError, sqlite3.Error) as error:
            raise JournalLost(f"cannot write the journal: {error}") from error
        return position

    async def trim(self, before: int) -> None:
        with suppress(sqlite3.OperationalError):  # a full disk: the next snapshot tries again
            self._db.execute("DELETE FROM batches WHERE position < ?", (before,))

    async def close(self) -> None:
        self._db.close()
        os.close(self._wal)
        self._lock.close()
