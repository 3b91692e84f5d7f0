"""Searches for a smaller schedule that still fails. It runs nothing itself: an oracle does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from camrig.bench.faults import Fault
from camrig.bench.soak.aim import candidates, changed
from camrig.emulator.targets import Targets

Schedule = list[Fault]
Oracle = Callable[[Iterable[Schedule]], Schedule | None]  # one of these that fails, if any does
_SHORTEST = 0.5
_NEAREST = 120.0  # seconds; more than a storm and its calm


def end(schedule: Schedule) -> float:
    return max((fault.at + (fault.for_ or 0) for fault in schedule), default=0)


def compact(schedule: Schedule, longest_gap: float) -> Schedule:
    """The same faults in the same relation, with long stretches of nothing cut short."""
    moved, busy_until, saved = [], 0.0, 0.0
    for fault in sorted(schedule, key=lambda fault: fault.at):
        saved += max(fault.at - busy_until - longest_gap, 0)
        busy_until = max(busy_until, end([fault]))
        moved.append(fault.model_copy(update={"at": round(fault.at - saved, 3)}))
    return moved


def around(schedule: Schedule, moment: float) -> Iterator[Schedule]:
    """Ever more of the faults near that time, and mostly before it, short of all of them."""
    reach, size = _NEAREST, 0
    while True:
        near = [f for f in schedule if end([f]) >= moment - reach and f.at <= moment + reach / 2]
        if len(near) == len(schedule):
            return
        if len(near) > size:
            yield near
        reach, size = 2 * reach, len(near)


def _parts(items: Sequence[object], count: int) -> list[tuple[int, int]]:
    return list(pairwise(len(items) * n // count for n in range(count + 1)))


class Shrinker:
    """`best` always fails, so the search may be broken off at any moment."""

    def __init__(self, failing: Schedule, targets: Targets, oracle: Oracle) -> None:
        self.best = failing
        self._targets = targets
        self._oracle = oracle

    def shrink(self) -> None:
        self.drop()
        for variants in (self._narrower, self._shorter):
            for place in range(len(self.best)):
                while self._adopt(self._replacing(place, variants)):
                    pass

    def _adopt(self, schedules: Iterable[Schedule]) -> bool:
        found = self._oracle(schedules)
        self.best = self.best if found is None else found
        return found is not None

    def drop(self) -> None:
        """Delta debugging (Zeller and Hildebrandt, 2002), latest faults first."""
        if self.best:
            self._adopt([[]])
        count = 2
        while len(best := self.best) > 1:
            count = min(count, len(best))
            parts = _parts(best, count)
            if self._adopt(best[start:stop] for start, stop in reversed(parts)):
                count = 2
            elif count > 2 and self._adopt(best[:start] + best[stop:] for start, stop in parts):
                count -= 1
            elif count == len(best):
                return
            else:
                count *= 2

    def _replacing(
        self, place: int, variants: Callable[[Fault], Iterator[Fault]]
    ) -> Iterator[Schedule]:
        best = self.best
        with suppress(ValueError):  # the fault does not take that change
            for variant in variants(best[place]):
                yield [*best[:place], variant, *best[place + 1 :]]

    def _narrower(self, fault: Fault) -> Iterator[Fault]:
        if all(isinstance(name, str) for name in fault.target):  # a partition's sides stay whole
            names = candidates(fault, self._targets)
            for start, stop in _parts(names, 2) if len(names) > 1 else ():
                yield changed(fault, target=names[start:stop])

    def _shorter(self, fault: Fault) -> Iterator[Fault]:
        if fault.for_ and fault.for_ >= 2 * _SHORTEST:
            half = round(fault.for_ / 2, 2)
            yield changed(fault, for_=half)
            yield changed(fault, for_=half, at=round(fault.at + half, 2))
