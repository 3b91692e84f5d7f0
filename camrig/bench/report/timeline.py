"""A run's record reduced to a fixed number of columns, however long the run was."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from camrig.bench.outages import outages
from camrig.bench.watching import Watching
from camrig.emulator.events import Lag, Taking, Traffic, Usage
from camrig.emulator.plan import group_of
from camrig.emulator.record import RunRecord

_COLUMNS, _FINEST = 1000, 0.5
_BETWEEN_READS = 2.0  # a client that reads in bursts is still watching in between
_MOST_LINES = 8


class Chart(Struct):
    title: str
    unit: str
    lines: dict[str, list[float | None]]


class Timeline(Struct):
    seconds: float
    columns: int
    cameras: list[str]
    zones: list[str]  # of each camera
    watched: list[str]  # for each column, a hexadecimal mask of cameras
    cut: list[str]  # the same, of those that a fault kept from their clients
    charts: list[Chart]


class _Grid:
    def __init__(self, run: RunRecord) -> None:
        self.zero = run.zero
        self.seconds = max(run.end - run.zero, _FINEST)
        self.count = min(math.ceil(self.seconds / _FINEST), _COLUMNS)

    def span(self, start: float, end: float) -> range:
        scale = self.count / self.seconds
        first, last = math.floor((start - self.zero) * scale), math.floor((end - self.zero) * scale)
        return range(max(first, 0), min(last + 1, self.count))

    def line(self, samples: Iterable[tuple[float, float, float]]) -> list[float | None]:
        """The greatest value in each column, so that no peak is averaged away."""
        line: list[float | None] = [None] * self.count
        for start, end, value in samples:
            for column in self.span(start, end):
                line[column] = max(line[column] or 0, round(value, 2))
        return line

    def chart(
        self, title: str, unit: str, lines: Iterable[tuple[str, list[float | None]]]
    ) -> Chart:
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


def _loads(run: RunRecord, grid: _Grid) -> Iterator[tuple[str, list[float | None]]]:
    by_host = defaultdict(list)
    for sample in run.events(Traffic):
        by_host[sample.node].append(sample)
    for host, samples in by_host.items():
        for way in ("received", "sent"):
            rates = (
                (a.at, b.at, max(getattr(b, way) - getattr(a, way), 0) * 8e-6 / (b.at - a.at))
                for a, b in pairwise(samples)
            )
            yield f"{host} {way}", grid.line(rates)


def _charts(run: RunRecord, grid: _Grid) -> list[Chart]:
    usage, lags = defaultdict(list), defaultdict(list)
    for sample in run.events(Usage):
        usage[sample.process].append(sample)
    for lag in run.events(Lag):
        lags[lag.source].append((lag.since, lag.at, 1000 * lag.worst))
    cpu, memory = [], []
    for process, samples in usage.items():
        name, pairs = group_of(process, run.rig.processes.get(process)), list(pairwise(samples))
        busy = ((a.at, b.at, 100 * max(b.cpu - a.cpu, 0) / (b.at - a.at)) for a, b in pairs)
        cpu.append((name, grid.line(busy)))
        memory.append((name, grid.line((a.at, b.at, b.memory / 1e6) for a, b in pairs)))
    return [
        grid.chart("NIC load", "Mbit/s", _loads(run, grid)),
        grid.chart("CPU", "% of a core", cpu),
        grid.chart("Memory", "MB", memory),
        grid.chart("Emulator lag", "ms", ((name, grid.line(its)) for name, its in lags.items())),
    ]


def build(run: RunRecord) -> Timeline:
    grid = _Grid(run)
    cameras = [node for node in run.rig.nodes if node.kind == "camera"]
    watched, cut = [0] * grid.count, [0] * grid.count
    for taking in run.events(Taking):
        mask = int(taking.cameras, 16)
        for column in grid.span(taking.since, taking.at + _BETWEEN_READS):
            watched[column] |= mask
    periods: dict[tuple[float, float], int] = defaultdict(int)
    by_camera = outages(run, Watching(run).clients)
    for number, camera in enumerate(cameras):
        for outage in by_camera.get(camera.name, ()):
            periods[outage.start, outage.end] |= 1 << number
    for period, mask in periods.items():
        for column in grid.span(*period):
            cut[column] |= mask
    return Timeline(
        round(grid.seconds, 3),
        grid.count,
        [camera.name for camera in cameras],
        [camera.zone for camera in cameras],
        [f"{mask:x}" for mask in watched],
        [f"{mask:x}" for mask in cut],
        _charts(run, grid),
    )
