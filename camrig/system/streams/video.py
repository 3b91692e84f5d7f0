"""The convention for channels that hold video.

An item is the next piece of a camera's stream, cut anywhere, with the time at which its last byte
was read. Its mark is the stream's `Format`, plus `GAP` on the first piece of each connection:

    writer.put(camera, data, mark=Format.MPEGTS | (GAP if first else 0))

Every byte of the body must be put, in order. A recorder need not look for key frames: they are
where the stream itself says, and `export` finds them by reading back from the interval's start.
Frames that come already cut and timed, as from RTSP, go in as `Format.FRAMES`:

    frames = [Frame(bytes(packet), pts, dts), ...]
    writer.put(camera, pack_frames("h264", frames, extradata), mark=Format.FRAMES)
"""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

import msgspec
from msgspec import Struct

from camrig.system.streams.items import GAP, Item

CLOCK = 90_000  # ticks a second, as in RTP and MPEG-TS
RAW_HEADER = struct.Struct("<HHB")
Codec = Literal["h264", "hevc", "mjpeg"]


class Format(IntEnum):
    UNMARKED = 0  # export tries the four below
    MPEGTS = 1
    H264 = 2  # Annex B
    H265 = 3  # Annex B
    MJPEG = 4  # JPEG pictures, with or without multipart framing between them
    FRAMES = 5  # from `pack_frames`
    RAW = 6  # from `pack_raw`; the "jpeg" pickling handler makes MJPEG of it


def format_of(item: Item) -> int:
    return item.mark & ~GAP


class Frame(Struct, array_like=True):
    data: bytes  # one picture: Annex B or JPEG
    pts: int  # in CLOCK ticks, from any origin
    dts: int


class Frames(Struct, array_like=True):
    codec: Codec
    parameters: bytes
    frames: list[Frame]
    version: Literal[1] = 1


def pack_frames(codec: Codec, frames: Sequence[Frame], parameters: bytes = b"") -> bytes:
    """`parameters` are the parameter sets in Annex B, which some cameras send only in their SDP."""
    return msgspec.msgpack.encode(Frames(codec, parameters, list(frames)))


def pack_raw(width: int, height: int, pixels: bytes) -> bytes:
    """An uncompressed picture, row by row, with one byte for each grey pixel or three for RGB."""
    if len(pixels) not in (width * height, 3 * width * height):
        raise ValueError(f"{len(pixels)} bytes are neither grey nor RGB at {width}x{height}")
    return RAW_HEADER.pack(width, height, len(pixels) // (width * height)) + pixels
