"""A run's record reduced to a fixed number of columns, however long the run was."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import and_, attrgetter, or_
from typing import TypeVar

from msgspec import Struct

from camrig.bench.outages import outages
from camrig.bench.watching import Watching
from camrig.emulator.events import Lag, Taking, Traffic, Usage
from camrig.emulator.plan import group_of
from camrig.emulator.record import RunRecord

_COLUMNS, _FINEST = 1000, 0.5
_BETWEEN_READS = 2.0  # a client that reads in bursts is still watching in between
_GRAIN = 2.0  # a wider column is looked at in pieces, so that it hides no gap
_MOST_LINES = 8

T = TypeVar("T")
Line = list[float | None]


class Chart(Struct):
    title: str
    unit: str
    lines: dict[str, Line]


class Timeline(Struct):
    seconds: float
    columns: int
    cameras: list[str]
    zones: list[str]  # of each camera
    watched: list[str]  # for each column, a hexadecimal mask of cameras
    cut: list[str]  # the same, of those that a fault kept from their clients
    charts: list[Chart]


class _Grid:
    def __init__(self, run: RunRecord, pieces: int = 1) -> None:
        self.zero = run.zero
        self.seconds = max(run.end - run.zero, _FINEST)
        self.count = pieces * min(math.ceil(self.seconds / _FINEST), _COLUMNS)

    def span(self, start: float, end: float) -> range:
        scale = self.count / self.seconds
        first, last = math.floor((start - self.zero) * scale), math.floor((end - self.zero) * scale)
        return range(max(first, 0), min(last + 1, self.count))

    def lines(self) -> defaultdict[str, Line]:
        return defaultdict(lambda: [None] * self.count)

    def plot(self, line: Line, start: float, end: float, value: float) -> None:
        """The greatest value in each column counts, so that no peak is averaged away."""
        for column in self.span(start, end):
            if (highest := line[column]) is None or value > highest:
                line[column] = value

    def chart(self, title: str, unit: str, lines: Iterable[tuple[str, Line]]) -> Chart:
        """Lines of one name are added up, and the largest are kept."""
        named = defaultdict(list)
        for name, line in lines:
            named[name].append(line)
        summed = {name: [*map(_sum, zip(*its, strict=True))] for name, its in named.items()}
        largest = sorted(summed, key=lambda name: -sum(filter(None, summed[name])))
        if len(largest) > _MOST_LINES:
            title += f" (the largest {_MOST_LINES} of {len(largest)})"
        return Chart(title, unit, {name: summed[name] for name in largest[:_MOST_LINES]})


def _sum(values: tuple[float | None, ...]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known), 2) if known else None


def _successive(samples: Iterable[T], key: Callable[[T], str]) -> Iterator[tuple[T, T]]:
    """Each sample with the one before it of the same thing."""
    last: dict[str, T] = {}
    for sample in samples:
        if before := last.get(name := key(sample)):
            yield before, sample
        last[name] = sample


def _charts(run: RunRecord, grid: _Grid) -> list[Chart]:
    loads, cpu, memory, lags = (grid.lines() for _ in range(4))
    for was, now in _successive(run.events(Traffic), attrgetter("node")):
        for way in ("received", "sent"):
            rate = max(getattr(now, way) - getattr(was, way), 0) * 8e-6 / (now.at - was.at)
            grid.plot(loads[f"{now.node} {way}"], was.at, now.at, rate)
    for a, b in _successive(run.events(Usage), attrgetter("process")):
        grid.plot(cpu[b.process], a.at, b.at, 100 * max(b.cpu - a.cpu, 0) / (b.at - a.at))
        grid.plot(memory[b.process], a.at, b.at, b.memory / 1e6)
    for lag in run.events(Lag):
        grid.plot(lags[lag.source], lag.since, lag.at, 1000 * lag.worst)

    def grouped(lines: dict[str, Line]) -> Iterator[tuple[str, Line]]:
        return ((group_of(name, run.rig.processes.get(name)), lines[name]) for name in lines)

    return [
        grid.chart("NIC load", "Mbit/s", loads.items()),
        grid.chart("CPU", "% of a core", grouped(cpu)),
        grid.chart("Memory", "MB", grouped(memory)),
        grid.chart("Emulator lag", "ms", lags.items()),
    ]


def _states(run: RunRecord, grid: _Grid, cameras: list[str]) -> tuple[list[int], list[int]]:
    """For each column, the masks of the cameras that were watched, and that were cut off."""
    watched, cut = [0] * grid.count, [0] * grid.count
    for taking in run.events(Taking):
        mask = int(taking.cameras, 16)
        for column in grid.span(taking.since, taking.at + _BETWEEN_READS):
            watched[column] |= mask
    periods: dict[tuple[float, float], int] = defaultdict(int)
    by_camera = outages(run, Watching(run).clients)
    for number, camera in enumerate(cameras):
        for outage in by_camera.get(camera, ()):
            periods[outage.start, outage.end] |= 1 << number
    for period, mask in periods.items():
        for column in grid.span(*period):
            cut[column] |= mask
    return watched, cut


def build(run: RunRecord) -> Timeline:
    grid = _Grid(run)
    cameras = [node for node in run.rig.nodes if node.kind == "camera"]
    names = [camera.name for camera in cameras]
    pieces = math.ceil(grid.seconds / grid.count / _GRAIN)
    fine_watched, fine_cut = _states(run, _Grid(run, pieces), names)
    watched, cut = [], []
    for first in range(0, len(fine_cut), pieces):
        seen, excused = fine_watched[first : first + pieces], fine_cut[first : first + pieces]
        watched.append(reduce(and_, seen))
        cut.append(reduce(or_, excused) & reduce(and_, map(or_, seen, excused)))
    return Timeline(
        round(grid.seconds, 3),
        grid.count,
        names,
        [camera.zone for camera in cameras],
        [f"{mask:x}" for mask in watched],
        [f"{mask:x}" for mask in cut],
        _charts(run, grid),
    )
