"""Places on a spherical Earth."""

from math import asin, cos, radians, sin, sqrt

EARTH = 6_371_008.8  # metres: the mean radius
DEGREE = 111_200.0  # metres, at most: a bound that spares most fixes the trigonometry

Place = tuple[float, float]  # latitude and longitude, in degrees
Fix = tuple[float, float, float]  # seconds since 1970, latitude, longitude


def on_earth(latitude: float, longitude: float) -> bool:
    """False for NaN too."""
    return -90 <= latitude <= 90 and -180 <= longitude <= 180


def distance(one: Place, other: Place) -> float:
    """Metres along the great circle."""
    north, east = radians(other[0] - one[0]), radians(other[1] - one[1])
    chord = sin(north / 2) ** 2 + cos(radians(one[0])) * cos(radians(other[0])) * sin(east / 2) ** 2
    return 2 * EARTH * asin(min(1.0, sqrt(chord)))
