"""Messages on a byte stream, each behind its length in four big-endian bytes."""

import asyncio
import struct

LENGTH = struct.Struct("!I")


class FrameTooLong(ValueError):
    """The stream cannot be followed any further."""


def frame(body: bytes) -> bytes:
    return LENGTH.pack(len(body)) + body


def frame_length(data: bytes | bytearray | memoryview, limit: int, at: int = 0) -> int:
    """The length that is announced at this offset."""
    length: int = LENGTH.unpack_from(data, at)[0]
    if length > limit:
        raise FrameTooLong(f"a message of {length} bytes is over the limit of {limit}")
    return length


async def read_frame(reader: asyncio.StreamReader, limit: int) -> bytes:
    """The next body. Raises `asyncio.IncompleteReadError` at the end of the stream."""
    return await reader.readexactly(frame_length(await reader.readexactly(LENGTH.size), limit))


class Deframer:
    """Takes bytes as they come and returns the bodies that are now whole."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._pieces: list[bytes] = []
        self._missing = 0  # until then, the pieces of a long message are not joined

    def feed(self, data: bytes) -> list[bytes]:
        self._pieces.append(data)
        self._missing -= len(data)
        if self._missing > 0:
            return []
        data = b"".join(self._pieces)
        bodies, at = [], 0
        while (end := at + LENGTH.size) <= len(data):
            end += frame_length(data, self.limit, at)
            if end > len(data):
                break
            bodies.append(data[at + LENGTH.size : end])
            at = end
        self._pieces = [data[at:]] if at < len(data) else []
        self._missing = end - len(data)
        return bodies
