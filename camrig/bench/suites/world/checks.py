"""Did each intruder end in an alert, a guard told, and a clip of the right camera and time?"""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar, Literal

from camrig.bench.checks import Check, Miss, Result
from camrig.bench.suites.swank.checks import reachable_visits
from camrig.bench.suites.world import exhibits
from camrig.bench.suites.world.exhibits import Exhibit
from camrig.bench.suites.world.footage import Footage
from camrig.bench.suites.world.incidents import Alarm, Incident, alarms, incidents
from camrig.bench.suites.world.troubles import Troubles, on_hosts
from camrig.emulator.model import Duration, Size, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.emulator.terminal import counted
from camrig.errors import UsageError
from camrig.extras import need

_SLACK = 1.0  # metres, for rounding


class _Inquiry:
    """Sorts what is amiss into wrong, late, expired and still open."""

    def __init__(self, run: RunRecord, footage: Footage, troubles: Troubles, within: float) -> None:
        self._run, self._footage, self._troubles, self._within = run, footage, troubles, within
        self._exhibits = exhibits.exhibits(run)
        self._pictures: dict[tuple[str, float], str] = {}
        self.wrong: list[str] = []
        self.misses: list[Miss] = []
        self.expired: dict[str, str] = {}  # by alert
        self.open = 0

    def alarm(self, alarm: Alarm) -> None:
        which = f"alert {alarm.id}{alarm.camera and ' on '}{alarm.camera}"
        which += f" at {self._run.clock(alarm.raised)}"
        exhibit, deadline = self._exhibits.get(alarm.id), self._troubles.rested(alarm.raised)
        if alarm.beyond > _SLACK:
            self.wrong.append(f"{which}: a guard was told, with another {alarm.beyond:g} m nearer")
        if alarm.told > deadline:
            self._lacks(f"{which}: no guard was told in time", deadline, alarm.raised)
            return
        if (first := self._pictures.setdefault((alarm.camera, alarm.taken), alarm.id)) != alarm.id:
            self.wrong.append(f"{which}: it repeats alert {first} under another id")
        if exhibit and exhibit.exported <= deadline:
            self._clip(which, alarm, exhibit)
        elif not exhibit and self._footage.expired(alarm, alarm.taken, deadline):
            self.expired[alarm.id] = f"{which}: its footage expired during a fault"
        else:
            self._lacks(f"{which}: no clip was exported in time", deadline, alarm.raised)

    def incident(self, incident: Incident) -> bool:
        """Whether it was handled. Its alerts must have been looked into."""
        camera, _, start, end = incident.visit
        which = f"the intruder on {camera} at {self._run.clock(start)}"
        deadline = self._troubles.rested(start)
        if min((alarm.told for alarm in incident.alarms), default=deadline + 1) > deadline:
            self._lacks(f"{which}: no guard was told in time", deadline, start)
        elif any(self._shows(alarm, start, end) for alarm in incident.alarms):
            return True
        elif not any(alarm.id in self.expired for alarm in incident.alarms):
            last = self._troubles.rested(max(alarm.raised for alarm in incident.alarms))
            self._lacks(f"{which}: no clip has a frame from while they were there", last, start)
        return False

    def _shows(self, alarm: Alarm, start: float, end: float) -> bool:
        exhibit = self._exhibits.get(alarm.id)
        if not exhibit or self._footage.stranger(exhibit.clip, alarm.camera):
            return False
        return any(a < end and b > start for a, b in self._footage.held(exhibit.clip, alarm.camera))

    def _clip(self, which: str, alarm: Alarm, exhibit: Exhibit) -> None:
        clip, footage, clock = exhibit.clip, self._footage, self._run.clock
        if clip.problem or not clip.stretches:
            problem = clip.problem or "it has no stamped frames"
            self.wrong.append(f"{which}: {clip.name} does not open: {problem}")
        elif stranger := footage.stranger(clip, alarm.camera):
            self.wrong.append(f"{which}: {clip.name} holds footage of {stranger}")
        else:
            for start, end in footage.lacking(clip, alarm.camera, alarm.taken):
                what = f"{which}: {clip.name} lacks the frames from {clock(start)} to {clock(end)}"
                if footage.expired(alarm, end, exhibit.exported):
                    self.expired[alarm.id] = f"{what}, which expired during a fault"
                else:
                    self.misses.append(Miss(what, start, max(end, exhibit.exported)))

    def _lacks(self, what: str, deadline: float, start: float) -> None:
        if self._run.end > deadline:
            self.misses.append(Miss(what, deadline - self._within, deadline))
        elif start < self._run.healed:  # a later alert may have come too late to be waited for
            self.open += 1


