"""RTP and RTCP (RFC 3550). A frame is cut into packets once; a client's copy gets its headers."""

import random
import struct
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from camrig.firmware_stubs import rtp_payloads, stamps
from camrig.firmware_stubs.clip import KEPT_BYTES, Clip
from camrig.firmware_stubs.quirk import Origin, Quirk, Quirks
from camrig.firmware_stubs.rtp_payloads import Payload

VIDEO_CLOCK = 90_000
VIDEO_TYPES = {"h264": 96, "h265": 96, "mjpeg": 26}
_HEADER = struct.Struct("!BBHII")
_patch = struct.Struct("!HII").pack_into
PACKET = _HEADER.size + rtp_payloads.LARGEST
_LONGEST_RUN = 65_000 - PACKET  # what one segmented UDP send may carry
_NTP_1970 = 2_208_988_800


class Cut(NamedTuple):
    packets: bytes
    headers: Sequence[int]  # where each packet's sequence number goes
    stamp_at: int  # negative if a quirk did away with it
    octets: int
    runs: list[slice]  # each is packets of the full size, and then at most one shorter
    ahead: int  # frames by which it is shown later than it is sent


def interleave(channel: int, packet: bytes) -> bytes:
    return struct.pack("!cBH", b"$", channel, len(packet)) + packet


class Packetiser:
    """A clip's packets, shared by all clients of cameras with these quirks, on TCP or on UDP."""

    def __init__(self, clip: Clip, quirks: tuple[type[Quirk], ...], interleaved: bool) -> None:
        self.clip = clip
        self.cuts: list[Cut | None] = [None] * len(clip)
        self.ticks = VIDEO_CLOCK / clip.video.fps  # from one frame to the next
        self.changed_by: set[str] = set()
        self._quirks = Quirks(quirks, self.changed_by.add)
        self._interleaved, self._room = interleaved, KEPT_BYTES

    def cut(self, index: int) -> Cut:
        kind, payloads = VIDEO_TYPES[self.clip.video.codec], self._payloads(index)
        out, headers, runs, start = bytearray(), array("I"), [], 0
        for place, (data, marker) in enumerate(payloads, 1):
            packet = _HEADER.pack(0x80, marker << 7 | kind, 0, 0, 0) + data
            out += interleave(0, packet) if self._interleaved else packet
            headers.append(len(out) - len(packet) + 2)
            if len(packet) != PACKET or len(out) - start > _LONGEST_RUN or place == len(payloads):
                runs.append(slice(start, start := len(out)))
        octets = sum(len(payload.data) for payload in payloads)
        cut = Cut(bytes(out), headers, out.find(stamps.BLANK), octets, runs, self.clip.ahead(index))
        if self._room > 0:
            self._room -= len(out)
            self.cuts[index] = cut
        return cut

    def _payloads(self, index: int) -> list[Payload]:
        codec, frame = self.clip.video.codec, self.clip.frame(index)
        if codec == "mjpeg":
            pieces = list(rtp_payloads.jpeg_fragments(bytes(frame)))
        else:
            units = rtp_payloads.units_of(stamps.insert(frame, codec), codec)
            units = self._quirks.apply("units", units, codec)
            pieces = [piece for unit in units for piece in rtp_payloads.fragments(unit, codec)]
        payloads = [Payload(piece, place == len(pieces)) for place, piece in enumerate(pieces, 1)]
        return self._quirks.apply("payloads", payloads, codec)


