"""What spotters are shown, and what they answer."""

from typing import Annotated

from msgspec import Meta, Struct

from camrig.system.swank.alert import Region

THRESHOLD = 0.1  # the least threat that is reported


class Sighting(Struct, frozen=True):
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{1,32}\Z")]  # it will name files
    camera: str
    start: float  # time.time() of the picture that was judged before this one
    end: float  # time.time() of `picture`
    threat: Annotated[float, Meta(ge=0, le=1)]
    picture: bytes  # JPEG
    region: Region | None = None


class Vote(Struct):
    id: str
    suspicious: bool


class Outcome(Struct):
    counted: bool  # false for a repeated or stale vote
    alert: bool = False  # this vote made the sighting an alert, which is now stored
