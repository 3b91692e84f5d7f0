"""One file of a ring, NUMBER.log, and its index.

While the log may grow its index is NUMBER.idx, and covers only what is known to be on the disk.
Sealing renames that to NUMBER-COUNT-SIZE-OLDEST-NEWEST.idx, so that a listing of the directory
says all that opening needs to know.
"""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from camrig.system.service.files import sync_directory
from camrig.system.streams.backends import index, records
from camrig.system.streams.backends.index import Block
from camrig.system.streams.errors import StorageError
from camrig.system.streams.items import Item
from camrig.system.streams.times import FOREVER

log = logging.getLogger(__name__)

HEADER = b"CRSLOG\0\1"  # the last byte is the format's version
LOG_NAME = re.compile(r"(\d+)\.log")
SEALED_NAME = re.compile(r"(\d+)-(\d+)-(\d+)-(\d+)-(\d+)\.idx")


def read_range(path: Path, start: int, end: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, end - start, start)
    finally:
        os.close(descriptor)


class Segment:
    def __init__(
        self,
        directory: Path,
        number: int,
        count: int = 0,
        size: int = len(HEADER),
        oldest: int = FOREVER,
        newest: int = -1,
    ) -> None:
        """The figures are given for a sealed segment only."""
        self.path = directory / f"{number}.log"
        self.number, self.count, self.size = number, count, size
        self.oldest, self.newest = oldest, newest
        self.blocks: list[Block] | None = None if count else []  # a sealed one's stay on disk
        self.growing = False
        self._descriptor: int | None = None
        self._synced = 0  # bytes of the log
        self._indexed = 0  # blocks in the index file

    @property
    def sealed_index(self) -> Path:
        figures = (self.number, self.count, self.size, self.oldest, self.newest)
        return self.path.with_name("-".join(map(str, figures)) + ".idx")

    def create(self) -> None:
        self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            records.write(self._descriptor, HEADER, 0)
        except OSError:
            self.delete()
            raise
        self.growing = True

    def append(self, items: Sequence[Item]) -> None:
        assert self._descriptor is not None
        encoded: list[bytes] = []
        ends, end = [], self.size
        for item in items:
            head, body = records.encode(item, end)
            encoded += head, body
            ends.append((end := end + len(head) + len(body), item.timestamp))
        records.append(self._descriptor, encoded, self.size, end)
        for end, timestamp in ends:
            self._note(end, timestamp)

    def _note(self, end: int, timestamp: int) -> None:
        assert self.blocks is not None
        index.extend(self.blocks, self.size, end, timestamp)
        self.count += 1
        self.size = end
        if timestamp > self.newest:
            self.newest = timestamp
        if timestamp < self.oldest:
            self.oldest = timestamp

    def catch_up(self) -> None:
        """Learn what another process wrote, reading only what its index does not cover."""
        size = self.path.stat().st_size
        if not self.blocks:
            header = read_range(self.path, 0, len(HEADER))
            if header[:-1] == HEADER[:-1] and header != HEADER:
                raise StorageError(f"{self.path} has format {header[-1]}: upgrade camrig")
            with suppress(FileNotFoundError):
                known = index.decode(self.path.with_suffix(".idx").read_bytes())
                # The last block is read again, in case the file was cut inside it.
                if known := [block for block in known if block[1] <= size][:-1]:
                    _, ends, counts, oldest, newest = zip(*known, strict=True)
                    self.blocks, self.size, self.count = known, ends[-1], sum(counts)
                    self.oldest, self.newest = min(oldest), max(newest)
        if size > self.size:
            for _, end, item in records.decode(read_range(self.path, self.size, size), self.size):
                self._note(end, item.timestamp)

    def cut_torn_tail(self) -> None:
        if (torn := self.path.stat().st_size - self.size) > 0:
            log.warning("%s: cut off %d bytes of an unfinished write", self.path, torn)
            os.truncate(self.path, self.size)

    def sync(self) -> None:
        """Log, then index. A segment that has stopped growing is sealed."""
        growing, size = self.growing, self.size
        if self.blocks is None or (growing and size == self._synced):
            return
        settled = self.blocks[self._indexed : -1 if growing else None]
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_WRONLY)
        os.fdatasync(self._descriptor)
        if not self._synced:
            sync_directory(self.path.parent)
        self._synced = size
        if settled or not growing:
            self._write_index(settled, seal=not growing)

    def _write_index(self, blocks: list[Block], seal: bool) -> None:
        path = self.path.with_suffix(".idx")
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            if not self._indexed:
                records.write(descriptor, index.HEADER, 0)
            records.write(descriptor, index.encode(blocks), index.offset_of(self._indexed))
            self._indexed += len(blocks)
            if seal:
                end = index.offset_of(self._indexed)
                os.ftruncate(descriptor, end)
                records.write(descriptor, index.seal(self.blocks or ()), end)
                os.fdatasync(descriptor)
                path.rename(self.sealed_index)
                self.blocks = None
                self.release()
                sync_directory(path.parent)  # the sealed name may soon be all that is left here
        finally:
            os.close(descriptor)

    def release(self) -> None:
        self.growing = False
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def delete(self) -> None:
        self.release()
        for path in (self.sealed_index, self.path.with_suffix(".idx"), self.path):
            path.unlink(missing_ok=True)
