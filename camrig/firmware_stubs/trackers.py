"""GPS trackers: given the seconds since it started, one says where it thinks it is."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import atan2, cos, degrees, dist, hypot, radians, sin
from pathlib import Path
from random import Random

from camrig.errors import UsageError
from camrig.extras import need

Place = tuple[float, float]  # latitude and longitude, in degrees
Tracker = Callable[[float], Place]
_Vector = tuple[float, ...]

_EARTH = 6_371_000.0
_WALKING = 1.4  # metres a second, for a file without times
_MOST_BYTES = 10_000_000  # about a day's track, at a fix a second


def _vector(place: Place) -> _Vector:
    north, east = map(radians, place)
    return cos(north) * cos(east), cos(north) * sin(east), sin(north)


def _place(x: float, y: float, z: float) -> Place:
    return degrees(atan2(z, hypot(x, y))), degrees(atan2(y, x))


def _between(start: Place, end: Place, share: float) -> Place:
    """On the great circle, so that a leg may cross the date line or a pole."""
    return _place(*(a + (b - a) * share for a, b in zip(_vector(start), _vector(end), strict=True)))


def _following(times: Sequence[float], places: Sequence[Place]) -> Tracker:
    """To the last place and back, for ever."""

    def at(seconds: float) -> Place:
        if not times[-1]:
            return places[0]
        seconds = times[-1] - abs(seconds % (2 * times[-1]) - times[-1])
        leg = bisect_right(times, seconds) - 1
        if leg == len(times) - 1:
            return places[-1]
        share = (seconds - times[leg]) / (times[leg + 1] - times[leg])
        return _between(places[leg], places[leg + 1], share)

    return at


def route(places: Sequence[Place], leg: float = 1.0) -> Tracker:
    """Takes `leg` seconds from each place to the next, and returns the same way."""
    return _following([leg * n for n in range(len(places))], places)


def border_walk(one: Place, other: Place, every: float) -> Tracker:
    """Crosses the line halfway between two zones' centres `every` so many seconds."""
    return route([_between(one, other, 0.499), _between(one, other, 0.501)], every)


def noisy(tracker: Tracker, seed: int, metres: float = 5.0) -> Tracker:
    """A receiver's usual error, which also makes every fix distinct."""

    def at(seconds: float) -> Place:
        random = Random(f"{seed} {seconds}")
        return _place(*(random.gauss(axis, metres / _EARTH) for axis in _vector(tracker(seconds))))

    return at


def glitching(tracker: Tracker, seed: int, share: float) -> Tracker:
    """That share of the fixes is somewhere else altogether."""

    def at(seconds: float) -> Place:
        random = Random(f"glitch {seed} {seconds}")
        if random.random() < share:
            return _place(*(random.gauss() for _ in range(3)))
        return tracker(seconds)

    return at


def from_gpx(path: Path, speedup: float = 1.0) -> Tracker:
    """The file's tracks, or else its routes, or else its waypoints; by their times, if all have."""
    need("gpxpy")
    import gpxpy.gpx
    from defusedxml.ElementTree import ParseError, fromstring, tostring

    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise ValueError(f"it may have {_MOST_BYTES // 10**6} MB at most; thin or split it")
        # gpxpy assumes UTF-8 and expands entities; this parser obeys the file's declaration.
        root = fromstring(content)
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]  # gpxpy knows no prefixes
        gpx = gpxpy.parse(tostring(root, encoding="unicode"))
    except (
        OSError,
        ValueError,
        LookupError,
        RecursionError,
        ParseError,
        gpxpy.gpx.GPXException,
    ) as error:
        raise UsageError(f"{path} cannot be read as GPX: {error}") from error
    points: Sequence[gpxpy.gpx.GPXTrackPoint | gpxpy.gpx.GPXRoutePoint | gpxpy.gpx.GPXWaypoint]
    points = (
        [point for track in gpx.tracks for segment in track.segments for point in segment.points]
        or [point for each in gpx.routes for point in each.points]
        or gpx.waypoints
    )
    places = [(point.latitude, point.longitude) for point in points]
    if not places:
        raise UsageError(f"{path} has no track, route or waypoint")
    for number, (latitude, longitude) in enumerate(places, 1):
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise UsageError(f"{path}: point {number}, {latitude} {longitude}, is not on Earth")
    stamps = [point.time.timestamp() for point in points if point.time]
    if len(stamps) == len(places) and stamps[0] != stamps[-1]:
        legs = [later - earlier for earlier, later in pairwise(stamps)]
    else:
        legs = [_EARTH * dist(_vector(a), _vector(b)) / _WALKING for a, b in pairwise(places)]
    if min(legs, default=0) < 0:
        raise UsageError(f"{path}: point {legs.index(min(legs)) + 2} is older than the one before")
    return _following([time / speedup for time in accumulate(legs, initial=0.0)], places)
