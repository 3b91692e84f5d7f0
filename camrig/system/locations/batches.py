"""Changes on their way to a journal and back, and the snapshots that keep it short.

A snapshot is every row written again, a few in each batch, among the other changes. So it never
stops the server, and when it is complete all that came before its first batch can go.
"""

from typing import NamedTuple

import msgspec

from camrig.errors import UsageError
from camrig.system.locations.tables import Change, Counted, Tables, copy

FORMAT = 2
_ROWS, _BYTES = 500, 200_000  # of a snapshot in one batch: about a millisecond's work
_BATCH_COST = 1000  # reading a batch back takes about as long as reading that many more bytes
_SNAPSHOT_EVERY = 3600.0  # at least, so that expired history leaves the disk

_encode = msgspec.msgpack.Encoder().encode
_open = msgspec.msgpack.Decoder(tuple[int, int, msgspec.Raw]).decode
_changes = msgspec.msgpack.Decoder(list[Change]).decode


class Batch(NamedTuple):
    data: bytes  # empty if nothing changed
    precious: bool
    begins_snapshot: bool
    ends_snapshot: bool


def replay(tables: Tables, data: bytes) -> None:
    try:
        _replay(tables, *_open(data))
    except msgspec.DecodeError as error:
        raise UsageError(f"the journal is damaged ({error}): restore a backup") from error


def _replay(tables: Tables, version: int, zone: int, changes: msgspec.Raw) -> None:
    if version != FORMAT:
        raise UsageError(f"the journal has format {version}, and this camrig reads {FORMAT}")
    if zone != tables.zone:
        raise UsageError(f"the journal is zone {zone}'s: give each zone a --data of its own")
    for change in _changes(changes):
        tables.apply(change)


class Batcher:
    def __init__(self, tables: Tables, retention: float, slack: int = 4_000_000) -> None:
        """A snapshot is due when the journal has grown by `slack` and twice the last one."""
        self._tables, self._retention, self._slack = tables, retention, slack
        self._next_row: int | None = None
        self._grown = self._snapshot_size = 0
        self._due = 0.0  # at once, or a server that often restarts would never shorten its journal

    @property
    def in_snapshot(self) -> bool:
        return self._next_row is not None

    def take(self, now: float) -> Batch:
        tables = self._tables
        due = now >= self._due or self._grown > self._slack + 2 * self._snapshot_size
        if begins := due and self._next_row is None:
            self._next_row = self._snapshot_size = 0
            tables.changes.append(Counted(tables.serial, tables.clock))
        ends = self._next_row is not None and self._add_rows(self._next_row, now)
        data = _encode((FORMAT, tables.zone, tables.changes)) if tables.changes else b""
        batch = Batch(data, tables.precious or ends, begins, ends)
        tables.changes, tables.precious = [], False
        self._grown += len(data) + _BATCH_COST
        if ends:
            self._next_row, self._grown, self._due = None, 0, now + _SNAPSHOT_EVERY
        return batch

    def _add_rows(self, first: int, now: float) -> bool:
        tables, size = self._tables, 0
        end = first
        for person in tables.rows[first : first + _ROWS]:
            tables.expire(person, now - self._retention)
            tables.changes.append(copy(person))
            size += 50 + len(person.trail) + 10 * len(person.subscribers or ())
            end += 1
            if size > _BYTES:
                break
        self._next_row = end
        self._snapshot_size += size
        return end == len(tables.rows)
