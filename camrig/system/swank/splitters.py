"""Cut the body of a camera's HTTP answer into frames, without decoding anything."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from camrig.system.streams.video import Format
from camrig.system.swank import mpegts
from camrig.system.swank.frames import MAX_FRAME, SYNTAX, Codec, Frame, codec_of

_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_PART_BODY, _PART_HEADERS = re.compile(rb"\n\r?\n\xff\xd8\xff"), 256
_AMPLE = 4  # pictures' worth of bytes, in which a whole one lies even if it is twice as large
_HEADERS = 128  # bytes; only a delimiter or a short SEI precedes a key frame's parameter sets


class Splitter(ABC):
    codec: Codec | None = None  # known once there is a frame
    format = Format.UNMARKED  # of the bytes that it is fed
    # Given how many bytes wait, says how many of the first will never be fed. For sparse use only.
    skip: Callable[[int], int] | None = None

    @abstractmethod
    def feed(self, data: bytes, sparse: bool = False) -> list[Frame]:
        """The frames that are now whole. Raises ValueError if one never seems to end.

        Where frames do not depend on each other, all but one may be left out if `sparse`.
        """


def _bound(held: int) -> None:
    if held > MAX_FRAME:
        raise ValueError(f"it sent {MAX_FRAME >> 20} MiB without a whole picture")


class _Packed(Frame, gc=False):
    """Still in the packets of a transport stream."""

    @property
    def data(self) -> bytes:
        return mpegts.unpack(self.raw)


class TransportStream(Splitter):
    format = Format.MPEGTS

    def __init__(self) -> None:
        self._demuxer = mpegts.Demuxer()

    def feed(self, data: bytes, sparse: bool = False) -> list[Frame]:
        units = self._demuxer.feed(data)
        _bound(self._demuxer.held)
        codecs = map(codec_of, map(mpegts.unpack, units))
        self.codec = self.codec or next(filter(None, codecs), None)
        if self.codec is None:
            return []
        sequence = SYNTAX[self.codec].sequence.search
        frames: list[Frame] = []
        for unit in units:
            at = mpegts.payload_at(unit)
            if at + _HEADERS < mpegts.PACKET or len(unit) == mpegts.PACKET:
                found = sequence(unit, at, mpegts.PACKET)
            else:
                found = sequence(mpegts.unpack(unit), 0, _HEADERS)
            frames.append(_Packed(unit, found is not None))
        return frames


class AnnexB(Splitter):
    def __init__(self) -> None:
        self._kept = b""

    def feed(self, data: bytes, sparse: bool = False) -> list[Frame]:
        data = self._kept + data
        frames, start = [], 0
        self.codec = self.codec or codec_of(data)
        if self.codec is None:
            start = max(len(data) - _HEADERS, 0)
        else:
            syntax = SYNTAX[self.codec]
            while (first := syntax.slice.search(data, start)) and (
                after := syntax.opening.search(data, first.end())
            ):
                key = syntax.sequence.search(data, start, first.start()) is not None
                frames.append(Frame(data[start : after.start()], key))
                start = after.start()
        self._kept = data[start:]
        _bound(len(self._kept))
        return frames


class MotionJpeg(Splitter):
    """Goes by JPEG's own markers, since cameras get multipart framing wrong in many ways."""

    codec, format = "mjpeg", Format.MJPEG

    def __init__(self) -> None:
        self._kept = b""
        self._size = MAX_FRAME  # of the last picture
        self._adrift = False  # bytes were left out, so the next start marker may be a thumbnail's
        self._barren = 0  # bytes searched since the last picture

    def skip(self, waiting: int) -> int:
        if self._barren or waiting <= _AMPLE * self._size:
            return 0
        self._kept, self._adrift = b"", True
        return waiting - _AMPLE * self._size

    def feed(self, data: bytes, sparse: bool = False) -> list[Frame]:
        sparse &= len(data) >= _AMPLE * self._size  # else too few to afford losing our place
        self._barren += len(data)
        frames: list[Frame] = []
        data, at = self._kept + data, 0
        if self._adrift and not _PART_BODY.search(data, 0, _PART_HEADERS):
            at = data.find(_JPEG_END)
        self._adrift = at < 0
        while not self._adrift:
            at, end = _find_jpeg(data, at)
            if end is None:
                break
            frames.append(Frame(data[at:end], True))
            self._size, self._barren, at, self._adrift = end - at, 0, end, sparse
        self._kept = b"" if self._adrift else data[at:]
        _bound(self._barren)
        return frames


def _find_jpeg(data: bytes, after: int) -> tuple[int, int | None]:
    """Where the next picture starts, or may yet start, and where it ends if it does."""
    if (start := data.find(_JPEG_START, after)) < 0:
        return max(len(data) - 2, after), None
    # Step over the segments before the scan: one may hold a thumbnail, with an end marker.
    at = start + 2
    while at + 4 <= len(data) and data[at] == 0xFF and data[at + 1] != 0xDA:
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    end = data.find(_JPEG_END, at)
    return start, end + 2 if end >= 0 else None


def choose_splitter(content_type: str, first_bytes: bytes) -> Splitter:
    if "multipart" in content_type or "jpeg" in content_type:
        return MotionJpeg()
    if content_type.startswith("video/mp2t") or first_bytes.startswith(mpegts.SYNC):
        return TransportStream()
    if first_bytes.startswith((b"\0\0\1", b"\0\0\0\1")) or content_type.startswith("video/h26"):
        return AnnexB()
    if first_bytes.lstrip().startswith((b"--", _JPEG_START)):
        return MotionJpeg()
    raise ValueError(f"it sends {content_type[:60]!r}, which is not H.264, H.265 or MJPEG")
