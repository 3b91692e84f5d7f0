"""Route netlink in batches.

pyroute2 encodes and decodes the messages. Its sockets are not used: they cost milliseconds to
open in each namespace, and its blocking calls fail inside an event loop.
"""

import inspect
import os
import socket
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, Self

from pyroute2.netlink import NLM_F_CREATE, NLM_F_EXCL, NLM_F_REQUEST, NLMSG_ERROR

from camrig.netns import namespace

P = ParamSpec("P")
CREATE = NLM_F_CREATE | NLM_F_EXCL
_SOL_NETLINK, _NETLINK_CAP_ACK, _NETLINK_EXT_ACK = 270, 10, 11
_HEADER = struct.Struct("IHHII")
_BATCH = 60_000  # bytes in one send, well under a stock kernel's socket buffer


def encode(kind: type, command: int, mode: int = 0, /, **fields: Any) -> bytes:
    """One request. Names in capitals are attributes; the rest are fields of its header."""
    message = kind()
    message.update({name: value for name, value in fields.items() if name.islower()})
    message["attrs"] = nested(**{k: v for k, v in fields.items() if k.isupper()})["attrs"]
    message["header"].update(type=command, flags=NLM_F_REQUEST | mode)
    message.encode()
    return bytes(message.data)


def nested(**attributes: Any) -> dict[str, Any]:
    return {"attrs": [[name, value] for name, value in attributes.items()]}


# The kinds of a stencil's parameters: how to make an unmistakable value, and how to pack one.
Number = Annotated[int, lambda n: 0x7E57AB00 + n, struct.Struct("I").pack]
Address = Annotated[str, lambda n: f"203.0.113.{200 + n}", socket.inet_aton]
Mac = Annotated[str, lambda n: f"02:7e:57:ab:cd:0{n}", lambda v: bytes.fromhex(v.replace(":", ""))]
Name = Annotated[str, lambda n: f"interface-name{n}", lambda v: v.encode().ljust(15, b"\0")]


def stencil(build: Callable[P, bytes]) -> Callable[P, bytes]:
    """Has `build` encode once, then patches each call's values into a copy: 50 times faster.

    Every parameter must be positional, and a Number, Address, Mac or Name.
    """
    kinds = [p.annotation.__metadata__ for p in inspect.signature(build).parameters.values()]

    @cache
    def cut() -> tuple[list[bytes], list[int]]:
        samples = [sample(n) for n, (sample, _) in enumerate(kinds)]
        encoded = build(*samples)  # type: ignore[call-arg]
        marks = [pack(value) for value, (_, pack) in zip(samples, kinds, strict=True)]
        pieces, holes = [], []
        while found := [(encoded.find(mark), n) for n, mark in enumerate(marks) if mark in encoded]:
            offset, n = min(found)
            pieces.append(encoded[:offset])
            holes.append(n)
            encoded = encoded[offset + len(marks[n]) :]
        return [*pieces, encoded], holes

    @wraps(build)
    def fill(*values: P.args, **_: P.kwargs) -> bytes:
        pieces, holes = cut()
        packed = [pack(value) for value, (_, pack) in zip(values, kinds, strict=True)]
        return b"".join([pieces[i] + packed[n] for i, n in enumerate(holes)]) + pieces[-1]

    return fill


class Netlink:
    """A route socket in one namespace."""

    def __init__(self, where: int) -> None:
        with namespace.inside(where):
            kind = socket.SOCK_RAW | socket.SOCK_NONBLOCK
            self._socket = socket.socket(socket.AF_NETLINK, kind, socket.NETLINK_ROUTE)
        self._socket.setsockopt(_SOL_NETLINK, _NETLINK_CAP_ACK, 1)
        self._socket.setsockopt(_SOL_NETLINK, _NETLINK_EXT_ACK, 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def do(self, requests: Iterable[bytes]) -> None:
        """Carries out the requests in order. Raises OSError for the first that is refused."""
        batch = bytearray()
        for request in requests:
            batch += request
            if len(batch) > _BATCH:
                self._exchange(batch)
                batch.clear()
        if batch:
            self._exchange(batch)

    def ask(self, request: bytes, kind: type) -> Any:
        reply = kind(self._exchange(request))
        reply.decode()
        return reply

    def _exchange(self, data: bytes | bytearray) -> bytes:
        # The kernel does the work inside send(), and without NLM_F_ACK answers only errors.
        self._socket.send(data)
        try:
            reply = self._socket.recv(65536, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return b""
        length, command, *_ = _HEADER.unpack_from(reply)
        if command == NLMSG_ERROR:
            code, _, refused = struct.unpack_from("iIH", reply, _HEADER.size)
            # After the refused header comes an attribute with the kernel's own words, if any.
            words = reply[2 * _HEADER.size + 8 : length].split(b"\0")[0].decode(errors="replace")
            raise OSError(-code, f"netlink request {refused}: {words or os.strerror(-code)}")
        return reply


def do(where: int, requests: Iterable[bytes]) -> None:
    with Netlink(where) as netlink:
        netlink.do(requests)


def do_here(requests: Iterable[bytes]) -> None:
    """In this thread's namespace."""
    here = namespace.current()
    try:
        do(here, requests)
    finally:
        os.close(here)


def do_each(requests: Iterable[tuple[int, bytes]]) -> None:
    """Each request in its namespace; those for one namespace in order."""
    batches = defaultdict(list)
    for where, request in requests:
        batches[where].append(request)
    for where, batch in batches.items():
        do(where, batch)
