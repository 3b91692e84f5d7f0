"""Requests and replies as bytes: MessagePack in length-prefixed frames.

A connection opens with a `Hello`. Each request then gets one reply, whose first byte says whether
it is a result or a failure. A page's frame lists its items and their data follows it bare, so that
it is sent from the very objects that hold it. A long page comes as several such replies, of which
some may be extents: pieces of a log that the kernel sends straight from the file.
"""

import struct
from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from camrig.system.service.frames import LENGTH
from camrig.system.streams import errors
from camrig.system.streams.backends.extent import Extent, unpack
from camrig.system.streams.items import BATCH, MAX_ITEM, Item
from camrig.system.streams.pages import Page

VERSION = 1
MAX_FRAME = MAX_ITEM + 2 * BATCH
_RESULT, _FAILURE = 0, 1
_REPLY = struct.Struct(f"{LENGTH.format}B")
_ERRORS = {
    kind.__name__: kind
    for kind in (
        errors.Refused,
        errors.NoSuchChannel,
        errors.Denied,
        errors.Closed,
        errors.StorageError,
    )
}
_encode = msgspec.msgpack.Encoder().encode


class Hello(Struct, array_like=True):
    version: int
    token: str


class Listing(Struct, array_like=True):
    page: Page  # without its items
    sizes: list[int]  # of each item, or of an extent's blocks
    timestamps: list[int] = []
    marks: list[int] = []
    spans: list[int] = []
    offset: int | None = None  # of an extent

    def fill(self, before: Page | None, data: Iterable[bytes | memoryview]) -> Page:
        """The parts before, and this one. Each piece of `data` is done with before the next."""
        page = self.page
        if before:
            keep_freed_memory()
            page.items, page.unsound = before.items, before.unsound
        if (offset := self.offset) is None:
            page.items += map(Item, self.timestamps, map(bytes, data), self.marks, self.spans)
            return page
        for block in data:
            if (items := unpack(block, offset)) is None:
                page.unsound = True
            else:
                page.items += items
            offset += len(block)
        return page


def encode_request(request: Struct) -> list[bytes]:
    body = _encode(request)
    return [LENGTH.pack(len(body)), body]


def _reply(kind: int, value: object) -> bytes:
    body = _encode(value)
    return _REPLY.pack(len(body) + 1, kind) + body


def encode_result(result: object) -> list[bytes]:
    if not isinstance(result, Page):
        return [_reply(_RESULT, result)]
    items = result.items
    data = [item.data for item in items]
    listing = Listing(
        msgspec.structs.replace(result, items=[]),
        list(map(len, data)),
        [item.timestamp for item in items],
        [item.mark for item in items],
        [item.span for item in items],
    )
    return [_reply(_RESULT, listing), *data]


def announce(extent: Extent) -> bytes:
    part = Page([], False, [], 0, partial=True)
    return _reply(_RESULT, Listing(part, extent.sizes, offset=extent.offset))


def encode_failure(error: Exception) -> list[bytes]:
    return [_reply(_FAILURE, (type(error).__name__, str(error)))]


@cache
def _decoder(reply: Any) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(Listing if reply is Page else reply)


def decode_reply(body: bytes | memoryview, reply: Any) -> Any:
    """The result, a `Listing` in place of a page, or the exception that the server raised."""
    if body and body[0] == _RESULT:
        return _decoder(reply).decode(body[1:])
    kind, message = _decoder(tuple[str, str]).decode(body[1:])
    return _ERRORS.get(kind, errors.StreamsError)(message)


@cache
def keep_freed_memory() -> None:
    """glibc keeps freed memory up to twice the largest block that it has mapped (mallopt(3)).

    Without this it hands each page of items back to the kernel and faults it in again, which takes
    several times as long as receiving it.
    """
    bytes(16 << 20)
