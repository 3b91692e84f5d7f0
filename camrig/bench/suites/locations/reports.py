"""What the guards write to `$CAMRIG_EVENTS`. Times are on the machine's monotonic clock."""

from msgspec import Struct

from camrig.system.locations.geo import Place


class Listed(Struct, tag=True):
    zone: int
    hosts: list[str]


class Posted(Struct, tag=True):
    """A guard who stays in their home zone, with a phone on its network."""

    user: str
    host: str


class Registered(Struct, tag=True):
    user: str


class Subscribed(Struct, tag=True):
    subscriber: str
    user: str


class Held(Struct, tag=True):
    """What a user's home had at the end."""

    user: str
    subscribers: list[str] | None  # None if it did not know the user


class Sent(Struct, tag=True):
    """Before each update. No user sends the same place twice."""

    user: str
    place: Place


class Updated(Struct, tag=True):
    user: str
    place: Place
    zone: int  # the one that stored it
    end: float


class Fetched(Struct, tag=True):
    user: str
    place: Place | None  # None if the user was said to have no position
    start: float
    end: float


class Saw(Struct, tag=True):
    subscriber: str
    user: str
    place: Place
