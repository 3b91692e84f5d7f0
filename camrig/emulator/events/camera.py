"""What the farms record of cameras and their clients."""

from typing import Literal

from msgspec import Struct

from camrig.emulator.events.base import Event


class Taking(Event):
    """Between `since` and `at`, the client at this address consumed frames of these cameras."""

    since: float
    client: str
    cameras: str  # a hexadecimal bit mask of camera numbers


class FramesDropped(Event):
    """Frames that cameras have discarded for slow clients since their last such event."""

    frames: dict[str, int]


class IntruderShown(Event):
    """The first frame with the figure in it was captured."""

    cameras: list[str]


class Timeline(Struct, frozen=True, array_like=True):
    """Frame `serial` of this stream is captured at `epoch + serial / fps`, on the record's clock.

    That holds for the whole run, watched or not, and no fault changes it. Serials do not start at
    0. Those that fall while the camera is off (see `Powered`) are never captured.
    """

    camera: str
    number: int  # the camera, as stamps give it
    stream: str  # "main" or "sub"
    epoch: float
    fps: float
    gop: int  # key frames are the serials that this divides, and a new client's first frame


class Filming(Event):
    """A farm's cameras are on, and capture from now. Each farm says so once, before time zero."""

    run: int  # in each stamp of these cameras; random, and not the same for two farms
    wall: float  # add it to a time in the record to get seconds since 1970, as in stamps
    timelines: list[Timeline]


class Powered(Event):
    """These cameras were shut down, and capture nothing, or are on again."""

    cameras: list[str]
    on: bool


# sent:     handed to the kernel. The network may still lose it: over UDP, or if the connection dies
# dropped:  discarded because the client, or the path to it, was too slow
# withheld: kept back by a camera fault or the client's PAUSE, or until the key frame after that
# skipped:  the emulator fell behind, which is nobody else's fault
# ended:    the client has gone
Fate = Literal["sent", "dropped", "withheld", "skipped", "ended"]


class Turn(Struct, frozen=True, array_like=True):
    """From `serial` up to the viewer's next turn, or the record's end, frames met this fate."""

    camera: str
    stream: str
    client: str  # its address
    viewer: int  # one HTTP stream or RTSP session; unique for the camera and stream
    serial: int
    fate: Fate
    udp: bool = False


class Turns(Event):
    """What cameras did with their frames, as changes only: a steady stream adds nothing.

    Turns come in order, up to a second after they happen. A viewer's first is at the first frame
    that it was sent. Snapshots are not listed.
    """

    turns: list[Turn]


class Exercised(Event):
    """A quirk or camera fault changed what a client of these cameras got, in the last second.

    It is told once for each camera and quirk, and once each time that a fault comes into force.
    `name` is the quirk's, or that of the built-in fault which has the effect: `stall`, `reboot`.
    """

    name: str
    cameras: list[str]


AnyCameraEvent = Taking | FramesDropped | IntruderShown | Filming | Powered | Turns | Exercised
