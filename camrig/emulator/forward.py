"""A port on this machine's loopback whose connections come out inside a rig."""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress

from camrig.errors import RigError


def _pump(source: socket.socket, sink: socket.socket) -> None:
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        for sock in (source, sink):  # wakes the other direction
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)


class Forwarder(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, connect: Callable[[], socket.socket], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), socketserver.BaseRequestHandler)
        self._connect = connect

    def finish_request(self, request: socket.socket, client_address: object) -> None:  # type: ignore[override]
        with suppress(OSError, RigError), self._connect() as inner:
            inner.settimeout(None)
            for sock in (request, inner):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=_pump, args=(inner, request), daemon=True)
            back.start()
            _pump(request, inner)
            back.join()
