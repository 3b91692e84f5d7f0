"""What is stored, and sent to the webhook, when spotters confirm a sighting."""

from typing import Literal

from msgspec import Struct

Region = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the picture


class Alert(Struct, frozen=True, kw_only=True):
    """The webhook gets this as JSON, at least once: `id` tells a repeat from a new alert."""

    version: Literal[1] = 1
    id: str  # 16 hexadecimal digits
    camera: str  # also the name of its channel in Streams
    start: float  # Unix seconds: the last picture judged before the one that shows the threat
    end: float  # Unix seconds: the picture that shows it
    decided: float  # Unix seconds
    threat: float
    region: Region | None = None
    votes: dict[str, bool] = {}  # by spotter: did they find it suspicious?
