"""What a clip's frames are wrapped in on their way to a viewer."""

from typing import Protocol

from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.mpegts import TransportStream
from camrig.firmware_stubs.multipart import Multipart
from camrig.firmware_stubs.quirk import Quirks


class Muxer(Protocol):
    def wrap(self, index: int, serial: int, stamp: bytes) -> bytes | bytearray:
        """The bytes that carry the clip's frame `index`, as the camera's `serial`th."""


class Container(Protocol):
    """The work that a clip's viewers share."""

    content_type: str

    def muxer(self, quirks: Quirks) -> Muxer:
        """The state of one more viewer."""


def for_http(clip: Clip) -> Container:
    return Multipart(clip) if clip.video.codec == "mjpeg" else TransportStream(clip)
