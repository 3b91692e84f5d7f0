"""The file that holds encoded footage: a header, the frames, then their index.

A clip is one loop of whole, closed GOPs, filmed twice: quiet, and with an intruder. Frames are in
no container (Annex B access units, or JPEG files), so that every protocol can wrap the same bytes.
"""

import mmap
import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from camrig.firmware_stubs.video import Video

# Part of every cached file's name. Raise it when the layout, the scene or the encoding changes.
FORMAT = 2
_MAGIC = b"camrig%02d" % FORMAT
_HEADER = struct.Struct("!8sQQ")  # magic, where the index starts, the file's size

Span = tuple[int, int]


class Frame(NamedTuple):
    data: bytes
    still: bytes | None  # the picture as a JPEG; None to keep showing the one before


class _Index(msgspec.Struct):
    video: Video
    frames: list[Span]  # the quiet loop, then the intruder's
    stills: list[Span]


def write(file: BinaryIO, video: Video, frames: Iterable[Frame]) -> None:
    """`frames` is the quiet loop and then the intruder's, of the same length."""

    def append(data: bytes) -> Span:
        start = file.tell()
        return start, start + file.write(data)

    index = _Index(video, [], [])
    append(bytes(_HEADER.size))
    for data, still in frames:
        index.frames.append(append(data))
        if still is None:
            index.stills.append(index.stills[-1])
        else:
            index.stills.append(index.frames[-1] if still is data else append(still))
    start, end = append(msgspec.msgpack.encode(index))
    file.seek(0)
    file.write(_HEADER.pack(_MAGIC, start, end))


def is_whole(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            magic, _, size = _HEADER.unpack(file.read(_HEADER.size))
            return bool(magic == _MAGIC and size == os.fstat(file.fileno()).st_size)
    except (FileNotFoundError, struct.error):
        return False


class Clip:
    """A clip mapped into memory. Frame `n + length` is frame `n` with the intruder in it."""

    def __init__(self, path: Path) -> None:
        if not is_whole(path):
            raise ValueError(f"{path} is missing, cut short, or not a clip of format {FORMAT}")
        with path.open("rb") as file:
            self._data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        _, start, _ = _HEADER.unpack_from(self._data)
        self._index = msgspec.msgpack.decode(self._data[start:], type=_Index)
        self.video = self._index.video
        self.gop = self.video.key_interval
        self.length = len(self._index.frames) // 2

    def frame(self, index: int) -> memoryview:
        start, end = self._index.frames[index]
        return self._data[start:end]

    def still(self, index: int) -> memoryview:
        """A JPEG of that frame, or of one less than a second before it in the same GOP."""
        start, end = self._index.stills[index]
        return self._data[start:end]
