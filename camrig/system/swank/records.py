"""Records on the result pipe, which has many writers and may be corrupted.

The paper takes PIPE_BUF to be 256 kB and writes a record at once. On Linux it is 4096, so a record
is cut into blocks of exactly that size. The kernel writes each block whole: writers need no lock,
and one that dies leaves no half block. Since the size is fixed, the reading side trusts no length,
and finds its place again at the next block whose checksum holds.
"""

import os
import select
import struct
import zlib

BLOCK = select.PIPE_BUF
MAGIC = b"\xf5SWANK\x01\xfa"
_SEAL = struct.Struct("!8sI")  # MAGIC, and the CRC-32 of the rest of the block
_PLACE = struct.Struct("!8sII")  # the record's key, this block's offset in it, the record's size
_ROOM = BLOCK - _SEAL.size - _PLACE.size
MAX_RECORD = 2 << 20
MAX_UNFINISHED = 64  # far more than there are writers


def blocks(record: bytes) -> list[bytes]:
    if not 0 < len(record) <= MAX_RECORD:
        raise ValueError(f"a record holds 1 to {MAX_RECORD} bytes, not {len(record)}")
    key = os.urandom(8)
    bodies = (
        _PLACE.pack(key, at, len(record)) + record[at : at + _ROOM].ljust(_ROOM, b"\0")
        for at in range(0, len(record), _ROOM)
    )
    return [_SEAL.pack(MAGIC, zlib.crc32(body)) + body for body in bodies]


class Assembler:
    """Takes the pipe's bytes as they come, and returns the records that arrived intact."""

    def __init__(self) -> None:
        self._tail = b""
        self._unfinished: dict[bytes, bytearray] = {}

    def feed(self, data: bytes) -> tuple[list[bytes], int]:
        """The records that `data` completes, and how many bytes of garbage were skipped."""
        data = self._tail + data
        records = []
        at = sound = 0
        while (at := _next_block(data, at)) + BLOCK <= len(data):
            body = data[at + _SEAL.size : at + BLOCK]
            if zlib.crc32(body) != _SEAL.unpack_from(data, at)[1]:
                at += 1
                continue
            at += BLOCK
            sound += BLOCK
            if record := self._join(body):
                records.append(record)
        self._tail = data[at:]
        return records, at - sound

    def _join(self, body: bytes) -> bytes | None:
        key, offset, size = _PLACE.unpack_from(body)
        record = self._unfinished.pop(key, bytearray())
        if offset != len(record) or size > MAX_RECORD:
            return None
        record += body[_PLACE.size :]
        if len(record) >= size:
            return bytes(record[:size])
        self._unfinished[key] = record
        if len(self._unfinished) > MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None


def _next_block(data: bytes, start: int) -> int:
    """Where a block could begin, even if only the first bytes of its MAGIC are in yet."""
    if (at := data.find(MAGIC, start)) >= 0:
        return at
    ends = range(max(start, len(data) - len(MAGIC)), len(data) + 1)
    return next(at for at in ends if MAGIC.startswith(data[at:]))
