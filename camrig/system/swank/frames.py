"""Coded pictures, and what can be told of them without decoding."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

Codec = Literal["h264", "hevc", "mjpeg"]  # FFmpeg's names
CODECS: dict[str, Codec] = {"h264": "h264", "hevc": "hevc", "mjpeg": "mjpeg"}
MAX_FRAME = 4 << 20  # several times a 4K camera's key frame
_SMALL, _FILLER_END = 200, b"\xff\x80"

# H.264 table 7-1 and H.265 table 7-1. The two bits above an H.264 type may hold any priority.
_H264_SLICE = rb"[\x01\x21\x41\x61\x25\x45\x65]"
_HEVC_SLICE = rb"[\x00\x02\x04\x06\x08\x0a\x0c\x0e\x10\x12\x20\x22\x24\x26\x28\x2a][\x01-\x07]"
_SEQUENCE = {"h264": rb"[\x27\x47\x67]", "hevc": rb"\x40\x01"}
_BEFORE_SLICES = {
    "h264": rb"[\x06\x09\x27\x47\x67\x28\x48\x68]",
    "hevc": rb"[\x40\x42\x44\x46\x4e]\x01",
}


def _unit(header: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"\x00\x00\x01(?:%b)" % header)


class Syntax(NamedTuple):
    sequence: re.Pattern[bytes]  # the first parameter set, which cameras put before a key frame
    slice: re.Pattern[bytes]
    opening: re.Pattern[bytes]  # a unit that, after a slice, belongs to the next frame


SYNTAX: dict[Codec, Syntax] = {
    codec: Syntax(
        _unit(_SEQUENCE[codec]),
        _unit(header),
        # The first bit of a slice is set if it is the picture's first.
        _unit(rb"%b|%b[\x80-\xff]" % (_BEFORE_SLICES[codec], header)),
    )
    for codec, header in ((CODECS["h264"], _H264_SLICE), (CODECS["hevc"], _HEVC_SLICE))
}


class Frame(Struct, gc=False):
    raw: bytes | memoryview  # as it came
    key: bool  # it decodes by itself
    pts: float = 0  # seconds, where a container gives them
    dts: float = 0

    @property
    def data(self) -> bytes:
        """An access unit in Annex B, or a JPEG."""
        return bytes(self.raw)


def codec_of(data: bytes) -> Codec | None:
    """By the parameter sets, if these bytes hold any."""
    return next((codec for codec, its in SYNTAX.items() if its.sequence.search(data)), None)


def is_idr(codec: Codec, frame: bytes) -> bool:
    """Nothing that came before such a picture has any bearing on it, or on those after it."""
    first = SYNTAX[codec].slice.search(frame)
    header = first[0][3] if first else 0
    return header & 0x1F == 5 if codec == "h264" else header >> 1 in (19, 20)


def coded_size(frame: Frame) -> int:
    """Without the filler that pads a frame to a constant bitrate (H.264, 7.3.2.7).

    A large frame without filler is not worth unpacking, and counts with its packing.
    """
    if len(frame.raw) > _SMALL and frame.raw[-2:] != _FILLER_END:
        return len(frame.raw)
    data = frame.data
    return len(data[:-1].rstrip(b"\xff")) if data.endswith(_FILLER_END) else len(data)
