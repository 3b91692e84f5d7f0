"""Which faults came between each camera and its clients, and when."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from camrig.emulator.effects import (
    AbortConnections,
    CameraEffect,
    Degrade,
    Drop,
    FillDisk,
    Isolate,
    LosePackets,
    PowerOff,
    ProcessEffect,
    WritePipes,
)
from camrig.emulator.events import FaultBegan, FaultEnded, FaultProved
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.netns.shape import Shape

_AMPLE_RATE = 10**7  # for one camera
_HEAVY_LOSS, _LONG_DELAY = 0.02, 0.5  # from here on, TCP may not sustain a camera's bitrate


class Outage(NamedTuple):
    start: float
    end: float
    label: str


def periods(run: RunRecord) -> Iterator[tuple[FaultBegan, float]]:
    """Each fault with its end. One that was never healed lasts as long as the record."""
    ends = {event.id: event.at for event in run.events(FaultEnded)}
    for fault in run.events(FaultBegan):
        if (end := ends.get(fault.id, run.latest)) >= run.began:
            yield fault, end


def holds_down(effect: ProcessEffect) -> bool:
    """A whole program may be a client even though it is hit between two connections."""
    return effect.title is None and not isinstance(effect, WritePipes)


def _crossing(effect: Degrade, targets: Targets, watched: dict[str, set[str]]) -> set[str]:
    """The cameras whose video takes the cable."""
    ends, nodes = {effect.source, effect.destination}, targets.entries
    if node := next(iter(ends & nodes.keys()), None):
        return {node} | watched[node]
    return {
        camera
        for client, cameras in watched.items()
        for camera in cameras
        if client in nodes and {nodes[client].zone, nodes[camera].zone} == ends
    }


def _severe(shape: Shape, cameras: int) -> bool:
    """Whether video might not get through. A milder impairment excuses no gap."""
    narrow = shape.rate is not None and shape.rate < _AMPLE_RATE * cameras
    return narrow or shape.loss >= _HEAVY_LOSS or shape.delay + shape.jitter >= _LONG_DELAY


def _watched(
    targets: Targets, clients: Callable[[str], list[str]]
) -> tuple[set[str], dict[str, set[str]]]:
    """All the cameras, and each client's."""
    cameras = {name for name, node in targets.entries.items() if node.kind == "camera"}
    watched: dict[str, set[str]] = defaultdict(set)
    for camera in cameras:
        for client in clients(camera):
            watched[client].add(camera)
    return cameras, watched


def leaks(run: RunRecord, clients: Callable[[str], list[str]]) -> dict[str, list[Outage]]:
    """By camera, the faults that lost a share of its packets, however small."""
    _, watched = _watched(run.targets, clients)
    found: dict[str, list[Outage]] = defaultdict(list)
    for fault, end in periods(run):
        hit: set[str] = set()
        for effect in fault.effects:
            if isinstance(effect, LosePackets):
                hit.add(effect.camera)
            elif isinstance(effect, Degrade) and effect.shape.loss:
                hit |= _crossing(effect, run.targets, watched)
        for camera in hit:
            found[camera].append(Outage(fault.at, end, fault.label))
    return found


def outages(
    run: RunRecord, clients: Callable[[str], list[str]], processes: bool = True
) -> dict[str, list[Outage]]:
    """By camera. Unless `processes` is false, hitting a client's process is an outage too."""
    targets = run.targets
    cameras, watched = _watched(targets, clients)
    networked = {(e.id, n) for e in run.events(FaultProved) if e.networked for n in e.effects}
    found: dict[str, list[Outage]] = defaultdict(list)
    for fault, end in periods(run):
        cut: set[str] = set()
        for place, effect in enumerate(fault.effects):
            if isinstance(effect, CameraEffect) and effect.interrupts:
                cut.add(effect.camera)
            elif isinstance(effect, Isolate | PowerOff | AbortConnections):
                cut |= {effect.node} | watched[effect.node]
            elif isinstance(effect, FillDisk):
                cut |= watched[effect.host]
            elif isinstance(effect, Degrade):
                crossing = _crossing(effect, targets, watched)
                cut |= crossing if _severe(effect.shape, len(crossing)) else set()
            elif isinstance(effect, Drop):  # TCP needs both directions
                ends = effect.sources, effect.destinations
                for near, far in (ends, ends[::-1]):
                    cut |= set().union(*(watched[node] for node in near)).intersection(far)
            elif processes and isinstance(effect, ProcessEffect):
                if own := targets.camera_of.get(effect.process):
                    cut.add(own)
                elif (fault.id, place) in networked or holds_down(effect):
                    cut |= watched[effect.process.partition("/")[0]]
        outage = Outage(fault.at, end, fault.label)
        for camera in cut & cameras:
            found[camera].append(outage)
    return found
