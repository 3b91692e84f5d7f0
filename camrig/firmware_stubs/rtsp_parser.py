"""Cuts what an RTSP client sends into requests and interleaved packets (RFC 2326, 6 and 10.12)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from camrig.firmware_stubs.message import LONGEST_BODY, LONGEST_HEAD, Request

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_REQUEST_LINE = re.compile(r"([A-Z_]+) +([!-~]+) +RTSP/(\d\.\d) *")
_HEADER = re.compile(r"([!-9;-~]+):([^\0-\x08\n-\x1f]*)")


class Malformed(Exception):
    """After this, nothing more on the connection can be understood."""

    def __init__(self, status: int) -> None:
        self.status = status


class Interleaved(NamedTuple):
    channel: int


class Parser:
    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def midway(self) -> bool:
        return bool(self._buffer)

    def receive(self, data: bytes, now: float) -> Iterator[Request | Interleaved]:
        self._buffer += data
        while message := self._next(now):
            yield message

    def _next(self, now: float) -> Request | Interleaved | None:
        buffer = self._buffer
        if buffer.startswith((b"\r", b"\n")):
            buffer[:] = buffer.lstrip(b"\r\n")
        if not buffer:
            return None
        if buffer.startswith(b"$"):
            size = 4 + int.from_bytes(buffer[2:4])
            if len(buffer) < size:
                return None
            packet = Interleaved(buffer[1])
            del buffer[:size]
            return packet
        if not buffer[:1].isupper():
            raise Malformed(400)
        if not (end := _END_OF_HEAD.search(buffer, 0, LONGEST_HEAD)):
            if len(buffer) >= LONGEST_HEAD:
                raise Malformed(413)
            return None
        method, target, headers = _head(buffer[: end.start()].decode("latin-1"))
        size = end.end() + _body_length(headers)
        if len(buffer) < size:
            return None
        body = bytes(buffer[end.end() : size])
        del buffer[:size]
        return Request("rtsp", method, target, headers, body, now)


def _head(text: str) -> tuple[str, str, dict[str, str]]:
    first, *rest = (line.removesuffix("\r") for line in text.split("\n"))
    line, fields = _REQUEST_LINE.fullmatch(first), [_HEADER.fullmatch(each) for each in rest]
    if not line or not all(fields):
        raise Malformed(400)
    if line[3] != "1.0":
        raise Malformed(505)
    return line[1], line[2], {field[1].lower(): field[2].strip() for field in fields if field}


def _body_length(headers: dict[str, str]) -> int:
    if not re.fullmatch("[0-9]{1,12}", length := headers.get("content-length", "0")):
        raise Malformed(400)
    if int(length) > LONGEST_BODY:
        raise Malformed(413)
    return int(length)
