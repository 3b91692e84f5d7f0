"""Requests and replies as bytes: MessagePack in length-prefixed frames.

A connection opens with a `Hello`. Each request then gets one reply, whose first byte says whether
it is a result or a failure. A page's frame lists its items and their data follows it bare, so that
it is sent from the very objects that hold it. A long page comes as several such replies.
"""

import os
import socket
import struct
from collections.abc import Iterable
from functools import cache
from ipaddress import ip_address
from typing import Any

import msgspec
from msgspec import Struct

from camrig.system.service.frames import LENGTH, frame_length
from camrig.system.streams import errors
from camrig.system.streams.items import BATCH, MAX_ITEM, Item
from camrig.system.streams.requests import Page

VERSION = 1
MAX_FRAME = MAX_ITEM + 2 * BATCH
_RESULT, _FAILURE = b"\0", b"\1"
_ERRORS = {
    kind.__name__: kind
    for kind in (errors.Refused, errors.NoSuchChannel, errors.Denied, errors.StorageError)
}
_READ_AHEAD = 256 << 10  # several video items for each system call
_MAX_BUFFERS = os.sysconf("SC_IOV_MAX")
_encode = msgspec.msgpack.Encoder().encode


class Hello(Struct, array_like=True):
    version: int
    token: str


class Listing(Struct, array_like=True):
    page: Page  # without its items
    timestamps: list[int]
    sizes: list[int]
    marks: list[int]
    spans: list[int]

    def fill(self, items: list[Item], data: Iterable[bytes]) -> bool:
        """Add to the items of the parts before. Says whether the page is now whole."""
        items += map(Item, self.timestamps, data, self.marks, self.spans)
        self.page.items = items
        return not self.page.partial


def encode_request(request: Struct) -> list[bytes]:
    body = _encode(request)
    return [LENGTH.pack(len(body)), body]


def _reply(kind: bytes, value: object) -> bytes:
    body = _encode(value)
    return LENGTH.pack(len(body) + 1) + kind + body


def encode_result(result: object) -> list[bytes]:
    if not isinstance(result, Page):
        return [_reply(_RESULT, result)]
    items = result.items
    data = [item.data for item in items]
    listing = Listing(
        msgspec.structs.replace(result, items=[]),
        [item.timestamp for item in items],
        list(map(len, data)),
        [item.mark for item in items],
        [item.span for item in items],
    )
    return [_reply(_RESULT, listing), *data]


def encode_failure(error: Exception) -> list[bytes]:
    return [_reply(_FAILURE, (type(error).__name__, str(error)))]


@cache
def _decoder(reply: Any) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(Listing if reply is Page else reply)


def decode_reply(body: bytes, reply: Any) -> Any:
    """The result, a `Listing` in place of a page, or the exception that the server raised."""
    if body.startswith(_RESULT):
        return _decoder(reply).decode(body[1:])
    kind, message = _decoder(tuple[str, str]).decode(body[1:])
    return _ERRORS.get(kind, errors.StreamsError)(message)


class Wire:
    """A blocking connection. Python's own time-outs would add a `poll` to every call."""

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
        self._read = open(sock.fileno(), "rb", _READ_AHEAD, closefd=False).read  # noqa: SIM115

    def set_timeout(self, option: int, seconds: float) -> None:
        """0 means none."""
        value = struct.pack("ll", *divmod(int(seconds * 1e6), 10**6))
        self.socket.setsockopt(socket.SOL_SOCKET, option, value)

    def send(self, buffers: list[bytes]) -> None:
        for at in range(0, len(buffers), _MAX_BUFFERS):
            some = buffers[at : at + _MAX_BUFFERS]
            if (sent := self.socket.sendmsg(some)) < sum(map(len, some)):
                self.socket.sendall(b"".join(some)[sent:])

    def read(self, size: int) -> bytes:
        data = self._read(size)
        if data is None or len(data) < size:
            raise ConnectionError("the connection closed or fell silent")
        return data

    def read_frame(self, limit: int = MAX_FRAME) -> bytes:
        return self.read(frame_length(self.read(LENGTH.size), limit))
