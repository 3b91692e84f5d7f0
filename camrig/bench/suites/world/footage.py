"""Which frames an alert's clip ought to hold, and which of those it lacks."""

from collections import defaultdict
from functools import cached_property

from camrig.bench import scenario_file
from camrig.bench.audit.spans import Span, union, within, without
from camrig.bench.audit.summary import Summary
from camrig.bench.audit.truth import Truth, span_of, time_of
from camrig.bench.outages import outages, periods
from camrig.bench.suites.swank.checks import UNREAD
from camrig.bench.suites.world.incidents import Alarm
from camrig.bench.suites.world.troubles import Period, Troubles, in_zone
from camrig.emulator.effects import Signal, Suspend
from camrig.emulator.events import FaultProved
from camrig.emulator.record import RunRecord

# The clip has a margin of 3 s, by when Swank read the video, which is up to 2 s after its capture.
_BEFORE, _AFTER = 3.0, 1.0
_BACK_OFF = 15.0  # for which a camera may go on sending to a client that left during a cut
_BACKLOG = 10.0  # for which Swank may still hold video, after a fault kept it from Streams
# Streams deletes an eighth of a channel at a time. MPEG-TS adds a twentieth, and to each frame a
# packet's padding, its stamp and tables.
_KEPT, _WRAPPING, _PER_FRAME = 7 / 8, 1.05, 400


class Footage:
    def __init__(
        self,
        run: RunRecord,
        readers: dict[str, list[str]],
        recorders: list[str],
        desks: list[str],
        keeps: int,
    ) -> None:
        """`readers` are each camera's hosts, and `recorders` their processes that hold video."""
        self._run, self._truth = run, Truth(run)
        self._readers, self._recorders, self._keeps = readers, recorders, keeps
        zones = set(map(self._zone, readers))
        self._for_votes = {zone: Troubles(in_zone(run, zone), _BACKLOG) for zone in zones}
        self._for_video = {zone: Troubles(in_zone(run, zone, desks), _BACKLOG) for zone in zones}
        self._outages = outages(run, readers.__getitem__, processes=False)

    def stranger(self, clip: Summary, camera: str) -> str | None:
        """Whose footage it holds besides that camera's."""
        for each in clip.stretches:
            timeline = self._truth.stamped.get((each.run, each.camera, each.stream))
            if timeline is None or timeline.camera != camera:
                return timeline.camera if timeline else "another run"
        return None

    def held(self, clip: Summary, camera: str) -> list[Period]:
        return self._periods(camera, union((each.start, each.stop) for each in clip.stretches))

    def lacking(self, clip: Summary, camera: str, taken: float) -> list[Period]:
        """Frames that reached Swank, from around the alert or between the clip's own."""
        timeline = self._truth.timelines[camera, "main"]
        held = union((each.start, each.stop) for each in clip.stretches)
        start, stop = span_of(timeline, taken - _BEFORE, taken + _AFTER)
        gaps = without([(min(start, held[0][0]), max(stop, held[-1][1]))], held)
        lacking = []
        for _, fate, span in self._truth.spells(timeline) if gaps else ():
            if fate == "sent" and (its := within(gaps, span)):
                lost = union(
                    span_of(timeline, began - UNREAD, ended + _BACK_OFF)
                    for began, ended in self._cuts(camera)
                    if time_of(timeline, span[0]) < ended  # a later connection has no excuse
                )
                lacking += without(its, lost)
        return self._periods(camera, union(lacking))

    def expired(self, alarm: Alarm, captured: float, wanted: float) -> bool:
        """Whether footage that old was due to go by then, with a fault in the way of its export.

        Once the votes are in, the export needs no desk.
        """
        due = captured + self._lifetimes[alarm.camera]
        troubles = self._for_video if alarm.raised < due - _BACKLOG else self._for_votes
        return due < wanted and bool(troubles[self._zone(alarm.camera)].first(due - _BACKLOG, due))

    def _zone(self, node: str) -> str:
        return self._run.targets.entries[node].zone

    def _periods(self, camera: str, spans: list[Span]) -> list[Period]:
        timeline = self._truth.timelines[camera, "main"]
        return [(time_of(timeline, start), time_of(timeline, stop)) for start, stop in spans]

    def _cuts(self, camera: str) -> list[Period]:
        crashes = (each for host in self._readers[camera] for each in self._crashes[host])
        return [*(outage[:2] for outage in self._outages[camera]), *crashes]

    @cached_property
    def _crashes(self) -> dict[str, list[Period]]:
        """By host. A recorder spools its backlog, so only its newest video dies with it."""
        run, found = self._run, defaultdict(list)
        networked = {(e.id, n) for e in run.events(FaultProved) if e.networked for n in e.effects}
        for fault, end in periods(run):
            for place, effect in enumerate(fault.effects):
                if (
                    isinstance(effect, Signal | Suspend)
                    and effect.process in self._recorders
                    and (fault.id, place) in networked  # as a detector is not
                ):
                    found[effect.process.partition("/")[0]].append((fault.at, end))
        return found

    @cached_property
    def _lifetimes(self) -> dict[str, float]:
        """The least time for which Streams holds each camera's footage."""
        scenario = scenario_file.load_saved(self._run.directory, drawn=False)
        rates = {
            name: video.bitrate / 8 * _WRAPPING + video.fps * _PER_FRAME
            for zone in scenario.zones.values()
            for name, group in zone.cameras.items()
            for video in [group.video.settings()]
        }
        return {
            camera: self._keeps * _KEPT / rates[camera.rpartition("-")[0]]
            for camera in self._readers
        }
