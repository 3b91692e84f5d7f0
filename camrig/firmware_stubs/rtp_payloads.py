"""A frame as RTP payloads: H.264 (RFC 6184), H.265 (RFC 7798) and JPEG (RFC 2435)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from camrig.firmware_stubs import stamps

LARGEST = 1428  # with RTP, UDP and IP headers, a packet still fits a tunnel's MTU of 1468
LARGEST_JPEG_SIDE = 2040  # RFC 2435, 3.1.5
PARAMETER_SETS = {"h264": (7, 8), "h265": (32, 33, 34)}
_DELIMITER = {"h264": 9, "h265": 35}


class Payload(NamedTuple):
    data: bytes
    marker: bool = False


def unit_type(unit: bytes, codec: str) -> int:
    return unit[0] & 31 if codec == "h264" else unit[0] >> 1 & 63


def units_of(frame: bytes, codec: str) -> list[bytes]:
    """An access unit's NAL units, without the delimiter, which RTP has no use for."""
    units = [unit.rstrip(b"\0") for unit in frame.split(b"\0\0\1")[1:]]
    return [unit for unit in units if unit_type(unit, codec) != _DELIMITER[codec]]


def fragments(unit: bytes, codec: str) -> Iterator[bytes]:
    if len(unit) <= LARGEST:
        yield unit
        return
    if codec == "h264":
        head, body = bytes([unit[0] & 0xE0 | 28]), unit[1:]
    else:
        head, body = bytes([unit[0] & 0x81 | 49 << 1, unit[1]]), unit[2:]
    room = LARGEST - len(head) - 1
    for start in range(0, len(body), room):
        flags = 0x80 * (start == 0) | 0x40 * (start + room >= len(body))
        yield head + bytes([flags | unit_type(unit, codec)]) + body[start : start + room]


def jpeg_fragments(jpeg: bytes) -> Iterator[bytes]:
    """Only the scan travels, so the stamp's comment follows it, as T.81, B.2.1 allows."""
    at, marker, tables, size = 2, 0, b"", b""
    while marker != 0xDA:
        marker, length = struct.unpack_from("!xBH", jpeg, at)
        if marker == 0xDB:
            tables += jpeg[at + 5 : at + 2 + length]
        elif marker == 0xC0:
            height, width = struct.unpack_from("!HH", jpeg, at + 5)
            size = bytes([-(-width // 8), -(-height // 8)])
        at += 2 + length
    scan, trailer = jpeg[at:-2], stamps.comment(stamps.BLANK) + jpeg[-2:]
    offset = 0
    while trailer:
        head = offset.to_bytes(4) + b"\x01\xff" + size  # 4:2:0, and tables of our own
        if not offset:
            head += len(tables).to_bytes(4) + tables
        piece = scan[offset : offset + LARGEST - len(head)]
        offset += len(piece)
        if offset == len(scan) and len(head + piece + trailer) <= LARGEST:
            piece, trailer = piece + trailer, b""
        yield head + piece
