"""Typed messages over a unix stream socket: a length, MessagePack, and perhaps descriptors."""

import os
import socket
import struct
from collections.abc import Sequence
from typing import Any

import msgspec

LENGTH = struct.Struct("!I")
MOST_DESCRIPTORS = 253  # in one message: the kernel's SCM_MAX_FD


def frame(message: object) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


class Channel:
    """The blocking end of a connection to the init."""

    def __init__(self, sock: socket.socket) -> None:
        self.socket = sock
        self.descriptors: list[int] = []  # that came with the last message; the caller closes them

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        data = frame(message)
        sent = socket.send_fds(self.socket, [data], descriptors) if descriptors else 0
        self.socket.sendall(data[sent:])

    def receive(self, kind: Any) -> Any:
        """The next message, as a `kind`. Raises EOFError when the other end has gone."""
        first, self.descriptors, _, _ = socket.recv_fds(self.socket, 1, MOST_DESCRIPTORS)
        for descriptor in self.descriptors:
            os.set_inheritable(descriptor, False)
        (length,) = LENGTH.unpack(first + self._exactly(LENGTH.size - len(first)))
        return msgspec.msgpack.decode(self._exactly(length), type=kind)

    def _exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self.socket.recv(count - len(data), socket.MSG_WAITALL)):
                raise EOFError
            data += more
        return data


class Done(msgspec.Struct, tag=True, tag_field="event"):
    """A worker's answer, among its events: it has started, or carried out the last request."""
