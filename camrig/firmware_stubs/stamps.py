"""The mark in every frame that says which frame it is.

It is ASCII of a fixed length. So it needs no emulation prevention, can be overwritten in packets
that are already cut, and is found by one search whatever frames the NAL units. H.264 and H.265
carry it as an SEI message (user data, unregistered), and JPEG as a comment.
"""

import re
import struct
from typing import Any, NamedTuple

STREAMS = ("main", "sub")
MAGIC = b"camrig-stamp-v1:"  # 16 bytes, since it is also the SEI message's UUID
_FIELDS = re.compile(MAGIC + rb"([0-9a-f]{8})([0-9a-f]{5})([01])([0-9a-f]{8})([0-9a-f]{13})")
_SEI_HEADERS = {"h264": b"\x06", "h265": b"\x4e\x01"}
_FIRST_SLICE = {
    "h264": re.compile(rb"\0?\0\0\x01[\x01\x21\x41\x61\x25\x45\x65]"),
    "h265": re.compile(rb"\0?\0\0\x01[\x00-\x3f]"),
}


class Stamp(NamedTuple):
    run: int  # random, 32 bits: the `run` of one of the record's `Filming` events
    camera: int  # its number in the rig
    stream: str  # one of STREAMS
    serial: int  # counts that stream's frames in the order of sending, watched or not
    captured: int  # microseconds since 1970


def template(run: int, camera: int, stream: str) -> bytes:
    """`template % (serial, captured)` is a frame's stamp."""
    return b"%b%08x%05x%x" % (MAGIC, run, camera, STREAMS.index(stream)) + b"%08x%013x"


def write(stamp: Stamp) -> bytes:
    return template(stamp.run, stamp.camera, stamp.stream) % (stamp.serial, stamp.captured)


BLANK = write(Stamp(0, 0, "main", 0, 0))
SIZE = len(BLANK)


def read(packet: Any) -> Stamp | None:
    """The first stamp in a buffer: a frame in Annex B or length-prefixed form, or a JPEG."""
    if not (found := _FIELDS.search(packet)):
        return None
    run, camera, stream, serial, captured = found.groups()
    return Stamp(
        int(run, 16), int(camera, 16), STREAMS[int(stream)], int(serial, 16), int(captured, 16)
    )


def comment(stamp: bytes) -> bytes:
    """A JPEG COM segment."""
    return struct.pack("!HH", 0xFFFE, 2 + SIZE) + stamp


def insert(frame: bytes | memoryview, codec: str, stamp: bytes = BLANK) -> bytes:
    """A JPEG, or an Annex B access unit, with a stamp in it."""
    if codec == "mjpeg":
        at = 4 + int.from_bytes(frame[4:6])  # JFIF's APP0 segment has to stay first
        return b"".join([frame[:at], comment(stamp), frame[at:]])
    first_slice = _FIRST_SLICE[codec].search(frame)
    assert first_slice
    at = first_slice.start()
    sei = b"\0\0\0\1%b\x05%c%b\x80" % (_SEI_HEADERS[codec], SIZE, stamp)
    return b"".join([frame[:at], sei, frame[at:]])
