"""The little of MPEG-TS (ISO/IEC 13818-1, 2.4.3) that it takes to lift out H.264 key frames."""

import re
from collections.abc import Iterator

PACKET = 188
SYNC = b"\x47"
_THREE_PACKETS = re.compile(rb"\x47(?=.{187}\x47.{187}\x47)", re.DOTALL)
_UNIT_START = bytes(byte >> 6 & 1 for byte in range(256))
_VIDEO_PES = re.compile(rb"\x00\x00\x01[\xe0-\xef]")


def align(data: bytes) -> int:
    """The offset of the first packet; with none in sight, of the bytes that may yet start one."""
    if data.startswith(SYNC) and data[PACKET : PACKET + 1] in (SYNC, b""):
        return 0
    found = _THREE_PACKETS.search(data)
    return found.start() if found else max(len(data) - 2 * PACKET, 0)


def _payload_at(data: bytes, at: int) -> int:
    return at + 5 + data[at + 4] if data[at + 3] & 0x20 else at + 4


def _pid(data: bytes, at: int) -> int:
    return (data[at + 1] & 0x1F) << 8 | data[at + 2]


def frame_starts(data: bytes, start: int, end: int) -> Iterator[int]:
    """The offsets of the packets that open a video frame. No other packet is touched in Python."""
    opens = data[start + 1 : end : PACKET].translate(_UNIT_START)
    index = -1
    while (index := opens.find(1, index + 1)) >= 0:
        at = start + index * PACKET
        if _VIDEO_PES.match(data, _payload_at(data, at), at + PACKET):
            yield at


def is_random_access(data: bytes, at: int) -> bool:
    return bool(data[at + 3] & 0x20 and data[at + 4] and data[at + 5] & 0x40)


def payload(data: bytes, at: int) -> bytes:
    return data[_payload_at(data, at) : at + PACKET]


def unpack(packets: bytes) -> bytes:
    """The frame that the first of these packets opens, without its TS and PES headers."""
    pid = _pid(packets, 0)
    offsets = range(0, len(packets), PACKET)
    pes = b"".join([payload(packets, at) for at in offsets if _pid(packets, at) == pid])
    return pes[9 + int.from_bytes(pes[8:9]) :]
