"""What the guards write to `$CAMRIG_EVENTS`."""

from msgspec import Struct


class Told(Struct, tag=True):
    alert: str
    camera: str
    taken: float  # the time of day of the alert's picture
    beyond: float  # metres by which another guard was nearer all the while that this one was chosen
