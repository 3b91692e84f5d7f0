"""Whether a client has consumed video since it was last looked at."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

from camrig.emulator.farm.connection import Connection
from camrig.emulator.farm.gauge import Gauge
from camrig.emulator.farm.routes import Datagrams

_LAST_ACK = struct.Struct("=56xI8xI")  # tcp_info: milliseconds since then, and the round trip in µs
_PROBE_PERIOD = 1  # seconds, the least that the kernel takes
_PROBE_SLACK = 0.2
_REFUSAL_LASTS = 1.5  # seconds; a kernel sends one such ICMP message a second
_MOST_PROBES = 127  # the kernel's limit; the session times out first


class StreamMeter:
    """Over TCP. All that the connection carries is video, but for writes under `not_video`."""

    def __init__(self, gauge: Gauge, connection: Connection) -> None:
        self._gauge, self._connection = gauge, connection
        self._mark = 0  # no video before this byte is news
        self._video_end = self._other_end = 0

    @contextmanager
    def not_video(self) -> Iterator[None]:
        self._video_end = self._end_of_video()
        yield
        self._other_end = self._connection.written
        if self._mark >= self._video_end:
            self._mark = self._other_end

    def took(self) -> bool:
        if not (reading := self._gauge.read()):
            return False
        took = min(reading.least, self._end_of_video()) > self._mark
        self._mark = max(self._mark, reading.most)
        return took

    def _end_of_video(self) -> int:
        written = self._connection.written
        return self._video_end if written == self._other_end else written


class DatagramMeter:
    """Over UDP: packets were sent, the path is up, and the client's queue is empty or shorter.

    The kernel counts no arrivals for a UDP socket, and a queue is also empty when nothing gets
    through. So keep-alive probes on the RTSP connection vouch for the path.
    """

    def __init__(self, gauge: Gauge, route: Datagrams, control: socket.socket) -> None:
        self._gauge, self._route, self._control = gauge, route, control
        self._sends, self._queued = route.sends, 0
        control.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _PROBE_PERIOD)
        control.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, _PROBE_PERIOD)
        control.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, _MOST_PROBES)
        control.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def took(self) -> bool:
        sent, self._sends = self._route.sends > self._sends, self._route.sends
        if (queued := self._gauge.queued()) is None:
            return False
        read, self._queued = not queued or queued < self._queued, queued
        refused = time.monotonic() - self._route.refused_at < _REFUSAL_LASTS
        return sent and read and not refused and self._path_is_up()

    def _path_is_up(self) -> bool:
        info = self._control.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_ACK.size)
        silence, round_trip = _LAST_ACK.unpack(info)
        return bool(silence / 1e3 < _PROBE_PERIOD + _PROBE_SLACK + round_trip / 1e6)


Meter = StreamMeter | DatagramMeter
