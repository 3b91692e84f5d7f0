"""What the detection routine remembers of each camera, shared by all detectors.

It is a file in memory that the guardian holds, so it outlives the reader and the detectors. It is
not mapped, so a routine's stray pointer cannot reach it.
"""

import os
import struct
from collections.abc import Iterable

from zlib_ng.zlib_ng import crc32

from camrig.system.service import libc
from camrig.system.swank.messages import MAX_MEMORY, Past

_HEADER = struct.Struct("dII")  # a time, and the memory's length and CRC-32
_SLOT = MAX_MEMORY + 4096  # only the pages that are written take room


class Memories:
    def __init__(self, cameras: Iterable[str]) -> None:
        self._offsets = {name: place * _SLOT for place, name in enumerate(cameras)}
        self._file = libc.memfd_create("swank-memories")
        os.ftruncate(self._file, len(self._offsets) * _SLOT)

    def recall(self, camera: str) -> Past:
        """Blank at first, and where a detector was killed as it wrote."""
        offset = self._offsets[camera]
        time, length, checksum = _HEADER.unpack(os.pread(self._file, _HEADER.size, offset))
        memory = os.pread(self._file, min(length, MAX_MEMORY), offset + _HEADER.size)
        return Past(time, memory) if time and crc32(memory) == checksum else Past()

    def keep(self, camera: str, past: Past) -> None:
        header = _HEADER.pack(past.time or 0, len(past.memory), crc32(past.memory))
        os.pwritev(self._file, [header, past.memory], self._offsets[camera])
