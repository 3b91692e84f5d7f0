"""One SQLite database for each channel."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from zlib_ng.zlib_ng import crc32

from camrig.system.streams.backends.base import Backend, Place, Report, Summary
from camrig.system.streams.errors import StorageError
from camrig.system.streams.items import BATCH, Item, after_gap
from camrig.system.streams.times import format_time

_FORMAT = 1
_ROW = 40  # bytes that a row and its index entry add, roughly
_SCHEMA = f"""
BEGIN;
CREATE TABLE items (position INTEGER PRIMARY KEY AUTOINCREMENT, checksum, time, mark, span, data);
CREATE INDEX by_time ON items (time);
CREATE TABLE totals AS SELECT 0 AS count, 0 AS size;
CREATE TRIGGER added AFTER INSERT ON items BEGIN
    UPDATE totals SET count = count + 1, size = size + length(new.data) + {_ROW}; END;
CREATE TRIGGER removed AFTER DELETE ON items BEGIN
    UPDATE totals SET count = count - 1, size = size - length(old.data) - {_ROW}; END;
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_SELECT = "SELECT position, checksum, time, data, mark, span FROM items WHERE "


def _checksum(item: Item) -> int:
    """SQLite itself does not notice a changed byte."""
    return crc32(item.data, crc32(f"{item.timestamp} {item.mark} {item.span}".encode()))


class Sqlite(Backend):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._path = place.directory / "items.sqlite"
        self._lock = threading.Lock()
        self._dirty = False
        with self._using():
            uri = f"{self._path.absolute().as_uri()}?mode={'ro' if place.readonly else 'rwc'}"
            self._db = sqlite3.connect(uri, uri=True, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > _FORMAT:
                raise StorageError(f"{self._path} has format {version}: upgrade camrig")
            if not version:
                self._db.executescript("PRAGMA journal_mode = WAL;" + _SCHEMA)
            self._db.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise OSError(f"{self._path}: {error}") from error

    def append(self, items: Sequence[Item]) -> None:
        rows = [(_checksum(i), i.timestamp, i.mark, i.span, i.data) for i in items]
        with self._using(), self._db:
            self._db.executemany("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)", rows)
            self._dirty = True

    def _scan(self, where: str, report: Report, **at: int) -> Iterator[tuple[int, Item]]:
        """In growing pieces, so that no statement stays open while the caller works."""
        count, gap = 1, False
        while True:
            rows: list[Any] = []
            size = 0
            with self._using():
                for row in (cursor := self._db.execute(f"{_SELECT}{where} LIMIT {count}", at)):
                    rows.append(row)
                    if (size := size + len(row[3])) > BATCH:
                        break
                cursor.close()
            if not rows:
                return
            for position, checksum, *fields in rows:
                if sound := _checksum(item := Item(*fields)) == checksum:
                    yield position, after_gap(item) if gap else item
                else:
                    report(f"{self._path}: the item of {format_time(item.timestamp)} is damaged")
                gap = not sound
            at.update(position=position, time=item.timestamp)
            count = min(count * 8, 4096)

    def read(self, lower: int, upper: int, report: Report) -> Iterator[Item]:
        where = (
            "time >= :time AND time < :upper AND (time > :time OR position > :position) "
            "ORDER BY time, position"
        )
        return (item for _, item in self._scan(where, report, time=lower, upper=upper, position=0))

    def since(self, position: int, report: Report) -> Iterator[tuple[int, Item]]:
        with self._using():
            (first,) = self._db.execute("SELECT min(position) FROM items").fetchone()
        if first and 0 < position < first - 1:
            report(f"{self._path}: items expired before they were read")
        return self._scan("position > :position ORDER BY position", report, position=position)

    def summary(self) -> Summary:
        query = """SELECT count, size, ifnull((SELECT max(time) FROM items), -1),
            ifnull((SELECT max(position) FROM items), 0) FROM totals"""
        with self._using():
            return Summary(*self._db.execute(query).fetchone())

    def trim(self, before: int) -> bool:
        oldest_if_over = """DELETE FROM items WHERE position = (SELECT min(position) FROM items)
            AND (SELECT size > ? AND count > 1 FROM totals)"""
        limit = self.place.settings.max_size
        with self._using(), self._db:
            removed = self._db.execute("DELETE FROM items WHERE time < ?", (before,)).rowcount
            while limit and self._db.execute(oldest_if_over, (limit,)).rowcount:
                removed += 1
        return removed > 0

    def sync(self) -> None:
        with self._using():
            if self._dirty:  # a checkpoint syncs the write-ahead log first
                self._dirty = bool(self._db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0])

    def close(self) -> None:
        try:
            self.sync()
        finally:
            self._db.close()
