"""When faults were troubling the hosts, as opposed to the cameras alone."""

from bisect import bisect_right
from collections.abc import Collection, Iterator

from camrig.bench.outages import periods
from camrig.emulator.effects import CameraEffect, Degrade, Drop, Effect, FillDisk, ProcessEffect
from camrig.emulator.record import RunRecord


def _nodes(run: RunRecord, effect: Effect) -> Iterator[str]:
    if isinstance(effect, ProcessEffect):
        yield effect.process.partition("/")[0]
    elif isinstance(effect, Drop):
        yield from (*effect.sources, *effect.destinations)
    elif isinstance(effect, Degrade):
        yield from run.targets.nodes([effect.source, effect.destination])
    elif isinstance(effect, FillDisk):
        yield effect.host
    elif not isinstance(effect, CameraEffect):
        yield effect.node  # type: ignore[attr-defined]


class Troubles:
    """Faults on `hosts`. Those with less than `rest` between them count as one."""

    def __init__(self, run: RunRecord, hosts: Collection[str], rest: float) -> None:
        self._rest = rest
        self._periods: list[tuple[float, float]] = []
        for fault, end in sorted(periods(run), key=lambda each: each[0].at):
            if any(node in hosts for effect in fault.effects for node in _nodes(run, effect)):
                start = fault.at
                if self._periods and start < self._periods[-1][1] + rest:
                    start, earlier = self._periods.pop()
                    end = max(end, earlier)
                self._periods.append((start, end))

    def first(self, start: float, end: float) -> tuple[float, float] | None:
        """The first trouble that is in force between those times."""
        place = bisect_right(self._periods, start, key=lambda period: period[1])
        return next((each for each in self._periods[place : place + 1] if each[0] <= end), None)

    def rested(self, start: float) -> float:
        """When, counting from `start`, the hosts have first had their `rest` unbroken."""
        trouble = self.first(start, start + self._rest)
        return (trouble[1] if trouble else start) + self._rest
