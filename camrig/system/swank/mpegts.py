"""The little of MPEG-TS (ISO/IEC 13818-1, 2.4.3) that it takes to lift out the video."""

import re

import numpy as np

PACKET, _PAYLOAD = 188, 184
SYNC = b"\x47"
_THREE_PACKETS = re.compile(rb"\x47(?=.{187}\x47.{187}\x47)", re.DOTALL)
_VIDEO_PES = re.compile(rb"\x00\x00\x01[\xe0-\xef]")
_UNIT_START, _PID = 0x400000, 0x1FFF00  # in a packet's first four bytes
_HAS_PAYLOAD, _ADAPTATION = 0x10, 0x20
_PES_HEADER = 9  # its last byte counts the optional ones that follow
_MAX_STRAYS = 10  # after which our stream is taken to have moved, or to have been a damaged header

Packets = bytes | memoryview


class Demuxer:
    """Finds where frames begin. Few are ever looked at, so `unpack` is left for those."""

    def __init__(self) -> None:
        self._tail = b""
        self._opening: int | None = None  # the header of a frame's first packet, masked
        self._strays = 0  # frames of other video streams since ours last had one
        self._parts: list[Packets] = []
        self.held = 0  # bytes taken since a frame last began

    def feed(self, data: bytes) -> list[Packets]:
        """The packets of each frame that is now whole, with any others that came between."""
        self.held += len(data)
        data = self._tail + data
        frames: list[Packets] = []
        while True:
            syncs = data[: len(data) - len(data) % PACKET : PACKET]
            sound = len(syncs) - len(syncs.lstrip(SYNC))
            self._take(memoryview(data[: sound * PACKET]), frames)
            data = data[sound * PACKET :]
            if sound == len(syncs):
                break
            self._parts = []
            if not (found := _THREE_PACKETS.search(data)):
                data = data[-2 * PACKET :]
                break
            data = data[found.start() :]
        self._tail = data
        if frames:
            self.held = 0
        return frames

    def _take(self, data: memoryview, frames: list[Packets]) -> None:
        count = len(data) // PACKET
        heads = np.ndarray(count, ">u4", data, strides=PACKET) & (_UNIT_START | _PID)
        (places,) = (heads >= _UNIT_START).nonzero()
        parts, start = self._parts, 0
        for place, head in zip(places.tolist(), heads[places].tolist(), strict=True):
            at = place * PACKET
            if head != self._opening:
                if not self._replaces_ours(data[at : at + PACKET]):
                    continue
                self._opening, parts, start = head, [], 0
            if parts:
                frames.append(b"".join([*parts, data[:at]]))
                parts = []
            elif start:
                frames.append(data[start - PACKET : at])
            self._strays, start = 0, at + PACKET
        if start:
            parts = [data[start - PACKET :]]
        elif parts and data:
            parts.append(data)
        self._parts = parts

    def _replaces_ours(self, packet: Packets) -> bool:
        if not _VIDEO_PES.match(packet, payload_at(packet)):
            return False
        self._strays += 1
        return self._opening is None or self._strays > _MAX_STRAYS


def payload_at(packets: Packets) -> int:
    """In the first of these."""
    return 5 + packets[4] if packets[3] & _ADAPTATION else 4


def unpack(packets: Packets) -> bytes:
    """The frame that the first packet opens, without TS and PES headers."""
    parts, count = [packets[payload_at(packets) : PACKET]], len(packets) // PACKET - 1
    if count:
        # Python touches only the packets that are not plain; numpy joins those between.
        plain = int.from_bytes(packets[:4]) & _PID | _HAS_PAYLOAD
        heads = np.ndarray(count, ">u4", packets, PACKET, PACKET)
        heads = heads & (_PID | _HAS_PAYLOAD | _ADAPTATION)
        payloads = np.ndarray(count, f"V{_PAYLOAD}", packets, PACKET + 4, PACKET).tobytes()
        (unusual,), done = (heads != plain).nonzero(), 0
        for place, head in zip(unusual.tolist(), heads[unusual].tolist(), strict=True):
            at = place * _PAYLOAD
            parts.append(payloads[done:at])
            done = at + _PAYLOAD
            if head == plain | _ADAPTATION:
                parts.append(payloads[at + 1 + payloads[at] : done])
        parts.append(payloads[done:])
    first = parts[0]
    parts[0] = first[_PES_HEADER + first[_PES_HEADER - 1] :] if len(first) >= _PES_HEADER else b""
    return b"".join(parts)
