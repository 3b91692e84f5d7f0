"""Sets of frames, as sorted half-open ranges of serial numbers that do not touch."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

Span = tuple[int, int]


def union(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        elif start < stop:
            merged.append((start, stop))
    return merged


def is_orderly(spans: list[Span]) -> bool:
    """Whether each comes after the one before it."""
    return len(spans) < 2 or all(a[1] <= b[0] for a, b in pairwise(spans))


def without(spans: Iterable[Span], holes: list[Span]) -> list[Span]:
    left = []
    for start, stop in spans:
        place = bisect_right(holes, start, key=lambda hole: hole[1])
        while place < len(holes) and holes[place][0] < stop:
            left.append((start, holes[place][0]))
            start = holes[place][1]
            place += 1
        left.append((start, stop))
    return [(start, stop) for start, stop in left if start < stop]


def common(spans: list[Span], others: list[Span]) -> list[Span]:
    return without(spans, without(spans, others))


def within(spans: Iterable[Span], window: Span) -> list[Span]:
    clipped = ((max(start, window[0]), min(stop, window[1])) for start, stop in spans)
    return [(start, stop) for start, stop in clipped if start < stop]


def size(spans: Iterable[Span]) -> int:
    return sum(stop - start for start, stop in spans)
