"""H.264 and H.265 in an MPEG transport stream (ITU-T H.222.0).

A frame is cut into packets once for all viewers. Each viewer's copy then gets its own time stamps
and continuity counters, which therefore run on across loops, switches and dropped frames.
"""

import struct
from itertools import pairwise
from typing import NamedTuple

from camrig.firmware_stubs import stamps
from camrig.firmware_stubs.clip import KEPT_BYTES, Clip
from camrig.firmware_stubs.quirk import Quirks

_PACKET, _PAYLOAD = 188, 184
_PMT_PID, _VIDEO_PID = 0x1000, 0x100
_STREAM_TYPES = {"h264": 0x1B, "h265": 0x24}  # table 2-34
_CLOCK = 90_000
_DECODE_DELAY = _CLOCK // 2  # how far PTS runs ahead of PCR: a key frame's time to arrive
_PCR, _PCR_AT = struct.Struct("!IB"), 6
_PTS = struct.Struct("!BHH")
_TIMES_AT = 9  # in a PES packet


class _Cut(NamedTuple):
    packets: bytes
    pts_at: int
    stamp: list[tuple[slice, slice]]  # where each piece of it goes, and which piece that is
    flags: list[bytes]  # the fourth byte of every packet, for each starting continuity counter


class TransportStream:
    """One clip's packets, shared by all its viewers."""

    content_type = "video/mp2t"

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self.cuts: list[_Cut | None] = [None] * len(clip)
        self._room = KEPT_BYTES
        self._flags: dict[bytes, list[bytes]] = {}
        association = struct.pack("!HH", 1, 0xE000 | _PMT_PID)
        pid, kind = 0xE000 | _VIDEO_PID, _STREAM_TYPES[clip.video.codec]
        programme = struct.pack("!HHBHH", pid, 0xF000, kind, pid, 0xF000)
        self.tables = [
            _table(0, 0, association, counter) + _table(_PMT_PID, 2, programme, counter)
            for counter in range(16)
        ]

    def muxer(self, quirks: Quirks) -> "Muxer":
        return Muxer(self)

    def cut(self, index: int) -> _Cut:
        video = self.clip.video
        frame = stamps.insert(self.clip.frame(index), video.codec)
        packets, pts_at, stamp = _packetise(frame, index % self.clip.gop == 0, video.b_frames)
        plain = packets[3::_PACKET]
        if plain not in self._flags:
            self._flags[plain] = [
                bytes(flag | count & 15 for count, flag in enumerate(plain, first))
                for first in range(16)
            ]
        cut = _Cut(packets, pts_at, stamp, self._flags[plain])
        if self._room > 0:
            self._room -= len(packets)
            self.cuts[index] = cut
        return cut


class Muxer:
    """One viewer's stream. Its clock starts at the first frame."""

    def __init__(self, stream: TransportStream) -> None:
        self._stream = stream
        self._gop = stream.clip.gop
        self._ticks_a_frame = _CLOCK / stream.clip.video.fps
        self._reordered = stream.clip.video.b_frames
        self._first: int | None = None
        self._counter = self._keys = 0

    def wrap(self, index: int, serial: int, stamp: bytes) -> bytearray:
        """The clip's frame `index`, as the camera's `serial`th."""
        packets, pts_at, pieces, flags = self._stream.cuts[index] or self._stream.cut(index)
        out = bytearray(packets)
        for place, piece in pieces:
            out[place] = stamp[piece]
        out[3::_PACKET] = counted = flags[self._counter]
        self._counter = (self._counter + len(counted)) & 15
        if self._first is None:
            self._first = serial
        pcr = int((serial - self._first) * self._ticks_a_frame + 0.5)
        pts = pcr + _DECODE_DELAY
        # Both have 33 bits, split by marker bits (2.4.3.4 and 2.4.3.6), and wrap after 26.5 hours.
        _PCR.pack_into(out, _PCR_AT, pcr >> 1 & 0xFFFFFFFF, (pcr & 1) << 7 | 0x7E)
        if self._reordered:
            delay = round((1 + self._stream.clip.ahead(index)) * self._ticks_a_frame)
            _put_time(out, pts_at, 0x31, pts + delay)
            _put_time(out, pts_at + _PTS.size, 0x11, pts)
        else:
            _put_time(out, pts_at, 0x21, pts)
        if index % self._gop == 0:
            out[:0] = self._stream.tables[self._keys & 15]
            self._keys += 1
        return out


def _put_time(out: bytearray, at: int, kind: int, time: int) -> None:
    _PTS.pack_into(
        out, at, time >> 29 & 0xE | kind, time >> 14 & 0xFFFE | 1, time << 1 & 0xFFFE | 1
    )


def _packetise(frame: bytes, key: bool, dts: bool) -> tuple[bytes, int, list[tuple[slice, slice]]]:
    """Packets with blank clocks and counters, and where the PTS and the stamp belong."""
    times = _PTS.size * (1 + dts)
    length = len(frame) + times + 3
    length = length if length <= 0xFFFF else 0  # 2.4.3.7: video may leave it unstated
    pes = struct.pack("!IHBBB", 0x1E0, length, 0x84, 0x80 | dts << 6, times) + bytes(times) + frame
    adaptation = bytes([0x50 if key else 0x10]) + bytes(6)  # random access, and a PCR
    edges = [0, *range(_PAYLOAD - 1 - len(adaptation), len(pes), _PAYLOAD), len(pes)]
    packets, pieces, stamp = [], [], pes.find(stamps.BLANK)
    for start, end in pairwise(edges):
        pid, field = (_VIDEO_PID, b"\0") if start else (0x4000 | _VIDEO_PID, adaptation)
        packets.append(_packet(pid, pes[start:end], field))
        low, high, shift = (
            max(start, stamp),
            min(end, stamp + stamps.SIZE),
            len(packets) * _PACKET - end,
        )
        if low < high:
            pieces.append((slice(low + shift, high + shift), slice(low - stamp, high - stamp)))
    return b"".join(packets), _PACKET - edges[1] + _TIMES_AT, pieces


def _packet(pid: int, payload: bytes, adaptation: bytes) -> bytes:
    if len(payload) == _PAYLOAD:
        return struct.pack("!BHB", 0x47, pid, 0x10) + payload
    # 2.4.3.5: a short payload is padded in the adaptation field.
    room = _PAYLOAD - 1 - len(payload)
    field = adaptation.ljust(room, b"\xff")[:room]
    return struct.pack("!BHBB", 0x47, pid, 0x30, room) + field + payload


def _table(pid: int, table: int, body: bytes, counter: int) -> bytes:
    section = struct.pack("!BHHBBB", table, 0xB000 | len(body) + 9, 1, 0xC1, 0, 0) + body
    header = struct.pack("!BHBB", 0x47, 0x4000 | pid, 0x10 | counter, 0)
    return (header + section + _crc(section)).ljust(_PACKET, b"\xff")


def _crc(data: bytes) -> bytes:
    """Annex A's CRC, which unlike zlib's takes the high bit first and is not inverted."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    return crc.to_bytes(4)
