"""Judges one chunk against what its camera showed before."""

import msgspec
import numpy as np

from camrig.system.swank import motion
from camrig.system.swank.messages import Chunk, Verdict
from camrig.system.swank.pictures import Decoder
from camrig.system.swank.sighting import Sighting

REMEMBERED = 2


class _Past(msgspec.Struct, array_like=True):
    time: float
    shape: tuple[int, ...]
    cells: bytes


def judge(chunk: Chunk, decoder: Decoder) -> tuple[Verdict, Sighting | None]:
    try:
        picture = decoder.decode(chunk.packing, chunk.data)
    except ValueError as error:
        return Verdict(chunk.history, error=str(error)), None
    cells = motion.shrink(picture.grey)
    known = msgspec.msgpack.decode(chunk.history, type=list[_Past]) if chunk.history else []
    past = [one for one in known if one.shape == cells.shape]
    history = msgspec.msgpack.encode(
        [_Past(chunk.time, cells.shape, cells.tobytes()), *past][:REMEMBERED]
    )
    earlier = [np.frombuffer(one.cells, np.uint8).reshape(one.shape) for one in past]
    threat = motion.threat(cells, earlier)
    if threat < motion.THRESHOLD:
        return Verdict(history), None
    sighting = Sighting(chunk.id, chunk.camera, past[0].time, chunk.time, threat, picture.jpeg())
    return Verdict(history, reported=True), sighting
