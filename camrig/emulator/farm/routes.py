"""The two ways that a track's packets reach an RTSP client."""

import errno
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from select import EPOLLIN, EPOLLOUT

from camrig.emulator.farm.connection import Connection
from camrig.emulator.farm.loop import Loop
from camrig.firmware_stubs import rtp
from camrig.netns import namespace

_UDP_SEGMENT = 103
# RTP's; RTCP has the odd ones (RFC 3550, 11). Wireshark takes the usual 6970 for RealMedia.
_PORTS = range(61000, 62000, 2)
_MOST_UNSENT = 4096  # video waits a frame at a time, but nothing holds sound back


class Interleaved:
    """Inside the RTSP connection. Frames are cut with their framing, and bypass this."""

    port = 0

    def __init__(self, connection: Connection, channels: tuple[int, int]) -> None:
        self.connection, self._channels = connection, channels

    def send_packet(self, packet: bytes) -> None:
        self.connection.write(rtp.interleave(self._channels[0], packet))

    def send_report(self, report: bytes) -> None:
        self.connection.write(rtp.interleave(self._channels[1], report))

    def close(self) -> None:
        pass


class Datagrams:
    """Over UDP, from a pair of ports of its own. `on_report` runs when the client sends RTCP."""

    __slots__ = (
        "_loop",
        "_on_report",
        "_rtcp",
        "_unsent",
        "congested",
        "lose",
        "port",
        "refused_at",
        "sends",
        "socket",
    )

    def __init__(
        self,
        netns: int,
        client: str,
        ports: tuple[int, int],
        loop: Loop,
        on_report: Callable[[], None],
    ) -> None:
        self.congested = False  # the camera's NIC has yet to take an earlier frame
        self.lose: Callable[[], bool] | None = None  # whether to leave a packet out
        self.sends = 0
        self.refused_at = 0.0  # when the client last said that its port is closed
        self._loop, self._on_report = loop, on_report
        self._unsent: deque[bytes | bytearray] = deque(maxlen=_MOST_UNSENT)
        with namespace.inside(netns):
            self.port, self.socket, self._rtcp = _open_pair(client, ports)
        # One call then sends a run of packets, and they cross the rig as one.
        self.socket.setsockopt(socket.IPPROTO_UDP, _UDP_SEGMENT, rtp.PACKET)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)  # it is never read
        loop.watch(self._rtcp.fileno(), EPOLLIN, self._read_report)

    def send_frame(self, frame: tuple[bytearray, Sequence[slice]]) -> None:
        packets, runs = frame
        for run in runs:
            self.send_packet(packets[run])

    def send_packet(self, packets: bytes | bytearray) -> None:
        if self.lose:
            each = (packets[at : at + rtp.PACKET] for at in range(0, len(packets), rtp.PACKET))
            if not (packets := b"".join(packet for packet in each if not self.lose())):
                return
        if self.congested:
            self._unsent.append(packets)
        elif not self._send(packets):
            self._unsent.append(packets)
            self.congested = True
            self._loop.watch(self.socket.fileno(), EPOLLOUT, self._drain)

    def send_report(self, report: bytes) -> None:
        with suppress(OSError):
            self._rtcp.send(report)

    def close(self) -> None:
        if self.congested:
            self._loop.forget(self.socket.fileno())
        self._loop.forget(self._rtcp.fileno())
        self.socket.close()
        self._rtcp.close()

    def _send(self, packets: bytes | bytearray) -> bool:
        try:
            self.socket.send(packets)
            self.sends += 1
        except BlockingIOError:
            return False
        except OSError:  # a camera takes no notice of ICMP, and sends until the session times out
            self.refused_at = time.monotonic()
        return True

    def _drain(self, events: int) -> None:
        while self._unsent and self._send(self._unsent[0]):
            self._unsent.popleft()
        if not self._unsent:
            self.congested = False
            self._loop.forget(self.socket.fileno())

    def _read_report(self, events: int) -> None:
        with suppress(OSError):
            self._rtcp.recv(1)
            self._on_report()


def _open_pair(client: str, ports: tuple[int, int]) -> tuple[int, socket.socket, socket.socket]:
    kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
    for port in _PORTS:
        with ExitStack() as opened:
            pair = [opened.enter_context(socket.socket(type=kind)) for _ in ports]
            try:
                for place, sock in enumerate(pair):
                    sock.bind(("0.0.0.0", port + place))
                    sock.connect((client, ports[place]))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                opened.pop_all()
                return port, pair[0], pair[1]
    raise OSError(errno.EADDRINUSE, "no RTP port is free")
