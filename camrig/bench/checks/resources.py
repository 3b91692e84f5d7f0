from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from statistics import fmean, median_low
from typing import Annotated, Literal

from pydantic import Field

from camrig.bench import lag
from camrig.bench.checks.base import Check, Result
from camrig.emulator.events import ProcessStarted, Usage
from camrig.emulator.model import Duration, Size, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets

_STRETCHES = 32  # of each life; a multiple of four
_FEWEST_SAMPLES = 12
_LONG_LIFE = 10 * _STRETCHES  # samples; with fewer, a burst may fill a whole stretch
_OPENING = 50  # samples that are kept, to say what was usual at first
_JUMPS = 4  # two helpers that start late, each across the end of a stretch
_RESOURCES = "memory", "descriptors", "threads", "zombies"
_values = attrgetter(*_RESOURCES)
Slack = Annotated[int, Field(ge=0)]


@dataclass
class _Life:
    first: float
    last: float = 0.0
    samples: int = 0
    floors: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by stretch, of each resource
    opening: list[tuple[int, ...]] = field(default_factory=list)  # some of the first quarter
    seen: int = 0

    def lower(self, usage: Usage) -> None:
        share = (usage.at - self.first) / (self.last - self.first or 1)
        stretch, values = min(int(share * _STRETCHES), _STRETCHES - 1), _values(usage)
        self.floors[stretch] = tuple(map(min, self.floors.get(stretch, values), values))
        if stretch < _STRETCHES / 4 and self.seen % (1 + self.samples // _OPENING // 4) == 0:
            self.opening.append(values)
        self.seen += 1


def _steps(floors: Iterable[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(floors)]


def _without_jumps(steps: list[int], jumps: int) -> list[int]:
    """A helper that starts late adds all at once. So the largest steps count as the next does."""
    usual = sorted(steps)[-1 - jumps]
    return [min(step, usual) for step in steps]


def _grows(quarters: list[int], slack: int) -> bool:
    """A leak adds about the same each time. A cache that is filling up adds less and less."""
    steps = _steps(quarters)
    keeps_on = len(steps) > 1 and min(steps) > slack / 10 and steps[-1] >= fmean(steps) / 3
    return keeps_on and sum(_without_jumps(steps, 1)) > slack


def _creeps(floors: list[int], slack: int) -> bool:
    """Finds what quarters hide: a leak that begins late, rests, or follows a large start-up.

    Only new heights that last count, so that a slow saw-tooth does not.
    """
    steps = _steps(min(height, floors[-1]) for height in accumulate(floors, max))
    if len(steps) <= _JUMPS:
        return False
    steps = _without_jumps(steps, _JUMPS)
    return sum(steps) > slack and fmean(steps[-len(steps) // 4 :]) >= fmean(steps) / 2


class Resources(Check):
    """The processes' memory, descriptors, threads and zombies do not keep growing.

    Each life of a process is judged after its `warm-up`, by its lowest values, since bursts are no
    leak. It fails if they rise by more than is allowed, a few sudden jumps aside, and are not
    levelling off.
    """

    check: Literal["resources"] = "resources"
    target: Target = ["*/*"]
    """The processes."""
    warm_up: Duration = 10
    """The start of each life, which is not judged."""
    memory: Size = 20_000_000
    """The growth allowed."""
    base_memory: Size = 0
    """Growth up to this is not judged, for a process that loads its parts as it needs them."""
    descriptors: Slack = 10
    """The growth allowed."""
    base_descriptors: Slack = 0
    """As `base-memory`."""
    threads: Slack = 5
    """The growth allowed."""
    base_threads: Slack = 0
    """As `base-memory`."""
    zombies: Slack = 3
    """The growth allowed."""

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.processes(self.target)

    def judge(self, run: RunRecord) -> Result:
        names = run.targets.processes(self.target)
        longest: dict[str, float] = {}
        leaks: dict[tuple[str, str], str] = {}
        starved: dict[tuple[str, str], str] = {}
        for (name, _), life in self._lives(run, set(names)).items():
            if life.samples >= _FEWEST_SAMPLES:
                longest[name] = max(longest.get(name, 0), life.last - life.first)
                for resource, shown in self._leaks(life):
                    period = f"from {run.clock(life.first)} to {run.clock(life.last)}"
                    # On a machine that others keep busy, starting up can take a whole short life.
                    found = starved if lag.starvation(run, life.first, life.last) else leaks
                    found[name, resource] = f"{name}: {resource} {shown} {period}"
        if leaks:
            growing = len({name for name, _ in leaks})
            return Result.failed(f"{growing} of {len(names)} keep growing", leaks.values())
        if starved:
            return Result.inconclusive(f"some grew, but {lag.OVERLOADED}", starved.values())
        if brief := [name for name in names if name not in longest]:
            return Result.inconclusive(
                f"{len(brief)} of {len(names)} lived too briefly to tell", brief
            )
        # A leak shows only within one life, however long the run.
        span = f"each over {min(longest.values()):.0f} s or more of one life"
        return Result.passed(f"{len(names)} of {len(names)} are steady, {span}")

    def _leaks(self, life: _Life) -> Iterator[tuple[str, str]]:
        """Each resource that grows, with its lowest values by quarter and at the end."""
        for place, resource in enumerate(_RESOURCES):
            slack, base = getattr(self, resource), getattr(self, f"base_{resource}", 0)
            floors = {stretch: max(each[place], base) for stretch, each in life.floors.items()}
            by_quarter = groupby(floors, key=lambda stretch: 4 * stretch // _STRETCHES)
            quarters = [min(floors[stretch] for stretch in its) for _, its in by_quarter]
            fine = list(floors.values())
            # Where the lowest values are brief dips, they can get shallower by chance.
            risen = median_low(each[place] for each in life.opening) + slack / 2
            grows = quarters[-1] > risen and _grows(quarters, slack)
            if grows or (life.samples >= _LONG_LIFE and fine[-1] > risen and _creeps(fine, slack)):
                values = [*quarters, fine[-1]]
                shown = (f"{n / 1e6:.0f} MB" if resource == "memory" else str(n) for n in values)
                yield resource, ", ".join(shown)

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
