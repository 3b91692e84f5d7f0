"""The file that holds encoded footage: a header, the frames, then their index.

A clip is a few loops of whole, closed GOPs: see `LOOPS`. Frames are in no container (Annex B access
units, or JPEG files), so that every protocol can wrap the same bytes.
"""

import mmap
import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from camrig.firmware_stubs.video import Video

FORMAT = 3  # of the layout
_MAGIC = b"camrig%02d" % FORMAT
_HEADER = struct.Struct("!8sQQ")  # magic, where the index starts, the file's size

# The scene; the same with an intruder; and short loops of one picture and of another size.
LOOPS = ("quiet", "intruder", "frozen", "resized")
# Packets take as much memory as the frames do. Past this, a long clip is cut as it plays.
KEPT_BYTES = 32_000_000

Span = tuple[int, int]


class Frame(NamedTuple):
    data: bytes
    still: bytes | None  # the picture as a JPEG; None to keep showing the one before
    ahead: int = 0  # with B-frames: by how many frames it is shown later than it is sent


class _Index(msgspec.Struct):
    video: Video
    frames: list[Span]
    stills: list[Span]
    aheads: list[int]
    loops: list[Span]  # of frames
    sounds: dict[str, list[bytes]]  # by codec, a loop of packets


def write(
    file: BinaryIO, video: Video, loops: Iterable[Iterable[Frame]], sounds: dict[str, list[bytes]]
) -> None:
    """`loops` are in the order of LOOPS."""

    def append(data: bytes) -> Span:
        start = file.tell()
        return start, start + file.write(data)

    index = _Index(video, [], [], [], [], sounds)
    append(bytes(_HEADER.size))
    for loop in loops:
        first = len(index.frames)
        for data, still, ahead in loop:
            index.frames.append(append(data))
            index.aheads.append(ahead)
            if still is None:
                index.stills.append(index.stills[-1])
            else:
                index.stills.append(index.frames[-1] if still is data else append(still))
        index.loops.append((first, len(index.frames)))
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
    """Mapped into memory. Up to `length`, frame `n + length` is frame `n` with the intruder."""

    def __init__(self, path: Path) -> None:
        if not is_whole(path):
            raise ValueError(f"{path} is missing, cut short, or not a clip of format {FORMAT}")
        with path.open("rb") as file:
            self._data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        _, start, _ = _HEADER.unpack_from(self._data)
        self._index = msgspec.msgpack.decode(self._data[start:], type=_Index)
        self.video = self._index.video
        self.gop = self.video.key_interval
        self.sounds = self._index.sounds
        self.loops = {name: range(*it) for name, it in zip(LOOPS, self._index.loops, strict=True)}
        self.length = len(self.loops["quiet"])

    def __len__(self) -> int:
        return len(self._index.frames)

    def ahead(self, index: int) -> int:
        return self._index.aheads[index]

    def frame(self, index: int) -> memoryview:
        start, end = self._index.frames[index]
        return self._data[start:end]

    def still(self, index: int) -> memoryview:
        """A JPEG of that frame, or of one less than a second before it in the same GOP."""
        start, end = self._index.stills[index]
        return self._data[start:end]
