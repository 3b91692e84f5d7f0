"""What Swank's processes say to each other, and how it is framed."""

from typing import Literal

import msgspec
from msgspec import Struct

from camrig.system.service import frames
from camrig.system.swank.frames import Codec

MAX_MESSAGE = 32 << 20
MAX_MEMORY = 256 << 10  # of a detection routine, for each camera
State = Literal["connecting", "watched", "frozen", "undecodable", "lost"]


class Past(Struct, array_like=True):
    """What a chunk is judged against."""

    time: float | None = None  # of the camera's last judged chunk
    memory: bytes = b""  # what the routine left then


class Chunk(Struct, array_like=True):
    """Frames that decode by themselves, of which the last is to be judged, by any detector."""

    id: str
    camera: str
    time: float  # time.time() when the last frame was read
    codec: Codec
    frames: list[bytes]
    to_show: bool = False  # probably, since the camera's last chunk was reported
    past: Past | None = None  # if it is judged again, and the camera's memory has moved on

    @property
    def size(self) -> int:
        return sum(map(len, self.frames))

    @property
    def patience(self) -> float:
        """Seconds after which a detector counts as hung on it. A frame takes milliseconds."""
        return 3 + 0.03 * len(self.frames)


class Verdict(Struct, array_like=True):
    threat: float = 0.0
    reported: bool = False  # a sighting was sent towards the web process
    fingerprint: int = 0  # of the pixels
    error: str = ""  # why the chunk could not be decoded
    past: Past | None = None  # what a reported chunk was judged against, in case its record is lost


class Health(Struct):
    """One camera, since the reader started."""

    name: str
    state: State = "connecting"
    problem: str = ""  # the last one
    failures: int = 0  # connections that failed or ended
    judged: int = 0
    spared: int = 0  # not decoded, because frame sizes showed that nothing moved
    shed: int = 0
    set_aside: int = 0


class Status(Struct):
    """From the reader to the web process, with some of the cameras each time."""

    backlog: int = 0
    detectors: int = 0
    detector_failures: int = 0
    admitted: float = 1.0  # the share of chunks that load shedding lets through
    recording_problem: str = ""
    unrecorded: int = 0  # reads, of about a second each, that Streams refused or had no room for
    cameras: list[Health] = []


def frame(message: Chunk | Verdict) -> bytes:
    return frames.frame(msgspec.msgpack.encode(message))
