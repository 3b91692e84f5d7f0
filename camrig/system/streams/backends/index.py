"""A segment's sparse index: an entry for each block of records. It can always be rebuilt."""

import struct
from collections.abc import Iterable

from zlib_ng.zlib_ng import crc32

Block = tuple[int, int, int, int, int]
"""Start and end offsets, count, and oldest and newest time. A plain tuple: each put makes one."""

HEADER = b"CRSIDX\0\1"
_ENTRY = struct.Struct("<IIHqq")
_CHECKED = struct.Struct(f"<{_ENTRY.size}sI")
_UNCHECKED = struct.Struct(f"{_ENTRY.format}4x")
_SEAL = struct.Struct("<I")

# A query for one item reads and checks one block, which takes under 0.1 ms at these sizes.
_BLOCK_ITEMS = 128
_BLOCK_BYTES = 256 << 10


def extend(blocks: list[Block], start: int, end: int, timestamp: int) -> None:
    """Note one more record. Only the last block ever changes, and in one step."""
    if blocks:
        first, _, count, oldest, newest = blocks[-1]
        if count < _BLOCK_ITEMS and start - first < _BLOCK_BYTES:
            if timestamp > newest:
                newest = timestamp
            elif timestamp < oldest:
                oldest = timestamp
            blocks[-1] = (first, end, count + 1, oldest, newest)
            return
    blocks.append((start, end, 1, timestamp, timestamp))


def encode(blocks: Iterable[Block]) -> bytes:
    entries = (_ENTRY.pack(*block) for block in blocks)
    return b"".join(_CHECKED.pack(entry, crc32(entry)) for entry in entries)


def seal(blocks: Iterable[Block]) -> bytes:
    """What follows the last entry: a checksum of them all, which is far quicker to check."""
    return _SEAL.pack(crc32(HEADER + encode(blocks)))


def offset_of(entry: int) -> int:
    return len(HEADER) + entry * _CHECKED.size


def decode(data: bytes) -> list[Block]:
    """The entries up to the first that is torn or damaged."""
    blocks: list[Block] = []
    if data.startswith(HEADER):
        whole = offset_of((len(data) - len(HEADER)) // _CHECKED.size)
        if data[whole:] == _SEAL.pack(crc32(data[:whole])):
            return list(_UNCHECKED.iter_unpack(data[len(HEADER) : whole]))
        for entry, checksum in _CHECKED.iter_unpack(data[len(HEADER) : whole]):
            if crc32(entry) != checksum:
                break
            blocks.append(_ENTRY.unpack(entry))
    return blocks
