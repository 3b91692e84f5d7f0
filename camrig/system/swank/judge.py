"""Judges one chunk with a detection routine, Swank's own or a user's, and distrusts its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from camrig.system.swank import pictures
from camrig.system.swank.alert import Region
from camrig.system.swank.messages import MAX_MEMORY, Chunk, Past, Verdict
from camrig.system.swank.pictures import Picture, Pixels
from camrig.system.swank.sighting import THRESHOLD, Sighting


@dataclass
class Look:
    """What a routine is given. It returns a threat from 0 to 1, or a threat and a Region."""

    camera: str
    time: float
    memory: bytes  # whatever the routine left here at this camera's last look
    _picture: Picture

    @property
    def grey(self) -> Pixels:
        """Rows of brightness. A JPEG comes shrunk, to no less than 160 pixels across."""
        return self._picture.grey

    def rgb(self) -> Pixels:
        """The picture at its full size and quality, at the cost of decoding it again."""
        return np.asarray(self._picture.full().to_ndarray(format="rgb24"), np.uint8)


Routine = Callable[[Look], object]


class Judgement(NamedTuple):
    verdict: Verdict
    past: Past  # for the camera's next chunk
    sighting: Sighting | None = None


def judge(chunk: Chunk, past: Past, routine: Routine) -> Judgement:
    """Raises whatever the routine does, or TypeError if it returns nonsense."""
    try:
        picture = pictures.decode(chunk.codec, chunk.frames, chunk.to_show)
    except ValueError as error:
        return Judgement(Verdict(error=str(error)), past)
    fingerprint = crc32(picture.grey[::8].tobytes())
    look = Look(chunk.camera, chunk.time, past.memory, picture)
    threat, region = _understand(routine(look))
    if not isinstance(look.memory, bytes) or len(look.memory) > MAX_MEMORY:
        raise TypeError(f"a detector's memory must be at most {MAX_MEMORY} bytes")
    present = Past(chunk.time, look.memory)
    if threat < THRESHOLD:
        return Judgement(Verdict(threat, False, fingerprint), present)
    start = chunk.time if past.time is None else min(past.time, chunk.time)
    jpeg = pictures.encode(picture.full())
    sighting = Sighting(chunk.id, chunk.camera, start, chunk.time, threat, jpeg, region)
    return Judgement(Verdict(threat, True, fingerprint, past=past), present, sighting)


def _understand(answer: object) -> tuple[float, Region | None]:
    numbers: list[Any]
    match answer:
        case (threat, None):
            numbers = [threat]
        case (threat, (left, top, right, bottom)):
            numbers = [threat, left, top, right, bottom]
        case _:
            numbers = [answer]
    if all(isinstance(one, Real) and 0 <= float(one) <= 1 for one in numbers):
        match [float(one) for one in numbers]:
            case [threat]:
                return threat, None
            case [threat, left, top, right, bottom] if left < right and top < bottom:
                return threat, (left, top, right, bottom)
    raise TypeError(f"a detector must return a threat from 0 to 1, not {answer!r:.80}")