class Source:
    """One track of one session. Its times are seconds since the session first played."""

    __slots__ = ("_clock", "_octets", "_zero", "first", "sequence", "ssrc")

    def __init__(self, clock: int, quirks: Quirks) -> None:
        # RFC 3550, 5.1 asks for a random start. This one is hours from wrapping, unlike near-wrap.
        drawn = Origin(random.getrandbits(32), random.getrandbits(15), random.getrandbits(30))
        self.ssrc, self.first, self._zero = quirks.apply("origin", drawn, clock)
        self.sequence = self.first  # of the next packet, before it is cut to 16 bits
        self._clock, self._octets = clock, 0

    def timestamp(self, time: float) -> int:
        return self._zero + round(time * self._clock) & 0xFFFFFFFF

    def jump(self, seconds: float) -> None:
        self._zero += round(seconds * self._clock)

    def report(self, time: float, wall: float, name: str, bye: bool = False) -> bytes:
        """A compound packet: a sender report, the source's name, and perhaps a farewell (6.1)."""
        counts = self.sequence - self.first & 0xFFFFFFFF, self._octets & 0xFFFFFFFF
        ntp = int((wall + _NTP_1970) * 2**32) % 2**64
        item = b"\x01%c%b" % (len(name), name.encode())
        parts = [
            (0x80, 200, struct.pack("!QIII", ntp, self.timestamp(time), *counts)),
            (0x81, 202, item + bytes(4 - len(item) % 4)),
            *[(0x81, 203, b"")] * bye,
        ]
        return b"".join(
            struct.pack("!BBHI", first, kind, 1 + len(body) // 4, self.ssrc) + body
            for first, kind, body in parts
        )


class VideoSource(Source):
    __slots__ = ("_channel", "_cuts", "_gop", "_packetiser", "_quirks", "_ticks")

    def __init__(self, packetiser: Packetiser, quirks: Quirks, channel: int = 0) -> None:
        super().__init__(VIDEO_CLOCK, quirks)
        self._packetiser, self._quirks, self._channel = packetiser, quirks, channel
        self._cuts, self._gop = packetiser.cuts, packetiser.clip.gop
        self._ticks = packetiser.ticks

    def wrap(self, index: int, count: int, stamp: bytes) -> tuple[bytearray, list[slice]]:
        """The clip's frame `index`, `count` frames into the session."""
        packets, headers, at, octets, runs, ahead = self._cuts[index] or self._packetiser.cut(index)
        if not index % self._gop and self._quirks.all:
            self._at_key_frame()
        out = bytearray(packets)
        if at >= 0:
            out[at : at + stamps.SIZE] = stamp
        timestamp = self._zero + int((count + ahead) * self._ticks + 0.5) & 0xFFFFFFFF
        sequence, ssrc = self.sequence, self.ssrc
        for at in headers:
            _patch(out, at, sequence & 0xFFFF, timestamp, ssrc)
            sequence += 1
        if self._channel:
            for at in headers:
                out[at - 5] = self._channel
        self.sequence = sequence
        self._octets += octets
        return out, runs

    def _at_key_frame(self) -> None:
        for name in self._packetiser.changed_by:
            self._quirks.exercised(name)
        if self.sequence != self.first:
            self.ssrc = self._quirks.apply("ssrc", self.ssrc)


class Loop(NamedTuple):
    """A track that repeats a few payloads at a steady pace: sound, or metadata."""

    media: str
    kind: int
    encoding: str
    clock: int
    ticks: int  # for each payload
    payloads: list[Payload]
    parameters: str = ""


class LoopSource(Source):
    def __init__(self, loop: Loop, quirks: Quirks) -> None:
        super().__init__(loop.clock, quirks)
        self._loop, self._next = loop, 0

    def packets(self, since: float, until: float) -> list[bytes]:
        """Those not yet sent that begin in that time."""
        loop, packets = self._loop, []
        period = loop.ticks / loop.clock
        self._next = max(self._next, int(since / period))
        while self._next * period < until:
            data, marker = loop.payloads[self._next % len(loop.payloads)]
            fields = self.sequence & 0xFFFF, self.timestamp(self._next * period), self.ssrc
            packets.append(_HEADER.pack(0x80, marker << 7 | loop.kind, *fields) + data)
            self._next += 1
            self.sequence += 1
            self._octets += len(data)
        return packets
