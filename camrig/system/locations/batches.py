"""Changes on their way to a journal and back, and the snapshots that keep it short.

A snapshot is every row written again, a few in each batch, among the other changes. So it never
stops the server, and when it is complete all that came before its first batch can go.
"""

from typing import NamedTuple

import msgspec

from camrig.errors import UsageError
from camrig.system.locations.tables import Change, Counted, Tables, copy

FORMAT = 3
_ROWS, _BYTES = 500, 200_000  # of a snapshot in one batch: about a millisecond's work
_BATCH_COST = 1000  # reading a batch back takes about as long as reading that many more bytes
_SNAPSHOT_EVERY = 3600.0  # at least, so that expired history leaves the disk

_encode = msgspec.msgpack.Encoder().encode
_open = msgspec.msgpack.Decoder(tuple[int, int, msgspec.Raw]).decode
_contents = msgspec.msgpack.Decoder(tuple[bool, bool, list[Change]]).decode


class Batch(NamedTuple):
    data: bytes  # empty if nothing changed
    precious: bool
    begins_snapshot: bool
    ends_snapshot: bool


class Replay:
    """Fills empty tables from a journal. Only a whole snapshot makes up for missing batches."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._whole, self._saw_beginning = True, False

    def read(self, data: bytes) -> None:
        try:
            self._apply(*_open(data))
        except msgspec.DecodeError as error:
            raise UsageError(f"the journal is damaged ({error}): restore a backup") from error

    def skip(self) -> None:
        self._whole = self._saw_beginning = False

    def check(self) -> None:
        if not self._whole:
            raise UsageError(
                "the journal has lost its snapshot, so users would be missing: restore a backup, "
                "or delete the journal and give all zones a new --secret"
            )

    def _apply(self, version: int, zone: int, contents: msgspec.Raw) -> None:
        if version != FORMAT:
            raise UsageError(f"the journal has format {version}, and this camrig reads {FORMAT}")
        if zone != self._tables.zone:
            raise UsageError(f"the journal is zone {zone}'s: give each zone a --data of its own")
        begins, ends, changes = _contents(contents)
        for change in changes:
            self._tables.apply(change)
        self._saw_beginning |= begins
        self._whole |= ends and self._saw_beginning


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
        contents = begins, ends, tables.changes
        data = _encode((FORMAT, tables.zone, contents)) if tables.changes else b""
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
