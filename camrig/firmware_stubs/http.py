"""A camera's web server: the bytes of one request in, what to answer out."""

from collections.abc import Mapping
from enum import Enum
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

import h11

LONGEST_REQUEST = 8192  # bytes before the body; Apache and nginx allow as much for a single line


class Resource(Enum):
    VIDEO = "video"
    SNAPSHOT = "snapshot"


GENERIC_PATHS = {"/video": Resource.VIDEO, "/snapshot.jpg": Resource.SNAPSHOT}


class Wanted(NamedTuple):
    """A good request. Only the caller has the pictures to answer it."""

    resource: Resource
    head_only: bool


class Exchange:
    """One connection's request. Every answer closes the connection, so there is no second."""

    def __init__(self, paths: Mapping[str, Resource] = GENERIC_PATHS) -> None:
        self._paths = paths
        self._parser = h11.Connection(h11.SERVER)
        self._room = LONGEST_REQUEST

    def receive(self, data: bytes) -> Wanted | bytes | None:
        """What is wanted, or a whole refusal, or None for now. Empty `data` ends the input."""
        self._parser.receive_data(data[: self._room])
        self._room -= len(data)
        try:
            event = self._parser.next_event()
        except h11.RemoteProtocolError:
            return refusal(HTTPStatus.BAD_REQUEST)
        if isinstance(event, h11.Request):
            return self._route(event)
        if not data:
            return refusal(HTTPStatus.BAD_REQUEST)
        return None if self._room > 0 else refusal(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def _route(self, request: h11.Request) -> Wanted | bytes:
        head_only = request.method == b"HEAD"
        try:
            path = urlsplit(request.target.decode()).path
        except ValueError:
            return refusal(HTTPStatus.BAD_REQUEST, head_only)
        if path not in self._paths:
            return refusal(HTTPStatus.NOT_FOUND, head_only, f"try {' or '.join(self._paths)}")
        if request.method not in (b"GET", b"HEAD"):
            return refusal(HTTPStatus.METHOD_NOT_ALLOWED)
        return Wanted(self._paths[path], head_only)


def head(content_type: str, length: int | None = None, status: HTTPStatus = HTTPStatus.OK) -> bytes:
    """Without a length the body runs until the connection closes (RFC 9112, 6.3).

    Cameras stream that way, and h11 would insist on chunks, so it does not write the answers.
    """
    lines = [
        f"HTTP/1.1 {status.value} {status.phrase}",
        "Server: camrig",
        "Connection: close",
        "Cache-Control: no-store",
        f"Content-Type: {content_type}",
    ]
    if length is not None:
        lines.append(f"Content-Length: {length}")
    if status is HTTPStatus.METHOD_NOT_ALLOWED:
        lines.append("Allow: GET, HEAD")  # RFC 9110, 15.5.6
    return "\r\n".join([*lines, "", ""]).encode()


def refusal(status: HTTPStatus, head_only: bool = False, hint: str = "") -> bytes:
    body = f"{status.phrase}{hint and ': '}{hint}\n".encode()
    return head("text/plain", len(body), status) + (b"" if head_only else body)
