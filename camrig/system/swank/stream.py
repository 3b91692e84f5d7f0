"""One HTTP connection to a camera, read in few, large pieces."""

import asyncio
import re
import socket
import time
from collections.abc import Callable
from typing import NoReturn

from camrig.system.swank.cameras import Camera

CONNECT_TIMEOUT = 2.5  # room for the kernel to repeat a lost SYN, after 1 s
SILENCE = 4.0  # seconds without a byte, after which a camera counts as gone
READ_EVERY = 1.0  # seconds; the longest that bytes wait in the kernel
_MAX_HEAD = 16 << 10
_MAX_LOW_WATER = 256 << 10
_HEAD_END = re.compile(rb"\r?\n\r?\n")
_STATUS = re.compile(rb"HTTP/1\.\d +(\d{3})")
_CONTENT_TYPE = re.compile(rb"^content-type:[ \t]*([^\r\n]*)", re.IGNORECASE | re.MULTILINE)
_scratch = memoryview(bytearray(4 * _MAX_LOW_WATER))


async def connect(camera: Camera) -> socket.socket:
    loop = asyncio.get_running_loop()
    failure = OSError(f"{camera.host} has no address")
    for family, kind, _, _, address in await loop.getaddrinfo(
        camera.host, camera.port, type=socket.SOCK_STREAM
    ):
        sock = socket.socket(family, kind)
        sock.setblocking(False)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await loop.sock_connect(sock, address)
        except OSError as error:
            sock.close()
            failure = error
        else:
            return sock
    raise failure


async def request(sock: socket.socket, camera: Camera) -> tuple[str, bytes]:
    """Ask for the video. Returns its content type and at least one byte of it."""
    loop = asyncio.get_running_loop()
    host = f"[{camera.host}]" if ":" in camera.host else camera.host
    port = "" if camera.port == 80 else f":{camera.port}"
    # HTTP/1.0, as in the paper: the body then has no chunk framing to strip from every read.
    head = f"GET {camera.target} HTTP/1.0\r\nHost: {host}{port}\r\nUser-Agent: swank\r\n\r\n"
    data = b""
    async with asyncio.timeout(SILENCE):
        await loop.sock_sendall(sock, head.encode())
        while not (end := _HEAD_END.search(data)):
            if len(data) > _MAX_HEAD:
                raise ValueError("its answer is not HTTP")
            data += _unless_closed(await loop.sock_recv(sock, _MAX_HEAD))
        status = _STATUS.match(data)
        if not status or status[1] != b"200":
            raise ValueError(f"it answered {data.splitlines()[0][:80].decode('latin-1')!r}")
        body = data[end.end() :] or _unless_closed(await loop.sock_recv(sock, _MAX_HEAD))
    found = _CONTENT_TYPE.search(data, 0, end.start())
    return found[1].decode("latin-1").lower() if found else "", body


async def pump(sock: socket.socket, take: Callable[[bytes], None]) -> NoReturn:
    """Hand the stream to `take` until it ends or falls silent, and then raise OSError.

    SO_RCVLOWAT follows the camera's rate, so that the kernel wakes us about once in READ_EVERY
    rather than for every frame. A timer collects whatever stays below that mark.
    """
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    heard = since = time.monotonic()
    count = 0
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _MAX_LOW_WATER // 8)
    loop.add_reader(sock.fileno(), ready.set)
    try:
        while True:
            timer = loop.call_later(READ_EVERY, ready.set)
            await ready.wait()
            timer.cancel()
            ready.clear()
            now = time.monotonic()
            try:
                data = _unless_closed(bytes(_scratch[: sock.recv_into(_scratch)]))
            except BlockingIOError:
                if now - heard > SILENCE - READ_EVERY / 2:
                    raise TimeoutError(f"silent for {now - heard:.0f} s") from None
                continue
            take(data)
            heard = now
            count += len(data)
            if now - since >= 4 * READ_EVERY:
                mark = min(int(count / (now - since) * READ_EVERY), _MAX_LOW_WATER)
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, mark)
                since, count = now, 0
    finally:
        loop.remove_reader(sock.fileno())


def _unless_closed(data: bytes) -> bytes:
    if not data:
        raise ConnectionError("it closed the connection")
    return data
