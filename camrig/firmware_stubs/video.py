"""What a camera films, and how it encodes it."""

from msgspec import Struct


class Video(Struct, frozen=True):
    codec: str
    width: int
    height: int
    fps: float
    bitrate: int  # bits a second
    gop: int  # frames from one key frame to the next
    vbr: bool = False


class Footage(Struct, frozen=True):
    """One clip to encode. Equal values share one cached file."""

    video: Video
    source: str | None = None  # a user's video file; without one, a synthetic scene
    scene: int = 0  # seeds the synthetic scene
