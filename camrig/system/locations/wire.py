"""A client's connection to one server."""

import asyncio
import socket
import ssl
import struct
from collections import deque
from collections.abc import Callable
from typing import cast

from camrig.system.locations.protocol import Refused
from camrig.system.service.address import Address

_UNASKED = ("newlocation ", "message ", "redirect ")
_LONGEST = 1 << 16


class Wire(asyncio.Protocol):
    """Requests may overlap. A server that is `timeout` late with a reply is hung up on.

    `unasked` gets the lines that are no reply, and an empty one when the connection ends.
    """

    _transport: asyncio.Transport

    def __init__(self, timeout: float, unasked: Callable[[str], None]) -> None:
        self._timeout, self._unasked = timeout, unasked
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[asyncio.Future[list[str]]] = deque()
        self._reply: list[str] = []
        self._partial = b""
        self._progress = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self.error: Exception | None = None  # why it is closed

    @classmethod
    async def open(
        cls,
        server: Address,
        tls: ssl.SSLContext | None,
        timeout: float,
        unasked: Callable[[str], None],
    ) -> "Wire":
        async with asyncio.timeout(timeout / 2):
            loop = asyncio.get_running_loop()
            _, wire = await loop.create_connection(lambda: cls(timeout, unasked), *server, ssl=tls)
        return wire

    def ask(self, line: str) -> "asyncio.Future[list[str]]":
        """The lines before SUCCESS. Raises Refused, or OSError if the connection fails."""
        if self.error:
            raise self.error
        if not self._waiting:
            self._progress = self._loop.time()
            if self._timer is None:  # one timer for many requests: each costs as much as a request
                self._timer = self._loop.call_later(self._timeout, self._check)
        future = self._loop.create_future()
        self._waiting.append(future)
        self._transport.write(f"{line}\n".encode())
        return future

    def close(self, error: Exception | None = None) -> None:
        self.error = self.error or error or ConnectionError("the connection was closed")
        self._transport.abort()
        if self._timer:
            self._timer.cancel()
        while self._waiting:
            if not (future := self._waiting.popleft()).done():
                future.set_exception(self.error)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        # Otherwise the kernel would still deliver a request that we gave up on, once a partition
        # heals, and that would pull the user back to this zone.
        discard = struct.pack("ii", True, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, discard)

    def connection_lost(self, error: Exception | None) -> None:
        self.close(error)
        self._unasked("")

    def data_received(self, data: bytes) -> None:
        whole, _, self._partial = (self._partial + data).rpartition(b"\n")
        if len(self._partial) > _LONGEST:
            self.close(ConnectionError("this is not a locations server"))
        for line in whole.decode(errors="replace").split("\n") if whole else ():
            if line == "SUCCESS":
                self._finish(None)
            elif line.startswith("FAILED "):
                code, _, reason = line[7:].partition(" ")
                if code in ("standby", "overloaded"):
                    self.close(ConnectionRefusedError(reason))
                else:
                    self._finish(Refused(code, reason))
            elif line.startswith(_UNASKED):
                self._unasked(line)
            else:
                self._reply.append(line)

    def _finish(self, refusal: Refused | None) -> None:
        reply, self._reply = self._reply, []
        if self._waiting and not (future := self._waiting.popleft()).done():
            if refusal:
                future.set_exception(refusal)
            else:
                future.set_result(reply)
        if self._waiting:
            self._progress = self._loop.time()

    def _check(self) -> None:
        self._timer = None
        if self._waiting:
            if (left := self._progress + self._timeout - self._loop.time()) > 0.001:
                self._timer = self._loop.call_later(left, self._check)
            else:
                self.close(TimeoutError(f"no reply in {self._timeout:g} s"))
