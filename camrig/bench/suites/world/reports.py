"""What the guards write to `$CAMRIG_EVENTS`."""

from msgspec import Struct


class Told(Struct, tag=True):
    rank: int  # 1 for the guard who walks nearest to the zone's cameras
    alert: str
    camera: str
    taken: float  # the time of day of the alert's picture
