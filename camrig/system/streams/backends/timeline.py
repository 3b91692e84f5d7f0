"""Finds a ring's segments by time, without a look at each."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from operator import attrgetter

from camrig.system.streams.backends.segment import Segment


class Timeline:
    """Late items make segments overlap, so this searches the newest time reached so far."""

    def __init__(self, segments: list[Segment]) -> None:
        self.segments = segments
        self._settled = sorted(segments[:-1], key=attrgetter("oldest"))  # the last may still grow
        self._reached = list(accumulate((segment.newest for segment in self._settled), max))

    def runs(self, lower: int, upper: int) -> list[Iterator[Segment]]:
        """The segments that touch the interval. Each run is in order of their oldest items."""
        later = range(bisect_left(self._reached, lower), len(self._settled))
        settled = map(self._settled.__getitem__, later)
        return [_touching(run, lower, upper) for run in (settled, iter(self.segments[-1:]))]


def _touching(segments: Iterator[Segment], lower: int, upper: int) -> Iterator[Segment]:
    for segment in segments:
        if segment.oldest >= upper:
            return
        if segment.newest >= lower:
            yield segment
