"""What spotters are shown, and what they answer."""

from typing import Annotated

from msgspec import Meta, Struct

SpotterName = Annotated[str, Meta(min_length=1, max_length=64)]


class Sighting(Struct, frozen=True):
    id: str
    camera: str
    start: float  # time.time() of the earlier picture that `picture` was compared with
    end: float  # time.time() of `picture`
    threat: Annotated[float, Meta(ge=0, le=1)]
    picture: bytes  # JPEG


class Ask(Struct):
    spotter: SpotterName


class Vote(Struct):
    spotter: SpotterName
    id: str
    suspicious: bool
