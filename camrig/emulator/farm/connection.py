"""A camera's end of a TCP connection. Writes never block, and are never cut short."""

import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from select import EPOLLERR, EPOLLHUP, EPOLLIN, EPOLLOUT

from camrig.emulator.farm.loop import Loop

REQUEST_TIMEOUT = 10.0
_BACKLOG = 2.0  # seconds of video that may wait for a slow client
_TCP_REPAIR = 19
_READ_SIZE = 16384
# With less, the kernel's own overhead for each segment would stall a slow stream on a long path.
_SMALLEST_BUFFER = 16384


class Connection:
    """`on_data` gets each piece of input, and an empty one at its end. `on_close` runs once."""

    __slots__ = (
        "_loop",
        "_on_close",
        "_on_data",
        "_reading",
        "_spare",
        "_unsent",
        "closed",
        "congested",
        "socket",
        "written",
    )

    def __init__(
        self,
        sock: socket.socket,
        loop: Loop,
        on_data: Callable[[bytes], None],
        on_close: Callable[[], None],
    ) -> None:
        self.socket = sock
        self.closed = False
        self.written = 0
        self.congested = False  # more is waiting than `limit_backlog` allows
        self._loop, self._on_data, self._on_close = loop, on_data, on_close
        self._unsent = bytearray()
        self._spare = 0
        self._reading = True
        sock.setblocking(False)
        self._watch()

    def limit_backlog(self, bitrate: int) -> None:
        """The kernel holds what `wmem_max` lets it, and this process the rest."""
        size = int(_BACKLOG * bitrate / 8)
        option = socket.SOL_SOCKET, socket.SO_SNDBUF
        self.socket.setsockopt(*option, max(size, _SMALLEST_BUFFER) // 2)  # the kernel doubles it
        self._spare = max(0, size - self.socket.getsockopt(*option))

    def write(self, data: bytes | bytearray) -> None:
        self.written += len(data)
        if self._unsent:
            self._unsent += data
        elif (sent := self._send(data)) < len(data):
            self._unsent += data[sent:]
            self._watch()
        else:
            return
        self.congested = len(self._unsent) > self._spare

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._loop.forget(self.socket.fileno())
            self.socket.close()
            self._unsent = bytearray()
            self._on_close()

    def abort(self, silently: bool = False) -> None:
        """Closes, and leaves the kernel nothing to send or send again."""
        if self.closed:
            return
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if silently:
            # A socket in repair mode closes without even a reset. One already reset refuses it.
            with suppress(OSError):
                self.socket.setsockopt(socket.IPPROTO_TCP, _TCP_REPAIR, 1)
        self.close()

    def _send(self, data: bytes | bytearray) -> int:
        try:
            return self.socket.send(data, socket.MSG_NOSIGNAL)
        except BlockingIOError:
            return 0
        except OSError:
            self.close()
            return len(data)

    def _watch(self) -> None:
        events = EPOLLIN * self._reading | EPOLLOUT * bool(self._unsent)
        self._loop.watch(self.socket.fileno(), events, self._ready)

    def _ready(self, events: int) -> None:
        if events & (EPOLLERR | EPOLLHUP):
            self.close()
        elif events & EPOLLIN:
            self._read()
        if events & EPOLLOUT and not self.closed:
            sent = self._send(self._unsent)
            del self._unsent[:sent]
            self.congested = len(self._unsent) > self._spare
            if not self._unsent and not self.closed:
                self._watch()

    def _read(self) -> None:
        try:
            data = self.socket.recv(_READ_SIZE)
        except BlockingIOError:
            return
        except OSError:
            self.close()
            return
        if not data:
            self._reading = False
            self._watch()
        self._on_data(data)
