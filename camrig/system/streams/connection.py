"""One end of a blocking connection, which copies as little as it can."""

import mmap
import os
import socket
import struct
from ipaddress import ip_address

from camrig.system.service.frames import LENGTH, frame_length
from camrig.system.streams import wire
from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.backends.records import MAX_BUFFERS
from camrig.system.streams.items import BATCH

_READ_AHEAD = 256 << 10  # several video items for each system call


class Connection:
    """The kernel keeps the time-outs: Python's own would add a `poll` to every call."""

    def __init__(self, sock: socket.socket, timeout: float) -> None:
        self.socket = sock
        sock.setblocking(True)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if ip_address(sock.getpeername()[0]).is_loopback:
            # BBR, some kernels' default, paces even loopback, where that halves a burst's speed.
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        self.set_timeout(socket.SO_SNDTIMEO, timeout)
        self.set_timeout(socket.SO_RCVTIMEO, timeout)
        # Mapped, so that only as much of it is ever in memory as the longest message needed.
        self._buffer = memoryview(mmap.mmap(-1, BATCH + _READ_AHEAD, mmap.MAP_PRIVATE))
        self._start = self._end = 0  # of what was received and not yet read

    def set_timeout(self, option: int, seconds: float) -> None:
        """0 means none."""
        value = struct.pack("ll", *divmod(int(seconds * 1e6), 10**6))
        self.socket.setsockopt(socket.SOL_SOCKET, option, value)

    def send(self, buffers: list[bytes]) -> None:
        if len(buffers) == 1 or len(buffers) > MAX_BUFFERS:
            self.socket.sendall(b"".join(buffers))
        elif (sent := self.socket.sendmsg(buffers)) < sum(map(len, buffers)):
            self.socket.sendall(b"".join(buffers)[sent:])

    def send_extent(self, extent: Extent) -> None:
        """What cannot be read goes as zeros, which the client takes for damage."""
        self.socket.sendall(wire.announce(extent), socket.MSG_MORE)
        at, end = extent.offset, extent.offset + extent.size
        try:
            with open(extent.path, "rb", 0) as file:
                out, log = self.socket.fileno(), file.fileno()
                while at < end and (sent := os.sendfile(out, log, at, end - at)):
                    at += sent
        except (ConnectionError, BlockingIOError):  # the client is gone, or has stopped reading
            raise
        except OSError:
            pass
        if at < end:
            self.socket.sendall(bytes(end - at))

    def read(self, size: int) -> memoryview:
        """Valid until the next read."""
        buffer, start = self._buffer, self._start
        if (have := self._end - start) >= size:
            self._start = start + size
            return buffer[start : start + size]
        into = buffer if size <= len(buffer) else memoryview(bytearray(size))
        if have:
            into[:have] = buffer[start : self._end]
        room = max(size, _READ_AHEAD)
        try:
            while have < size:
                if not (got := self.socket.recv_into(into[have:room])):
                    raise ConnectionError("the connection closed")
                have += got
        except BlockingIOError:
            raise TimeoutError("the connection fell silent") from None
        self._start, self._end = size, have
        return into[:size]

    def read_frame(self, limit: int = wire.MAX_FRAME) -> memoryview:
        return self.read(frame_length(self.read(LENGTH.size), limit))
