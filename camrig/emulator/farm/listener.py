"""A TCP port in a camera's network namespace."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress
from select import EPOLLIN

from camrig.emulator.farm.loop import Loop
from camrig.netns import namespace

Address = tuple[str, int]

_EXHAUSTED = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM}
_REST = 0.5  # seconds without accepting, when there is nothing left to accept with


class Listener:
    def __init__(
        self, netns: int, port: int, loop: Loop, on_client: Callable[[socket.socket, Address], None]
    ) -> None:
        self._loop, self._on_client = loop, on_client
        with namespace.inside(netns):
            self._socket = socket.create_server(("0.0.0.0", port))
        self._socket.setblocking(False)
        # Accepted sockets inherit both. Cameras run cubic, whatever this machine's default is.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(FileNotFoundError, PermissionError):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")
        self._watch()

    def close(self) -> None:
        self._loop.forget(self._socket.fileno())
        self._socket.close()

    def _watch(self, events: int = EPOLLIN) -> None:
        if self._socket.fileno() >= 0:
            self._loop.watch(self._socket.fileno(), events, self._accept)

    def _accept(self, events: int) -> None:
        try:
            sock, peer = self._socket.accept()
        except OSError as error:
            # Any other error belongs to one connection, which has already gone (accept(2)).
            if error.errno in _EXHAUSTED:
                self._watch(0)
                self._loop.after(_REST, self._watch)
            return
        self._on_client(sock, peer)
