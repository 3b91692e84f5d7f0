"""The little of MPEG-TS (ISO/IEC 13818-1, 2.4.3) that it takes to lift out the video."""

import re

import numpy as np

PACKET, _PAYLOAD = 188, 184
SYNC = b"\x47"
_THREE_PACKETS = re.compile(rb"\x47(?=.{187}\x47.{187}\x47)", re.DOTALL)
_VIDEO_PES = re.compile(rb"\x00\x00\x01[\xe0-\xef]")
_UNIT_START, _ADAPTATION, _PID = 0x400000, 0x20, 0x1FFF00  # in a packet's first four bytes
_PLAIN, _PLAIN_MASK = 0x47000010, 0xFF5FFF30  # in step, with a payload and nothing else
_NO_PID = 1  # matches no packet, since the masks leave this bit out
_MAX_STRAYS = 10  # after which our stream is taken to have moved, or to have been a damaged header


class Demuxer:
    """Python touches only the packets that open or close a frame; numpy joins those between."""

    def __init__(self) -> None:
        self._tail = b""
        self._pid = _NO_PID  # shifted as in the header
        self._strays = 0  # frames of other video streams since ours last had one
        self._parts: list[bytes] = []
        self.held = 0  # bytes taken since a frame last began

    def feed(self, data: bytes) -> list[bytes]:
        """The frames that are now whole, without TS and PES headers."""
        data = self._tail + data
        self.held += len(data)
        frames: list[bytes] = []
        while True:
            syncs = data[: len(data) - len(data) % PACKET : PACKET]
            sound = len(syncs) - len(syncs.lstrip(SYNC))
            self._take(data, sound, frames)
            data = data[sound * PACKET :]
            if sound == len(syncs):
                break
            self._parts = []
            if not (found := _THREE_PACKETS.search(data)):
                data = data[-2 * PACKET :]
                break
            data = data[found.start() :]
        self._tail = data
        self.held = 0 if frames else self.held - len(data)
        return frames

    def _take(self, data: bytes, count: int, frames: list[bytes]) -> None:
        if not count:
            return
        heads = np.ndarray(count, ">u4", data, strides=PACKET)
        payloads = np.ndarray(count, f"V{_PAYLOAD}", data, 4, PACKET).tobytes()
        (unusual,) = (heads & _PLAIN_MASK != _PLAIN | self._pid).nonzero()
        parts, pid, done = self._parts, self._pid, 0
        for index, head in zip(unusual.tolist(), heads[unusual].tolist(), strict=True):
            at = index * _PAYLOAD
            if parts and at > done:
                parts.append(payloads[done:at])
            done = at + _PAYLOAD
            if head & _ADAPTATION:
                at += 1 + payloads[at]
            if head & _PID != pid:
                if not (head & _UNIT_START and _VIDEO_PES.match(payloads, at)):
                    continue
                self._strays += 1
                if pid == _NO_PID:
                    # Packets of this stream were not taken for plain, and are all still to come.
                    pid = head & _PID
                elif self._strays > _MAX_STRAYS:
                    self._pid, self._parts = _NO_PID, []
                    self._take(data[index * PACKET :], count - index, frames)
                    return
                else:
                    continue
            if not head & _UNIT_START:
                if parts:
                    parts.append(payloads[at:done])
            elif at + 9 <= done:
                if parts:
                    frames.append(b"".join(parts))
                self._strays, parts = 0, [payloads[at + 9 + payloads[at + 8] : done]]
        if parts:
            parts.append(payloads[done:])
        self._parts, self._pid = parts, pid
