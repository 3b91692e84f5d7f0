"""Did Swank show spotters the intruders, and nothing else, and keep their alerts?"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import msgspec

from camrig.bench.checks import Check, Miss, Result
from camrig.bench.outages import outages, periods
from camrig.bench.suites.swank.reports import Alerted, Polled, Served
from camrig.emulator.effects import ShowIntruder
from camrig.emulator.events import FaultProved
from camrig.emulator.model import Duration, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.system.swank.client import Alert

# The figure leaves at the next key frame, and Swank stamps a picture when it has read it.
_LINGER = 4.0
# A fault is dated once every camera has been told, and the first may have acted by then.
_TELLING = 1.0
# On a congested path, the last picture with the figure may be read this much later.
_LATEST_READ = 15.0
UNREAD = 3.0  # seconds of video that a cut may catch between the camera and its use
_RECOVERY = 5.0  # after a cut, until Swank reads the camera again


class Visit(NamedTuple):
    camera: str
    asked: float  # no picture before this can hold the figure
    start: float  # when the rig heard that it had come, which Swank may have seen sooner
    end: float


class Showing(NamedTuple):
    at: float
    since: float
    taken: float
    opens: bool

    def spans(self, visit: Visit) -> bool:
        """The figure's going is a change too, however long after it the next picture is judged."""
        return visit.asked <= self.taken and self.since <= visit.end + _LATEST_READ


def _visits(run: RunRecord) -> Iterator[Visit]:
    shown = {(e.id, place): e.at for e in run.events(FaultProved) for place in e.effects}
    for fault, end in periods(run):
        for place, effect in enumerate(fault.effects):
            if isinstance(effect, ShowIntruder) and (fault.id, place) in shown:
                yield Visit(effect.camera, fault.at - _TELLING, shown[fault.id, place], end)


def reachable_visits(
    run: RunRecord, readers: Callable[[str], list[str]], shortest: float
) -> Iterator[Visit]:
    """Those during which nothing came between the camera and the hosts that read it, or not for
    `shortest` seconds on end. These begin with that stretch.

    A crash of Swank's own is no excuse, so only the network and the camera cut one off.
    """
    cut = outages(run, readers, processes=False)
    for visit in _visits(run):
        hits = sorted(o for o in cut[visit.camera] if o.start < visit.end and o.end > visit.start)
        start = visit.start
        for outage in hits:
            if outage.start - UNREAD - start >= shortest:
                break
            start = max(start, outage.end + _RECOVERY)
        if not hits or visit.end - start >= shortest:
            yield visit._replace(start=start)


def _showings(run: RunRecord) -> dict[str, list[Showing]]:
    epoch = run.rig.wall - run.rig.at
    found = defaultdict(list)
    for at, served in run.reports(Served):
        showing = Showing(at, served.since - epoch, served.taken - epoch, served.opens)
        found[served.camera].append(showing)
    return found


class IntrudersServed(Check):
    """A spotter is shown every intruder on a reachable camera, `within` that time of its coming.

    One who was asked to stay for less than `shortest` may go unseen.
    """

    check: Literal["intruders-served"] = "intruders-served"
    by: Target  # the hosts that read the cameras
    within: Duration = 30
    shortest: Duration = 10  # a briefer visit may fall between the pictures that Swank judges

    def validate_targets(self, targets: Targets) -> None:
        with below("by"):
            targets.hosts(self.by)

    def recovering(self, run: RunRecord) -> bool:
        waits = self._waits(run).items()
        return any(wait is None and run.latest < visit.start + self.within for visit, wait in waits)

    def judge(self, run: RunRecord) -> Result:
        waits = self._waits(run)
        if not waits:
            return Result.inconclusive(
                f"no intruder crossed a reachable camera and stayed {self.shortest:g} s"
            )
        served = [wait for wait in waits.values() if wait is not None and wait <= self.within]
        detail = f"{len(served)} of {len(waits)}"
        if excused := len(set(_visits(run))) - len(waits):
            detail += f" ({excused} more were too brief, or on cameras that were cut off)"
        misses = [
            Miss(
                f"the intruder on {camera} at {run.clock(start)} was "
                + ("never served" if wait is None else f"served after {wait:.1f} s"),
                start,
                start + self.within,
            )
            for (camera, _, start, _), wait in waits.items()
            if (run.end - start if wait is None else wait) > self.within
        ]
        if misses:
            return Result.late(run, detail, misses)
        if len(served) < len(waits):
            return Result.inconclusive(f"{detail}; the run ended while the rest still had time")
        return Result.passed(f"{detail}; slowest {max(served):.1f} s")

    def _waits(self, run: RunRecord) -> dict[Visit, float | None]:
        hosts, showings = run.targets.hosts(self.by), _showings(run)
        waits = {}
        for visit in reachable_visits(run, lambda _: hosts, self.shortest):
            times = [
                max(each.at - visit.start, 0)
                for each in showings[visit.camera]
                if each.opens and visit.asked <= each.taken <= visit.end + _LINGER
            ]
            # Not from `start`, or a rig that is slow to hear of a visit would excuse it.
            if times or visit.end - (visit.asked + _TELLING) >= self.shortest:
                waits[visit] = min(times, default=None)
        return waits


