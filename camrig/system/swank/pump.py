"""Reads a camera's socket in few, large pieces."""

import asyncio
import fcntl
import socket
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress

from camrig.system.swank.sink import READ_EVERY, SILENCE

_MAX_LOW_WATER = 512 << 10
_scratch = memoryview(bytearray(4 * _MAX_LOW_WATER))


class Pump:
    """Reads once in READ_EVERY, rather than for every frame.

    SO_RCVLOWAT, at twice what is expected, wakes us sooner if the stream ends or swells. It also
    makes the kernel keep that much room for it. `skip` is told how many bytes wait, and says how
    many of them to drop.
    """

    def __init__(
        self, sock: socket.socket, take: Callable[[bytes], None], skip: Callable[[int], int] | None
    ) -> None:
        self._sock, self._take, self._skip = sock, take, skip
        self._loop = asyncio.get_running_loop()
        self._failed: asyncio.Future[None] = self._loop.create_future()
        self._heard, self._mark = time.monotonic(), 0

    async def run(self) -> None:
        """Until the stream fails, or `take` raises."""
        self._expect(16 << 10)
        self._timer = self._loop.call_later(READ_EVERY / 4, self._collect)
        self._loop.add_reader(self._sock.fileno(), self._collect)
        try:
            await self._failed
        except asyncio.CancelledError:
            with suppress(OSError, ValueError):  # up to READ_EVERY of video waits in the socket
                self._read()
            raise
        finally:
            self._timer.cancel()
            self._loop.remove_reader(self._sock.fileno())
            del self._failed  # its traceback leads back here, which would keep the buffers alive

    def _collect(self) -> None:
        if self._failed.done():
            return
        now = time.monotonic()
        self._timer.cancel()
        # Cameras wake in groups: each waking of the process costs more than a read.
        wait = READ_EVERY - (now + 0.025) % 0.05 + 0.025
        self._timer = self._loop.call_later(wait, self._collect)
        try:
            self._expect(self._read())
            self._heard = now
        except BlockingIOError:
            if now - self._heard > SILENCE - READ_EVERY / 2:
                self._failed.set_exception(TimeoutError(f"silent for {now - self._heard:.0f} s"))
        except Exception as error:
            self._failed.set_exception(error)

    def _read(self) -> int:
        dropped = 0
        if self._skip:
            waiting = fcntl.ioctl(self._sock, termios.FIONREAD, bytes(4))
            if surplus := self._skip(int.from_bytes(waiting, sys.byteorder)):
                # With MSG_TRUNC, TCP frees them and copies nothing: see tcp(7).
                dropped = self._sock.recv_into(_scratch[:surplus], 0, socket.MSG_TRUNC)
        size = self._sock.recv_into(_scratch)
        self._take(unless_closed(bytes(_scratch[:size])))
        return dropped + size

    def _expect(self, size: int) -> None:
        if 1.5 * size > self._mark < _MAX_LOW_WATER:
            self._mark = min(2 * size, _MAX_LOW_WATER)
            self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, self._mark)


def unless_closed(data: bytes) -> bytes:
    if not data:
        raise ConnectionError("it closed the connection")
    return data
