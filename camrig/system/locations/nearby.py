"""Who is nearest to a place."""

from array import array
from math import asin, cos, degrees, nan, pi, radians, sin

import numpy as np
from numpy.typing import NDArray

from camrig.system.locations.geo import EARTH, Place

_SAMPLE = 4096
_Floats = NDArray[np.float64]


def _distances(place: Place, latitudes: _Floats, longitudes: _Floats) -> _Floats:
    north, east = np.radians(latitudes - place[0]), np.radians(longitudes - place[1])
    narrowing = cos(radians(place[0])) * np.cos(np.radians(latitudes))
    chord = np.sin(north / 2) ** 2 + narrowing * np.sin(east / 2) ** 2
    return np.asarray(2 * EARTH * np.arcsin(np.sqrt(np.minimum(chord, 1))))


def _box(place: Place, metres: float, latitudes: _Floats, longitudes: _Floats) -> NDArray[np.intp]:
    """The indices in the smallest box of latitude and longitude around the circle."""
    angle = min((metres + 1) / EARTH, pi)  # the extra metre covers rounding
    south, north = place[0] - degrees(angle), place[0] + degrees(angle)
    inside = np.flatnonzero((latitudes >= south) & (latitudes <= north))
    if south > -90 and north < 90:  # a circle around a pole has every longitude
        width = degrees(asin(min(1, sin(angle) / cos(radians(place[0])))))
        west, east = ((place[1] + side + 180) % 360 - 180 for side in (-width, width))
        join = np.logical_and if west < east else np.logical_or  # or it spans the date line
        band = longitudes[inside]  # few, as a rule, so the second column is hardly read
        return inside[join(band >= west, band <= east)]
    return inside


class Map:
    """Two columns, scanned for each query. Unlike a grid or a tree, that costs an update only two
    stores, and is no slower in a crowd. NaN marks whoever has no position."""

    def __init__(self) -> None:
        self.latitudes, self.longitudes = array("d"), array("d")

    def add(self) -> int:
        self.latitudes.append(nan)
        self.longitudes.append(nan)
        return len(self.latitudes) - 1

    def nearest(
        self, place: Place, metres: float, count: int, among: "array[int] | None"
    ) -> list[tuple[float, int]]:
        """Distances and slots, nearest first."""
        latitudes, longitudes = np.frombuffer(self.latitudes), np.frombuffer(self.longitudes)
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
            inside = np.flatnonzero(apart <= reach + 1e-6)  # a pole has many names
            if len(inside) >= count:
                inside = inside[np.argpartition(apart[inside], count - 1)[:count]]
                break
        found = boxed[inside] if among is None else slots[boxed[inside]]
        return sorted(zip(apart[inside].tolist(), found.tolist(), strict=True))
