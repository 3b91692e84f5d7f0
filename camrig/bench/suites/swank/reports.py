"""What the spotter writes to `$CAMRIG_EVENTS`."""

from msgspec import Struct


class Served(Struct, tag=True):
    camera: str
    since: float  # when Swank read the picture that it compared this one with
    taken: float  # when it read this one; both are times of day
    opens: bool  # as a JPEG


class Polled(Struct, tag=True):
    """Swank answered that it has nothing more to show."""


class Alerted(Struct, tag=True):
    """Swank acknowledged a vote as the one that made an alert."""

    id: str
    checksum: int  # CRC-32 of the picture that was voted on
