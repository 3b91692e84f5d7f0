"""An item's bytes in a log: a marker, a checksum, length, time stamp, mark and data.

The checksum starts from the record's offset, so that a record which is merely quoted inside an
item's data is never taken for a real one while looking for the far side of some damage.
"""

import os
import re
import struct
from collections.abc import Iterator

from zlib_ng.zlib_ng import crc32

from camrig.system.streams.items import GAP, Item

_MARKER = b"\xc5\x9a"
_find_marker = re.compile(re.escape(_MARKER)).search
_SEAL = struct.Struct("<2sI")
_FIELDS = struct.Struct("<IqB")
_HEAD = struct.Struct("<2sIIqB")
_SPAN = struct.Struct("<q")
_HAS_SPAN = 0x80
MAX_BUFFERS = os.sysconf("SC_IOV_MAX")


def encode(item: Item, offset: int) -> tuple[bytes, bytes]:
    """The head and the body."""
    data, mark = item.data, item.mark
    if item.span:
        data, mark = _SPAN.pack(item.span) + data, mark | _HAS_SPAN
    fields = _FIELDS.pack(len(data), item.timestamp, mark)
    return _SEAL.pack(_MARKER, crc32(data, crc32(fields, offset))) + fields, data


def append(descriptor: int, buffers: list[bytes], offset: int, end: int) -> None:
    """Write them from `offset`, the file's size, up to `end`, or leave the file as it was."""
    try:
        written = os.pwritev(descriptor, buffers[:MAX_BUFFERS], offset)
        if offset + written < end:
            write(descriptor, b"".join(buffers)[written:], offset + written)
    except OSError:
        os.ftruncate(descriptor, offset)
        raise


def write(descriptor: int, data: bytes, offset: int) -> None:
    written = 0
    while written < len(data):  # the next write says why this one was short
        written += os.pwrite(descriptor, data[written:], offset + written)


def decode(chunk: bytes | memoryview, offset: int) -> Iterator[tuple[int, int, Item]]:
    """Each sound record in a chunk that was read at `offset`, after its start and its end."""
    view = memoryview(chunk)
    at, gap, size = 0, 0, len(chunk)
    while at <= size - _HEAD.size:
        marker, checksum, length, timestamp, mark = _HEAD.unpack_from(chunk, at)
        body = at + _HEAD.size
        end = body + length
        if (
            marker != _MARKER
            or end > size
            or crc32(view[at + _SEAL.size : end], offset + at) != checksum
        ):
            at, gap = found.start() if (found := _find_marker(view, at + 1)) else size, GAP
            continue
        span = 0
        if mark & _HAS_SPAN:
            (span,) = _SPAN.unpack_from(chunk, body)
            body, mark = body + _SPAN.size, mark ^ _HAS_SPAN
        yield offset + at, offset + end, Item(timestamp, bytes(chunk[body:end]), mark | gap, span)
        at, gap = end, 0


def unsound(found: list[tuple[int, int, Item]], size: int) -> int:
    """The bytes of a chunk that are in none of its records."""
    return size - sum([end - start for start, end, _ in found])
