from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from typing import Annotated, Literal

from pydantic import Field

from camrig.bench.checks.base import Check, Result
from camrig.emulator.events import ProcessStarted, Usage
from camrig.emulator.model import Duration, Size, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets

_STRETCHES, _FEWEST_SAMPLES = 4, 3
_RESOURCES = "memory", "descriptors", "threads", "zombies"
_values = attrgetter(*_RESOURCES)
Slack = Annotated[int, Field(ge=0)]


@dataclass
class _Life:
    first: float
    last: float = 0.0
    samples: int = 0
    floors: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by stretch, of each resource

    def lower(self, usage: Usage) -> None:
        share = (usage.at - self.first) / (self.last - self.first or 1)
        stretch, values = min(int(share * _STRETCHES), _STRETCHES - 1), _values(usage)
        self.floors[stretch] = tuple(map(min, self.floors.get(stretch, values), values))


def _grows(floors: Sequence[int], slack: int) -> bool:
    """A leak adds about the same each time. A cache that is filling up adds less and less, and a
    helper that starts late adds it all at once."""
    steps = [later - earlier for earlier, later in pairwise(floors)]
    keeps_on = min(steps) > slack / 10 and steps[-1] >= sum(steps) / len(steps) / 3
    return keeps_on and sum(steps) > slack


class Resources(Check):
    """The processes' memory, descriptors, threads and zombies do not keep growing.

    Each life of a process, after its `warm-up`, is cut into four stretches. It fails if the lowest
    value rises from each stretch to the next by over a tenth of the slack, by more than the slack
    in all, and is not levelling off. Lowest values ignore bursts, which are no leak.
    """

    check: Literal["resources"] = "resources"
    target: Target = ["*/*"]
    """The processes."""
    warm_up: Duration = 10
    """The start of each life, which is not judged."""
    memory: Size = 20_000_000
    """The growth allowed."""
    descriptors: Slack = 10
    """The growth allowed."""
    threads: Slack = 5
    """The growth allowed."""
    zombies: Slack = 3
    """The growth allowed."""

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.processes(self.target)

    def judge(self, run: RunRecord) -> Result:
        names = run.targets.processes(self.target)
        judged, leaks = set(), {}
        for (name, _), life in self._lives(run, set(names)).items():
            if life.samples >= _STRETCHES * _FEWEST_SAMPLES:
                judged.add(name)
                by_resource = zip(*life.floors.values(), strict=True)
                for resource, floors in zip(_RESOURCES, by_resource, strict=True):
                    if _grows(floors, getattr(self, resource)):
                        shown = [
                            f"{n / 1e6:.0f} MB" if resource == "memory" else str(n) for n in floors
                        ]
                        period = f"from {run.clock(life.first)} to {run.clock(life.last)}"
                        leaks[name, resource] = f"{name}: {resource} {', '.join(shown)} {period}"
        if leaks:
            growing = len({name for name, _ in leaks})
            return Result.failed(f"{growing} of {len(names)} keep growing", leaks.values())
        if brief := [name for name in names if name not in judged]:
            return Result.inconclusive(
                f"{len(brief)} of {len(names)} lived too briefly to tell", brief
            )
        return Result.passed(f"{len(names)} of {len(names)} are steady")

    def _lives(self, run: RunRecord, names: set[str]) -> dict[tuple[str, int], _Life]:
        """In two passes, so that no sample need be kept."""
        lives: dict[tuple[str, int], _Life] = {}
        for key, usage in self._samples(run, names):
            life = lives.get(key) or lives.setdefault(key, _Life(usage.at))
            life.last, life.samples = usage.at, life.samples + 1
        for key, usage in self._samples(run, names):
            lives[key].lower(usage)
        return lives

    def _samples(self, run: RunRecord, names: set[str]) -> Iterator[tuple[tuple[str, int], Usage]]:
        starts = defaultdict(list)
        for start in run.events(ProcessStarted):
            starts[start.process].append(start.at)
        # Until time zero, a server's clients are still arriving.
        earliest, end = run.zero + self.warm_up, run.end
        for usage in run.events(Usage):
            if usage.process in names and earliest <= usage.at <= end:
                life = bisect_right(starts[usage.process], usage.at) - 1
                if usage.at >= starts[usage.process][life] + self.warm_up:
                    yield (usage.process, life), usage
