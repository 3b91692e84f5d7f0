"""Requests and replies, which HTTP and RTSP write alike."""

from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Self

LONGEST_HEAD = 8192  # Apache and nginx allow as much for a single line
LONGEST_BODY = 32768  # the largest ONVIF request that we answer takes 2 kB
_RTSP_REASONS = {  # RFC 2326, 7.1.1
    453: "Not Enough Bandwidth",
    454: "Session Not Found",
    455: "Method Not Valid in This State",
    461: "Unsupported Transport",
    505: "RTSP Version Not Supported",
    551: "Option Not Supported",
}


@dataclass(frozen=True)
class Request:
    protocol: str  # "rtsp", "http" or "onvif"
    method: str  # for ONVIF, the operation
    target: str
    headers: dict[str, str] = field(default_factory=dict)  # names are in lower case
    body: bytes = b""
    at: float = 0.0  # seconds since 1970


@dataclass(frozen=True)
class Reply:
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes | None = b""  # None for a stream, which runs until the connection closes
    reason: str | None = None  # None for the usual one

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")

    def adding(self, name: str, value: str) -> Self:
        return replace(self, headers=(*self.headers, (name, value)))

    def changing(self, name: str, old: str, new: str) -> Self:
        """With `new` for the first `old` in each header of that name."""
        changed = ((k, v.replace(old, new, 1) if k == name else v) for k, v in self.headers)
        return replace(self, headers=tuple(changed))

    def encode(self, version: str, head_only: bool = False) -> bytes:
        reason = self.reason
        if reason is None:
            reason = _RTSP_REASONS.get(self.status) or HTTPStatus(self.status).phrase
        lines = [f"{version} {self.status} {reason}".rstrip(), *map(": ".join, self.headers)]
        if self.body or (self.body is not None and version.startswith("HTTP")):
            lines.append(f"Content-Length: {len(self.body)}")
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        return head if head_only else head + (self.body or b"")