class QuietCamerasUnreported(Check):
    """No spotter is shown a camera that had no intruder, or a picture that does not open."""

    check: Literal["quiet-cameras-unreported"] = "quiet-cameras-unreported"

    def judge(self, run: RunRecord) -> Result:
        visits = defaultdict(list)
        for visit in _visits(run):
            visits[visit.camera].append(visit)
        wrong = {}
        for camera, showings in _showings(run).items():
            for each in showings:
                if not each.opens:
                    wrong[camera] = f"{camera}'s picture at {run.clock(each.at)} does not open"
                elif not any(map(each.spans, visits[camera])):
                    wrong[camera] = f"{camera} was served at {run.clock(each.at)} with no intruder"
        if wrong:
            return Result.failed(f"{len(wrong)} cameras were wrongly reported", wrong.values())
        if not run.reports(Polled):
            return Result.inconclusive("no spotter ever reached Swank")
        quiet = [camera for camera in run.targets.cameras(["*"]) if not visits[camera]]
        if not quiet:
            return Result.inconclusive("no camera was quiet")
        return Result.passed(f"none of {len(quiet)} quiet cameras was served")


class AlertsKept(Check):
    """Every alert that was acknowledged is in Swank's `data` on `host`, with its picture."""

    check: Literal["alerts-kept"] = "alerts-kept"
    host: str
    data: str = "data"

    def validate_targets(self, targets: Targets) -> None:
        with below("host"):
            targets.host(self.host)

    def judge(self, run: RunRecord) -> Result:
        directory = run.directory / "hosts" / self.host / self.data / "alerts"
        if not (acknowledged := run.reports(Alerted)):
            return Result.inconclusive("no alert was acknowledged")
        lost = []
        for at, alert in acknowledged:
            try:
                msgspec.json.decode((directory / f"{alert.id}.json").read_bytes(), type=Alert)
                if zlib.crc32((directory / f"{alert.id}.jpg").read_bytes()) != alert.checksum:
                    raise ValueError("its picture is not the one that was voted on")
            except (OSError, ValueError) as error:
                lost.append(f"alert {alert.id}, acknowledged at {run.clock(at)}: {error}")
        if lost:
            return Result.failed(f"lost {len(lost)} of {len(acknowledged)}", lost)
        return Result.passed(f"all {len(acknowledged)} are stored")


class ServiceRestored(Check):
    """`within` that time of each fault's end, a spotter is shown a picture read after it.

    It needs intruders who stay throughout. A fault that runs into the next ends with that one.
    """

    check: Literal["service-restored"] = "service-restored"
    within: Duration = 5

    def recovering(self, run: RunRecord) -> bool:
        waits = self._waits(run).items()
        return any(wait is None and run.latest < end + self.within for end, wait in waits)

    def judge(self, run: RunRecord) -> Result:
        waits = self._waits(run)
        misses = [
            Miss(f"nothing new was served in time after {run.clock(end)}", end, end + self.within)
            for end, wait in waits.items()
            if (run.end - end if wait is None else wait) > self.within
        ]
        if misses:
            return Result.late(run, f"late after {len(misses)} of {len(waits)} faults", misses)
        if not waits or None in waits.values():
            return Result.inconclusive("no fault ended, or the run ended too soon after one")
        slowest = max(wait or 0 for wait in waits.values())
        return Result.passed(f"after all {len(waits)} faults; slowest {slowest:.1f} s")

    def _waits(self, run: RunRecord) -> dict[float, float | None]:
        faults = [
            (fault.at, end)
            for fault, end in periods(run)
            if not any(isinstance(effect, ShowIntruder) for effect in fault.effects)
        ]
        showings = [each for its in _showings(run).values() for each in its if each.opens]
        return {
            end: min((each.at - end for each in showings if each.taken > end), default=None)
            for _, end in faults
            if not any(start <= end < later for start, later in faults)
        }
