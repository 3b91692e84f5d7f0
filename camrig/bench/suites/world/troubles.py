"""When faults were troubling the hosts, as opposed to the cameras alone."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from camrig.bench.outages import holds_down, periods
from camrig.emulator.effects import (
    CameraEffect,
    Degrade,
    Drop,
    Effect,
    FillDisk,
    ProcessEffect,
    Suspend,
)
from camrig.emulator.record import RunRecord

Period = tuple[float, float]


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


def on_hosts(run: RunRecord) -> Iterator[Period]:
    """Of every fault that touches a host."""
    hosts = set(run.targets.hosts(["*"]))
    for fault, end in periods(run):
        if any(node in hosts for effect in fault.effects for node in _nodes(run, effect)):
            yield fault.at, end


def in_zone(run: RunRecord, zone: str, besides: Iterable[str] = ()) -> Iterator[Period]:
    """Of the faults that can hold up video, votes or exports there, none of which leave it."""
    hosts = {host for host in run.targets.hosts(["*"]) if run.targets.entries[host].zone == zone}
    hosts.difference_update(besides)

    def hinders(effect: Effect) -> bool:
        if isinstance(effect, Drop):
            return not (hosts.isdisjoint(effect.sources) or hosts.isdisjoint(effect.destinations))
        if isinstance(effect, Degrade):
            return effect.source in hosts or effect.destination in hosts
        if isinstance(effect, ProcessEffect) and not isinstance(effect, Suspend):
            # A child that dies, or a pipe with garbage, is mended at once.
            return holds_down(effect) and not hosts.isdisjoint(_nodes(run, effect))
        return not hosts.isdisjoint(_nodes(run, effect))

    return ((fault.at, end) for fault, end in periods(run) if any(map(hinders, fault.effects)))


class Troubles:
    """Periods with less than `rest` between them count as one."""

    def __init__(self, troubled: Iterable[Period], rest: float) -> None:
        self._rest = rest
        self._periods: list[Period] = []
        for start, end in sorted(troubled):
            if self._periods and start < self._periods[-1][1] + rest:
                start, earlier = self._periods.pop()
                end = max(end, earlier)
            self._periods.append((start, end))

    def first(self, start: float, end: float) -> Period | None:
        """The first trouble that is in force between those times."""
        place = bisect_right(self._periods, start, key=lambda period: period[1])
        return next((each for each in self._periods[place : place + 1] if each[0] <= end), None)

    def rested(self, start: float) -> float:
        """When, counting from `start`, the hosts have first had their `rest` unbroken."""
        trouble = self.first(start, start + self._rest)
        return (trouble[1] if trouble else start) + self._rest
