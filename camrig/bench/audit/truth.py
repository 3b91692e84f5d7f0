"""What each camera captured and sent, and what kept it from a recorder, by the run record."""

import math
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from camrig.bench.audit.spans import Span, union
from camrig.bench.outages import Outage, leaks, outages
from camrig.bench.watching import Watching
from camrig.emulator.events import (
    Filming,
    Powered,
    ProcessExited,
    ProcessStarted,
    Timeline,
    Turn,
    Turns,
)
from camrig.emulator.record import RunRecord


def serial_at(timeline: Timeline, at: float) -> int:
    """The first frame captured at that time or later."""
    return math.ceil((at - timeline.epoch) * timeline.fps)


def time_of(timeline: Timeline, serial: int) -> float:
    return timeline.epoch + serial / timeline.fps


def span_of(timeline: Timeline, start: float, end: float) -> Span:
    return serial_at(timeline, start), serial_at(timeline, end)


class Spell(NamedTuple):
    """Frames that met the same fate on their way to one client."""

    client: str
    fate: str
    span: Span


class Truth:
    def __init__(self, run: RunRecord, hosts: list[str] | None = None) -> None:
        """`hosts` are the recorder's, if known: a fault that hits other clients excuses nothing."""
        self.run = run
        self._hosts = hosts or []
        self.stamped = {
            (event.run, timeline.number, timeline.stream): timeline
            for event in run.events(Filming)
            for timeline in event.timelines
        }
        self.timelines = {(each.camera, each.stream): each for each in self.stamped.values()}

    @cached_property
    def outages(self) -> dict[str, list[Outage]]:
        return outages(self.run, self._clients.__getitem__)

    @cached_property
    def end(self) -> float:
        """When recorders stopped owing footage.

        A read-back may be what exports it, and under `camrig up` only the stop marks the end.
        """
        run = self.run
        started = (e.at for e in run.events(ProcessStarted) if e.process not in run.rig.processes)
        stopped = (e.at for e in run.events(ProcessExited) if e.cause == "stop")
        return min([run.end, *(at for at in started if at > run.healed), *stopped])

    def filmed(self, target: list[str], stream: str) -> list[Timeline]:
        keys = ((camera, stream) for camera in self.run.targets.cameras(target))
        return [self.timelines[key] for key in keys if key in self.timelines]

    def spells(self, timeline: Timeline) -> list[Spell]:
        last = serial_at(timeline, self.run.latest)
        return [
            Spell(turn.client, turn.fate, (turn.serial, stop))
            for turns in self._turns[timeline.camera, timeline.stream].values()
            for turn, stop in zip(turns, [*(t.serial for t in turns[1:]), last], strict=True)
            if turn.fate != "ended" and turn.serial < stop
        ]

    def cuts(self, timeline: Timeline) -> list[Span]:
        """The frames of each fault that came between the camera and its recorder."""
        its = self.outages.get(timeline.camera, [])
        return [span_of(timeline, outage.start, outage.end) for outage in its]

    def lossy(self, timeline: Timeline) -> list[Span]:
        """The frames of each fault that lost some of their packets, and left the stream running."""
        its = self._leaks.get(timeline.camera, [])
        return [span_of(timeline, leak.start, leak.end) for leak in its]

    def excused(self, timeline: Timeline) -> list[Span]:
        """Frames that no recorder could have had."""
        cuts = self.cuts(timeline)
        spans = cuts + [span_of(timeline, *period) for period in self._off[timeline.camera]]
        for _, fate, (start, stop) in self.spells(timeline):
            if fate == "skipped":
                spans.append((start, stop))
            elif fate == "withheld":  # after a fault the camera waits for its next key frame
                spans += [
                    (end, min(stop, end + timeline.gop + 1))
                    for _, end in cuts
                    if start <= end < stop
                ]
        return union(spans)

    @cached_property
    def _clients(self) -> dict[str, list[str]]:
        watching, clients = Watching(self.run), {}
        for camera in (node.name for node in self.run.rig.nodes if node.kind == "camera"):
            seen = watching.clients(camera)
            # A host that stores footage without reading the camera depends on one that does.
            clients[camera] = [h for h in self._hosts if h in seen] or [*seen, *self._hosts]
        return clients

    @cached_property
    def _leaks(self) -> dict[str, list[Outage]]:
        return leaks(self.run, self._clients.__getitem__)

    @cached_property
    def _turns(self) -> dict[tuple[str, str], dict[int, list[Turn]]]:
        turns: dict[tuple[str, str], dict[int, list[Turn]]] = defaultdict(dict)
        for event in self.run.events(Turns):
            for turn in event.turns:
                turns[turn.camera, turn.stream].setdefault(turn.viewer, []).append(turn)
        return turns

    @cached_property
    def _off(self) -> dict[str, list[tuple[float, float]]]:
        periods = defaultdict(list)
        since: dict[str, float] = {}
        for event in self.run.events(Powered):
            for camera in event.cameras:
                if not event.on:
                    since.setdefault(camera, event.at)
                elif camera in since:
                    periods[camera].append((since.pop(camera), event.at))
        for camera, start in since.items():
            periods[camera].append((start, self.run.latest))
        return periods