class IncidentsHandled(Check):
    """Every intruder on a reachable camera ends in an alert. The nearest guard is told of every
    alert, and its clip has the right camera's frames from that time, with none missing.

    All that is due once the hosts have been free of faults for as long as `within`.
    """

    early: ClassVar[bool] = True

    check: Literal["incidents-handled"] = "incidents-handled"
    by: Target  # the hosts that read the cameras, each in its own zone
    recorder: Target  # their processes that hold video on its way to Streams
    desks: Target  # the hosts of the spotters and guards
    keeps: Size  # of each camera's video, in Streams
    within: Duration = 30
    shortest: Duration = 10  # a briefer visit may fall between the pictures that Swank judges

    def validate_targets(self, targets: Targets) -> None:
        try:
            need("pyvips")
        except UsageError as error:
            raise ValueError(f"the workers could export nothing: {error}") from None
        with below("by"):
            hosts = targets.hosts(self.by)
        with below("desks"):
            targets.hosts(self.desks)
        with below("recorder"):
            if elsewhere := [p for p in targets.processes(self.recorder) if _host(p) not in hosts]:
                raise ValueError(f"{elsewhere[0]} is on none of the hosts under `by`")

    def follow(self, run: RunRecord, stop: threading.Event) -> None:
        exhibits.keep(run, stop)

    def recovering(self, run: RunRecord) -> bool:
        if run.phase("failed"):
            return False
        raised, exported, troubles = alarms(run), exhibits.exported(run), self._troubles(run)
        untold = [each.visit.start for each in self._incidents(run, raised) if not each.alarms]
        unfinished = [each.raised for each in raised if not each.camera or each.id not in exported]
        return any(run.latest <= troubles.rested(start) for start in untold + unfinished)

    def judge(self, run: RunRecord) -> Result:
        raised, recorders = alarms(run), run.targets.processes(self.recorder)
        desks = run.targets.hosts(self.desks)
        footage = Footage(run, self._readers(run), recorders, desks, self.keeps)
        inquiry = _Inquiry(run, footage, self._troubles(run), self.within)
        for alarm in raised:
            inquiry.alarm(alarm)
        all_ = self._incidents(run, raised)
        handled = [each for each in all_ if inquiry.incident(each)]
        detail = f"{len(handled)} of {counted(len(all_), 'intruder')}, in "
        detail += counted(len(raised), "alert")
        if inquiry.expired:
            detail += f"; the footage of {len(inquiry.expired)} expired during a fault"
        if inquiry.wrong:
            return Result.failed(detail, [*inquiry.wrong, *(miss.what for miss in inquiry.misses)])
        if inquiry.misses:
            return Result.late(run, detail, inquiry.misses)
        if inquiry.open:
            return Result.inconclusive(f"{detail}; the run ended while some still had time")
        if not handled:
            why = detail if all_ else "no intruder crossed a reachable camera"
            return Result.inconclusive(why, inquiry.expired.values())
        slowest = max(min(a.told for a in each.alarms) - each.visit.start for each in handled)
        detail += f"; the slowest guard was told after {slowest:.1f} s"
        return Result.passed(detail, inquiry.expired.values())

    def _troubles(self, run: RunRecord) -> Troubles:
        return Troubles(on_hosts(run), self.within)

    def _readers(self, run: RunRecord) -> dict[str, list[str]]:
        """Each camera is read in its own zone, so a cut between zones excuses nothing."""
        nodes, hosts = run.targets.entries, run.targets.hosts(self.by)
        return {
            camera: [host for host in hosts if nodes[host].zone == nodes[camera].zone]
            for camera in run.targets.cameras(["*"])
        }

    def _incidents(self, run: RunRecord, raised: list[Alarm]) -> list[Incident]:
        visits = reachable_visits(run, self._readers(run).__getitem__, self.shortest)
        return incidents([v for v in visits if v.end - v.start >= self.shortest], raised)


def _host(process: str) -> str:
    return process.partition("/")[0]


class VideoBounded(Check):
    """What the hosts hold `under` that directory comes to `at-most` that."""

    early: ClassVar[bool] = True

    check: Literal["video-bounded"] = "video-bounded"
    under: str
    at_most: Size

    def judge(self, run: RunRecord) -> Result:
        sizes = {
            str(path.relative_to(run.directory)): sum(_sizes(path))
            for path in run.directory.glob(f"hosts/*/{self.under}")
        }
        if not (total := sum(sizes.values())):
            return Result.inconclusive(f"no host has kept anything under {self.under}")
        detail = f"{total / 1e6:.0f} MB under {self.under}, of at most {self.at_most / 1e6:.0f}"
        if total > self.at_most:
            return Result.failed(detail, (f"{k}: {v / 1e6:.0f} MB" for k, v in sizes.items()))
        return Result.passed(detail)


def _sizes(directory: os.PathLike[str]) -> Iterator[int]:
    for parent, _, names in os.walk(directory):
        for name in names:
            with suppress(FileNotFoundError):  # retention goes on meanwhile
                yield os.stat(os.path.join(parent, name)).st_size
