"""MJPEG as multipart/x-mixed-replace (RFC 2046, 5.1.1)."""

from typing import Self

from camrig.firmware_stubs.clip import Clip

_BOUNDARY = "camrigframe"
_PART = f"--{_BOUNDARY}\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n".encode()


class Multipart:
    """Parts carry no clock and no counter, so all of a clip's viewers share one muxer."""

    content_type = f"multipart/x-mixed-replace; boundary={_BOUNDARY}"

    def __init__(self, clip: Clip) -> None:
        self._clip = clip

    def muxer(self) -> Self:
        return self

    def wrap(self, index: int, serial: int) -> bytes:
        jpeg = self._clip.frame(index)
        return _PART % (len(jpeg), jpeg)
