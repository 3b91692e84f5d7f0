"""The init's own children, the farms and the wire, and its ends of their channels."""

import asyncio
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from setproctitle import setproctitle

from camrig.emulator.channel import LENGTH, Channel, Done, frame
from camrig.emulator.events import AnyEvent, Event


class Peer:
    """The init's end of a channel: what `Channel` is, without blocking."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.socket = sock
        self._received = bytearray()

    async def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        # Each message waits for its answer, so the buffer is empty and takes the first part.
        data = frame(message)
        sent = socket.send_fds(self.socket, [data], descriptors) if descriptors else 0
        await asyncio.get_running_loop().sock_sendall(self.socket, data[sent:])

    async def receive(self, kind: Any) -> Any:
        (length,) = LENGTH.unpack(await self._exactly(LENGTH.size))
        return msgspec.msgpack.decode(await self._exactly(length), type=kind)

    async def _exactly(self, count: int) -> bytearray:
        while len(self._received) < count:
            if not (more := await asyncio.get_running_loop().sock_recv(self.socket, 1 << 16)):
                raise EOFError
            self._received += more
        data = self._received[:count]
        del self._received[:count]
        return data


class Worker:
    """Forked rather than run anew, since exec would take away the rig's capabilities."""

    def __init__(
        self, name: str, work: Callable[[Channel], None], keep: Iterable[int] = ()
    ) -> None:
        self.name = name
        self.heard = time.monotonic()
        ours, theirs = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            _become(name, work, theirs.detach(), set(keep))
        theirs.close()
        self._peer = Peer(ours)
        self._answers: asyncio.Queue[Done] = asyncio.Queue()
        self._turn = asyncio.Lock()

    async def listen(self, record: Callable[[Event], None]) -> None:
        """Records the worker's events. Ends only by raising, when the worker has died."""
        try:
            while True:
                message = await self._peer.receive(AnyEvent | Done)
                self.heard = time.monotonic()
                if isinstance(message, Done):
                    self._answers.put_nowait(message)
                else:
                    record(message)
        except (EOFError, ConnectionError):
            raise RuntimeError(f"the emulator's process {self.name} died") from None

    async def started(self) -> None:
        await self._answers.get()

    async def ask(self, request: object, descriptors: Sequence[int] = ()) -> None:
        async with self._turn:
            await self._peer.send(request, descriptors)
            await self._answers.get()


def _become(name: str, work: Callable[[Channel], None], channel: int, keep: set[int]) -> None:
    try:
        setproctitle(f"camrig {name}")
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            if descriptor > 2 and descriptor != channel and descriptor not in keep:
                os.closerange(descriptor, descriptor + 1)
        lowest = os.dup(channel)  # select() takes no descriptor above 1023
        os.close(channel)
        work(Channel(socket.socket(fileno=lowest)))
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(0)
