"""MJPEG as multipart/x-mixed-replace (RFC 2046, 5.1.1)."""

from camrig.firmware_stubs import stamps
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.quirk import Part, Quirks

_BOUNDARY = "camrigframe"
_DELIMITER = f"--{_BOUNDARY}\r\n".encode()
_HEADERS = b"Content-Type: image/jpeg", b"Content-Length: {length}"


class Multipart:
    content_type = f"multipart/x-mixed-replace; boundary={_BOUNDARY}"

    def __init__(self, clip: Clip) -> None:
        self._clip = clip

    def muxer(self, quirks: Quirks) -> "Muxer":
        return Muxer(self._clip, quirks)


class Muxer:
    def __init__(self, clip: Clip, quirks: Quirks) -> None:
        self._clip, self._quirks = clip, quirks

    def wrap(self, index: int, serial: int, stamp: bytes) -> bytes:
        jpeg = stamps.insert(self._clip.frame(index), "mjpeg", stamp)
        part = self._quirks.apply("part", Part(_DELIMITER, _HEADERS, jpeg, b"\r\n"))
        head = b"\r\n".join([*part.headers, b"", b""]).replace(b"{length}", b"%d" % len(part.jpeg))
        return self._quirks.apply("body", b"".join([part.delimiter, head, part.jpeg, part.trailer]))
