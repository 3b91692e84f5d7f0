"""Cut pictures that decode by themselves out of a camera's stream, without decoding anything."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar

from camrig.system.swank import mpegts
from camrig.system.swank.messages import Packing

MAX_PICTURE = 4 << 20  # several times a 4K camera's key frame

# H.264, table 7-1. The low five bits after a start code give the type; the two above, any priority.
_SPS = re.compile(rb"\x00\x00\x01[\x27\x47\x67]")
_IDR_SLICE = re.compile(rb"\x00\x00\x01[\x25\x45\x65]")
_AFTER_IDR = re.compile(rb"\x00\x00\x01[\x01\x21\x41\x61\x09\x27\x47\x67]")


class Splitter(ABC):
    packing: ClassVar[Packing]

    def __init__(self) -> None:
        self._kept = b""

    def feed(self, data: bytes) -> bytes | None:
        """The first picture that is now whole; what follows it is dropped, so that no lag builds.

        Raises ValueError if a picture never seems to end.
        """
        data = self._kept + data
        start, end = self._find(data)
        self._kept = data[start:] if end is None else b""
        if len(self._kept) > MAX_PICTURE:
            raise ValueError(f"a picture is larger than {MAX_PICTURE} bytes")
        return None if end is None else data[start:end]

    def skip(self, data: bytes) -> None:
        """Pass over bytes in which no picture is wanted."""
        self._kept = b""

    @abstractmethod
    def _find(self, data: bytes) -> tuple[int, int | None]:
        """Where the first picture starts, or may yet start, and where it ends if it does."""


class TransportStream(Splitter):
    packing = "mpegts"

    def _find(self, data: bytes) -> tuple[int, int | None]:
        first = mpegts.align(data)
        whole = len(data) - (len(data) - first) % mpegts.PACKET
        if data[first : whole : mpegts.PACKET].strip(mpegts.SYNC):
            return max(first, len(data) - 2 * mpegts.PACKET), None  # out of step: start afresh
        starts = mpegts.frame_starts(data, first, whole)
        for at in starts:
            if mpegts.is_random_access(data, at) or _SPS.search(mpegts.payload(data, at)):
                return at, next(starts, None)
        return whole, None


class AnnexB(Splitter):
    packing = "annexb"

    def _find(self, data: bytes) -> tuple[int, int | None]:
        if not (sps := _SPS.search(data)):
            return max(len(data) - 3, 0), None
        idr = _IDR_SLICE.search(data, sps.end())
        after = _AFTER_IDR.search(data, idr.end()) if idr else None
        return sps.start(), after.start() if after else None


class MotionJpeg(Splitter):
    """Goes by JPEG's own markers, since cameras get multipart framing wrong in many ways."""

    packing = "jpeg"

    def _find(self, data: bytes) -> tuple[int, int | None]:
        if (start := data.find(b"\xff\xd8\xff")) < 0:
            return max(len(data) - 2, 0), None
        # Step over the segments before the scan: one may hold a thumbnail, with an end marker.
        at = start + 2
        while at + 4 <= len(data) and data[at] == 0xFF and data[at + 1] != 0xDA:
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
        end = data.find(b"\xff\xd9", at)
        return start, end + 2 if end >= 0 else None


def choose_splitter(content_type: str, first_bytes: bytes) -> Splitter:
    if content_type.startswith("multipart/"):
        return MotionJpeg()
    if content_type.startswith("video/mp2t") or first_bytes.startswith(mpegts.SYNC):
        return TransportStream()
    if first_bytes.startswith(b"\0") or "264" in content_type:
        return AnnexB()
    raise ValueError(f"it sends {content_type!r}, which is neither H.264 nor MJPEG")
