"""One HTTP connection to a camera."""

import asyncio
import math
import re
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from camrig.system.swank.cameras import Camera
from camrig.system.swank.chunked import Dechunker
from camrig.system.swank.passwords import Refused, authorization
from camrig.system.swank.pump import Pump, unless_closed
from camrig.system.swank.sink import SILENCE, Sink
from camrig.system.swank.splitters import choose_splitter

CONNECT_TIMEOUT = 1.5  # room for the kernel to repeat a lost SYN, after 1 s
NO_FRAME = 30.0  # seconds; ample for a key frame on a congested path
_MAX_HEAD = 16 << 10
_HEAD_END = re.compile(rb"\r?\n\r?\n")
_STATUS = re.compile(rb"HTTP/1\.\d +(\d{3})")


class _Answer(NamedTuple):
    status: int
    head: str
    body: bytes  # as much as came with the head

    def headers(self, name: str) -> list[str]:
        return re.findall(rf"^{name}[ \t]*:[ \t]*([^\r\n]*)", self.head, re.I | re.M)


async def read(camera: Camera, sink: Sink) -> None:
    """Hand frames to `sink` until the stream fails, and then raise OSError or ValueError."""
    with ExitStack() as stack:
        sock = stack.enter_context(await _connect(camera))
        answer = await _request(sock, camera, "")
        if answer.status == 401 and camera.user:
            sock.close()
            login = authorization(camera, answer.headers("www-authenticate"))
            sock = stack.enter_context(await _connect(camera))
            answer = await _request(sock, camera, f"Authorization: {login}\r\n")
        if answer.status == 401:
            raise Refused(camera)
        if answer.status != 200:
            raise ValueError(f"it answered with HTTP status {answer.status}")
        chunked = "chunked" in "".join(answer.headers("transfer-encoding")).lower()
        unwrap: Callable[[bytes], bytes] = Dechunker().feed if chunked else bytes
        first = unwrap(answer.body)
        async with asyncio.timeout(SILENCE):
            while len(first) < 4:
                first += unwrap(await _receive(sock))
        splitter = choose_splitter("".join(answer.headers("content-type")).lower(), first)
        due = math.inf  # the first frame may take a whole GOP

        def take(body: bytes) -> None:
            nonlocal due
            if sink.recording:
                sink.recording.put(splitter.format, body)
            if (frames := splitter.feed(body, sink.sparse)) and splitter.codec:
                sink.take(splitter.codec, frames)
                due = time.monotonic() + NO_FRAME
            elif time.monotonic() > due:  # its encoder has hung, while sound or padding goes on
                raise TimeoutError(f"it sent data but no picture for {NO_FRAME:.0f} s")

        take(first)
        droppable = sink.sparse and not (chunked or sink.recording)
        await Pump(
            sock, lambda data: take(unwrap(data)), splitter.skip if droppable else None
        ).run()


async def _connect(camera: Camera) -> socket.socket:
    loop = asyncio.get_running_loop()
    failure = OSError(f"{camera.host} has no address")
    for family, kind, _, _, address in await loop.getaddrinfo(
        camera.host, camera.port, type=socket.SOCK_STREAM
    ):
        with ExitStack() as stack:
            sock = stack.enter_context(socket.socket(family, kind))
            sock.setblocking(False)
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT):
                    await loop.sock_connect(sock, address)
            except OSError as error:
                failure = error
            else:
                stack.pop_all()
                return sock
    raise failure


async def _request(sock: socket.socket, camera: Camera, headers: str) -> _Answer:
    # HTTP/1.0, as in the paper: most cameras then send no chunk framing to strip from every read.
    head = f"GET {camera.target} HTTP/1.0\r\nHost: {camera.authority}\r\nUser-Agent: swank\r\n"
    request = f"{head}{headers}\r\n".encode(errors="surrogateescape")
    data = b""
    async with asyncio.timeout(SILENCE):
        await asyncio.get_running_loop().sock_sendall(sock, request)
        while not (end := _HEAD_END.search(data)) and len(data) <= _MAX_HEAD:
            data += await _receive(sock)
    if not end or not (status := _STATUS.match(data)):
        raise ValueError("its answer is not HTTP")
    text = data[: end.start()].decode(errors="surrogateescape")
    return _Answer(int(status[1]), text, data[end.end() :])


async def _receive(sock: socket.socket) -> bytes:
    return unless_closed(await asyncio.get_running_loop().sock_recv(sock, _MAX_HEAD))
