"""A user's fixes in order of time, packed."""

from bisect import bisect_left, bisect_right
from struct import Struct

from camrig.system.locations.geo import Fix

_FIX = Struct("<3d")
FIX_SIZE = _FIX.size
pack = _FIX.pack


def unpack(trail: bytes | bytearray) -> list[Fix]:
    return list(_FIX.iter_unpack(trail))


def offset(trail: bytes | bytearray, time: float, *, after: bool = False) -> int:
    """Where the first fix at or after that time starts; with `after`, the first after it."""
    find = bisect_right if after else bisect_left
    starts = range(0, len(trail), FIX_SIZE)
    return FIX_SIZE * find(starts, time, key=lambda start: _FIX.unpack_from(trail, start)[0])


def merged(trail: bytearray, other: bytes) -> bytearray:
    if not other:
        return trail
    start = offset(trail, _FIX.unpack_from(other)[0])
    by_time = {fix[0]: fix for fix in unpack(other) + unpack(trail[start:])}
    return trail[:start] + b"".join(pack(*fix) for fix in sorted(by_time.values()))
