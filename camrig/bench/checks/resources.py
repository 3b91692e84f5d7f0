from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from camrig.bench.checks.base import Check, Result
from camrig.emulator.events import ProcessStarted, Usage
from camrig.emulator.model import Duration, Size, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets

_STRETCHES, _FEWEST_SAMPLES = 4, 3
Slack = Annotated[int, Field(ge=0)]


class Resources(Check):
    """The processes' memory, descriptors, threads and zombies do not keep growing.

    Each life of a process, after its `warm-up`, is cut into four stretches. It fails if the lowest
    value rises from each stretch to the next by over a tenth of the slack, by more than the slack
    in all, and is not levelling off. Lowest values ignore bursts, which are no leak.
    """

    check: Literal["resources"] = "resources"
    target: Target = ["*/*"]
    warm_up: Duration = 10
    memory: Size = 20_000_000
    descriptors: Slack = 10
    threads: Slack = 5
    zombies: Slack = 3

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.processes(self.target)

    def judge(self, run: RunRecord) -> Result:
        names = run.targets.processes(self.target)
        judged, leaks = set(), {}
        for (name, _), samples in self._lives(run, set(names)).items():
            if len(samples) >= _STRETCHES * _FEWEST_SAMPLES:
                judged.add(name)
                for resource in ("memory", "descriptors", "threads", "zombies"):
                    if floors := self._growth(samples, resource):
                        shown = [
                            f"{n / 1e6:.0f} MB" if resource == "memory" else str(n) for n in floors
                        ]
                        period = f"from {run.clock(samples[0].at)} to {run.clock(samples[-1].at)}"
                        leaks[name, resource] = f"{name}: {resource} {', '.join(shown)} {period}"
        if leaks:
            growing = len({name for name, _ in leaks})
            return Result.failed(f"{growing} of {len(names)} keep growing", leaks.values())
        if brief := [name for name in names if name not in judged]:
            return Result.inconclusive(
                f"{len(brief)} of {len(names)} lived too briefly to tell", brief
            )
        return Result.passed(f"{len(names)} of {len(names)} are steady")

    def _lives(self, run: RunRecord, names: set[str]) -> dict[tuple[str, int], list[Usage]]:
        starts = defaultdict(list)
        for start in run.events(ProcessStarted):
            starts[start.process].append(start.at)
        lives, zero, end = defaultdict(list), run.zero, run.end
        for usage in run.events(Usage):
            if usage.process in names and usage.at <= end:
                life = bisect_right(starts[usage.process], usage.at) - 1
                # Until time zero, a server's clients are still arriving.
                if usage.at >= max(starts[usage.process][life], zero) + self.warm_up:
                    lives[usage.process, life].append(usage)
        return lives

    def _growth(self, samples: list[Usage], resource: str) -> list[int] | None:
        start, span = samples[0].at, samples[-1].at - samples[0].at
        stretches: dict[int, list[int]] = defaultdict(list)
        for sample in samples:
            stretch = min(int((sample.at - start) / span * _STRETCHES), _STRETCHES - 1)
            stretches[stretch].append(getattr(sample, resource))
        floors = [min(values) for values in stretches.values()]
        steps = [later - earlier for earlier, later in pairwise(floors)]
        # A cache that is filling up adds less and less; a leak adds about the same each time.
        # A helper that starts late adds it all at once, whatever else creeps up.
        slack = getattr(self, resource)
        keeps_on = min(steps) > slack / 10 and steps[-1] >= sum(steps) / len(steps) / 3
        return floors if keeps_on and sum(steps) > slack else None
