"""Who is nearest to a place."""

from array import array
from math import asin, cos, degrees, floor, nan, pi, radians, sin

import numpy as np
from numpy.typing import NDArray

from camrig.system.locations.geo import EARTH, Place

_SAMPLE = 4096
# A scan is as slow as memory, so the columns hold 32 bits: ten-millionths of a degree.
_UNITS = 1e7
_ROUNDING = 0.02  # metres by which that can move somebody
_NOWHERE = -(2**31)  # a latitude that is in no box
_Column = NDArray[np.int32]


def _distances(place: Place, latitudes: _Column, longitudes: _Column) -> NDArray[np.float64]:
    """NaN for whoever is nowhere."""
    theirs = np.radians(np.where(latitudes == _NOWHERE, nan, latitudes / _UNITS))
    north, east = theirs - radians(place[0]), np.radians(longitudes / _UNITS - place[1])
    narrowing = cos(radians(place[0])) * np.cos(theirs)
    chord = np.sin(north / 2) ** 2 + narrowing * np.sin(east / 2) ** 2
    return np.asarray(2 * EARTH * np.arcsin(np.sqrt(np.minimum(chord, 1))))


def _box(place: Place, metres: float, latitudes: _Column, longitudes: _Column) -> NDArray[np.intp]:
    """The indices in the smallest box of latitude and longitude around the circle."""
    angle = min((metres + 1) / EARTH, pi)  # the extra metre covers rounding
    south, north = max(place[0] - degrees(angle), -90), min(place[0] + degrees(angle), 90)
    inside = latitudes >= int(south * _UNITS)
    inside &= latitudes <= int(north * _UNITS)
    if south > -90 and north < 90:  # a circle around a pole has every longitude
        width = degrees(asin(min(1, sin(angle) / cos(radians(place[0])))))
        west, east = ((place[1] + side + 180) % 360 - 180 for side in (-width, width))
        join = np.logical_and if west < east else np.logical_or  # or it spans the date line
        inside &= join(longitudes >= int(west * _UNITS), longitudes <= int(east * _UNITS))
    return np.flatnonzero(inside)


class Map:
    """Two columns, scanned for each query. Unlike a grid or a tree, that costs an update only two
    stores, and is no slower in a crowd."""

    def __init__(self) -> None:
        self._latitudes, self._longitudes = array("i"), array("i")

    def add(self) -> int:
        self._latitudes.append(_NOWHERE)
        self._longitudes.append(0)
        return len(self._latitudes) - 1

    def put(self, slot: int, latitude: float, longitude: float) -> None:
        self._latitudes[slot] = floor(latitude * _UNITS)
        self._longitudes[slot] = floor(longitude * _UNITS)

    def remove(self, slot: int) -> None:
        self._latitudes[slot] = _NOWHERE

    def nearest(
        self, place: Place, metres: float, count: int, among: "array[int] | None"
    ) -> list[tuple[float, int]]:
        """Distances and slots, nearest first."""
        latitudes = np.frombuffer(self._latitudes, np.int32)
        longitudes = np.frombuffer(self._longitudes, np.int32)
        if among is not None:
            slots = np.frombuffer(among, np.int64)
            latitudes, longitudes = latitudes[slots], longitudes[slots]
        # A sample tells how wide a circle holds enough people, so that few distances are needed.
        step = len(latitudes) // _SAMPLE + 1
        sample = np.sort(_distances(place, latitudes[::step], longitudes[::step]))
        likely = 4 + 2 * count // step
        ranks = likely, 3 * likely, 3 * likely + count  # the last is certain
        guesses = [sample[n] for n in ranks if n < len(sample) and sample[n] < metres]
        for reach in [*guesses, metres]:
            boxed = _box(place, reach, latitudes, longitudes)
            apart = _distances(place, latitudes[boxed], longitudes[boxed])
            inside = np.flatnonzero(apart <= reach + _ROUNDING)
            if len(inside) >= count:
                inside = inside[np.argpartition(apart[inside], count - 1)[:count]]
                break
        found = boxed[inside] if among is None else slots[boxed[inside]]
        return sorted(zip(apart[inside].tolist(), found.tolist(), strict=True))
