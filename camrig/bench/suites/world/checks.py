"""Did each intruder end in an alert, a guard told, and a clip of the right camera and time?"""

from collections import defaultdict
from pathlib import Path
from typing import Literal

from camrig.bench.audit.summary import summarise
from camrig.bench.checks import Miss, Result
from camrig.bench.suites.swank.checks import IntrudersServed, Visit, reachable_visits
from camrig.bench.suites.world.reports import Told
from camrig.emulator.events import Filming
from camrig.emulator.model import Duration
from camrig.emulator.record import RunRecord

_LINGER = 15.0  # an alert may be of the figure's going


def _clip(run: RunRecord, alert: str) -> Path | None:
    """The page is written last, so with it the clip is whole."""
    pages = run.directory.glob(f"hosts/*/evidence/{alert}/index.html")
    return next((page.with_name("clip.mp4") for page in pages), None)


def _wrong_with(run: RunRecord, clip: Path, visit: Visit) -> str | None:
    summary = summarise(clip, clip.name)
    if summary.problem or not summary.stretches:
        return f"does not open: {summary.problem or 'it has no stamped frames'}"
    timelines = {
        (filming.run, each.number, each.stream): each
        for filming in run.events(Filming)
        for each in filming.timelines
    }
    shows_it = False
    for stretch in summary.stretches:
        timeline = timelines.get((stretch.run, stretch.camera, stretch.stream))
        if timeline is None or timeline.camera != visit.camera:
            return f"holds footage of {timeline.camera if timeline else 'another run'}"
        first, last = (timeline.epoch + n / timeline.fps for n in (stretch.start, stretch.stop))
        shows_it |= first < visit.end and last > visit.start
    return None if shows_it else "holds no frame from while the intruder was there"


class IncidentsHandled(IntrudersServed):
    """Every intruder on a reachable camera ends in an alert, which the nearest guard is told of
    `within` that time, with a clip whose stamps show the right camera and time."""

    check: Literal["incidents-handled"] = "incidents-handled"  # type: ignore[assignment]
    within: Duration = 90

    def recovering(self, run: RunRecord) -> bool:
        return any(
            run.latest < visit.start + self.within and not any(_clip(run, t.alert) for _, t in told)
            for visit, told in self._incidents(run).items()
        )

    def judge(self, run: RunRecord) -> Result:
        if not (incidents := self._incidents(run)):
            return Result.inconclusive("no intruder crossed a reachable camera")
        wrong, misses, waits = [], [], []
        for visit, told in incidents.items():
            which, deadline = (
                f"{visit.camera} at {run.clock(visit.start)}",
                visit.start + self.within,
            )
            clips = [clip for _, each in told if (clip := _clip(run, each.alert))]
            problems = [_wrong_with(run, clip, visit) for clip in clips]
            if farther := [each.rank for _, each in told if each.rank > 1]:
                wrong.append(f"{which}: guard {farther[0]} was told, and guard 1 was nearer")
            elif clips and all(problems):
                wrong.append(f"{which}: {clips[0].relative_to(run.directory)} {problems[0]}")
            elif clips and told[0][0] <= deadline:
                waits.append(told[0][0] - visit.start)
            elif run.end > deadline:
                lack = "no guard was told in time" if clips or not told else "no clip was exported"
                misses.append(Miss(f"{which}: {lack}", visit.start, deadline))
        detail = f"{len(waits)} of {len(incidents)}"
        if wrong:
            return Result.failed(detail, [*wrong, *(miss.what for miss in misses)])
        if misses:
            return Result.late(run, detail, misses)
        if len(waits) < len(incidents):
            return Result.inconclusive(f"{detail}; the run ended while the rest still had time")
        return Result.passed(f"{detail}; the slowest guard was told after {max(waits):.1f} s")

    def _incidents(self, run: RunRecord) -> dict[Visit, list[tuple[float, Told]]]:
        epoch, by_camera = run.rig.wall - run.rig.at, defaultdict(list)
        for at, told in run.reports(Told):
            by_camera[told.camera].append((at, told))
        nodes, hosts = run.targets.entries, run.targets.hosts(self.by)
        # Each camera is read in its own zone, so a cut between zones excuses nothing.
        visits = reachable_visits(
            run, lambda camera: [host for host in hosts if nodes[host].zone == nodes[camera].zone]
        )
        return {
            visit: [
                (at, told)
                for at, told in by_camera[visit.camera]
                if visit.asked <= told.taken - epoch <= visit.end + _LINGER
            ]
            for visit in visits
        }
