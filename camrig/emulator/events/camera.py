"""What the farms record of cameras and their clients."""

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


AnyCameraEvent = Taking | FramesDropped | IntruderShown
