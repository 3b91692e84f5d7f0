"""What the spotter writes to `$CAMRIG_EVENTS`."""

from msgspec import Struct


class Served(Struct, tag=True):
    camera: str
    taken: float  # the picture's time of day, by Swank
    opens: bool  # as a JPEG


class Polled(Struct, tag=True):
    """Swank answered that it has nothing more to show."""


class Alerted(Struct, tag=True):
    """Swank acknowledged a vote as the one that made an alert."""

    id: str
    checksum: int  # CRC-32 of the picture that was voted on
