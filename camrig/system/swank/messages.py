"""What the reader and a detector say to each other, and how it is framed."""

import struct
from typing import Literal

import msgspec
from msgspec import Struct

Packing = Literal["mpegts", "annexb", "jpeg"]
LENGTH = struct.Struct("!I")


class Chunk(Struct, array_like=True):
    """One picture that decodes by itself, with all that is needed to judge it.

    Detectors keep nothing between chunks, so any of them can judge this one, or judge it again.
    """

    id: str
    camera: str
    time: float  # time.time() when it was read
    packing: Packing
    data: bytes
    history: bytes = b""  # from the camera's last Verdict; the reader never looks inside


class Verdict(Struct, array_like=True):
    history: bytes
    reported: bool = False  # a sighting was sent towards the web process
    error: str = ""  # why the chunk could not be decoded


def frame(message: Chunk | Verdict) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body
