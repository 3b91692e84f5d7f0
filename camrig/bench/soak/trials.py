"""Tries schedules on real rigs, several at a time, to shrink a run that failed."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from camrig.bench import ramps, whole_run
from camrig.bench.outcome import Outcome
from camrig.bench.play import Observer
from camrig.bench.report.excerpts import moment
from camrig.bench.scenario import Scenario
from camrig.bench.soak import shrink
from camrig.bench.soak.aim import as_it_struck, changed
from camrig.bench.soak.shrink import Schedule, Shrinker
from camrig.emulator.layout import lay_out
from camrig.emulator.targets import Targets
from camrig.errors import RigError, UsageError

_TAIL = 2.0  # seconds of run after the last fault; recovery is awaited beyond that
_TIGHT_GAP = 2.0
_MISS = 0.1  # the chance that we accept of passing over a schedule that fails as often as the first
_MOST_TRIES = 5
_MOST_UNDECIDED = 2
_LAST_COUNT = 0.25  # the most of the budget that is kept back for it
_FAILS, _PASSES = "fails", "does not fail"


class OutOfTime(Exception):
    pass


class Shrunk(NamedTuple):
    scenario: Scenario
    failures: int
    runs: int


def _failing(outcome: Outcome) -> set[tuple[int, str]]:
    """With their places, since a scenario may have several checks of one kind."""
    return {(n, check.name) for n, check in enumerate(outcome.checks) if check.verdict == "fail"}


class Trials:
    def __init__(
        self,
        scenario: Scenario,
        outcome: Outcome,
        scratch: Path,
        jobs: int | None,
        say: Callable[[str], None],
    ) -> None:
        self._scenario = scenario
        self._failed = _failing(outcome)
        self._ran = min(outcome.seconds, scenario.duration)
        moments = (moment(check) for check in outcome.checks if check.verdict == "fail")
        self._moment = min((each for each in moments if each is not None), default=self._ran)
        self._scratch = scratch
        self._ramped = max((step.at for step in ramps.steps(scenario)), default=0)
        self._plan = lay_out(scenario)
        small = len(self._plan.cameras) <= 50 and len(self._plan.processes) <= 20
        self._jobs = jobs or (4 if small else 1)
        self._say = say
        self._tries = 1
        self._gap = _TIGHT_GAP
        self._deadline = math.inf
        self._overhead = 0.0  # the most that a trial has taken beyond its duration
        self._passed: set[str] = set()
        self.interrupted = threading.Event()

    def shrink(self, budget: float, repeats: int) -> Shrunk | None:
        """None if the failure does not come back. No trial starts that the budget cannot hold."""
        self._deadline = deadline = time.monotonic() + budget
        targets = Targets.of(self._plan)
        first, results = self._reproduce(self._as_it_ran(targets), repeats)
        if not any(results):
            return None
        if not all(results):
            passing = results.count(False) / len(results)
            self._tries = min(math.ceil(math.log(_MISS, passing)), _MOST_TRIES)
        last_count = self._cost(first) * math.ceil(repeats / self._jobs)
        self._deadline -= min(last_count, _LAST_COUNT * budget)
        shrinker = Shrinker(first, targets, self._first_failing)
        try:
            shrinker.shrink()
        except OutOfTime:
            self._say("stopped early: the result may not be the smallest")
        self._deadline = deadline
        if shrinker.best is not first:
            results = self._repeat(shrinker.best, repeats)
        return Shrunk(self._with(shrinker.best), sum(results), len(results))

    def _reproduce(self, whole: Schedule, repeats: int) -> tuple[Schedule, list[bool]]:
        """A schedule to start from, and which of its runs failed. No budget holds hours of soak,
        so the faults around the failure go first."""
        results: list[bool] = []
        few = min(self._jobs, repeats)
        openings = [(near, _TIGHT_GAP, few) for near in shrink.around(whole, self._moment)]
        # A failure may need the idle time too.
        openings += [(whole, _TIGHT_GAP, repeats), (whole, math.inf, repeats)]
        for schedule, self._gap, count in openings:
            if self.interrupted.is_set():
                break
            if not self._fits(schedule):
                why = f"a trial of {self._cost(schedule):.0f} s does not fit: raise --budget"
                if not results:
                    raise UsageError(why)
                self._say(why)
                break
            if any(results := self._repeat(schedule, count)):
                return schedule, results + self._repeat(schedule, repeats - count)
        return whole, results

    def _as_it_ran(self, targets: Targets) -> Schedule:
        faults = []
        for place, fault in enumerate(self._scenario.faults):
            if fault.at < self._ran:
                left = round(self._ran - fault.at, 2)
                lasting = fault.for_ or not fault.request(targets, Random(0)).momentary
                cut = changed(fault, for_=min(fault.for_ or left, left)) if lasting else fault
                faults += as_it_struck(cut, targets, self._scenario.random_for(place))
        return sorted(faults, key=lambda fault: fault.at)

    def _with(self, schedule: Schedule) -> Scenario:
        faults = shrink.compact(schedule, self._gap)
        duration = round(shrink.end(faults) + _TAIL, 2) if self._gap < math.inf else self._ran
        return self._scenario.playing(faults, max(duration, self._ramped + _TAIL))

    def _cost(self, schedule: Schedule) -> float:
        return self._with(schedule).duration + self._overhead

    def _fits(self, schedule: Schedule) -> bool:
        in_time = time.monotonic() + self._cost(schedule) <= self._deadline
        return in_time and not self.interrupted.is_set()

    def _repeat(self, schedule: Schedule, count: int) -> list[bool]:
        """Fewer, if time runs out."""
        results: list[bool] = []
        while len(results) < count and self._fits(schedule):
            batch = self._run([schedule] * min(self._jobs, count - len(results)))
            results += [] if self.interrupted.is_set() else batch
        return results

    def _first_failing(self, schedules: Iterable[Schedule]) -> Schedule | None:
        fresh = (each for each in schedules if repr(each) not in self._passed)
        attempts = (each for each in fresh for _ in range(self._tries))
        while batch := list(islice(attempts, self._jobs)):
            if not all(map(self._fits, batch)):
                raise OutOfTime
            for schedule, failed in zip(batch, self._run(batch), strict=True):
                if failed:
                    return schedule
            self._passed.update(map(repr, batch))
        return None

    def _run(self, schedules: list[Schedule]) -> list[bool]:
        with ThreadPoolExecutor(self._jobs) as pool:
            return list(pool.map(self._fails, schedules))

    def _fails(self, schedule: Schedule) -> bool:
        """Whether a check that failed in the original run fails here too.

        A trial that decides nothing is made again. To take it for a pass would keep needless
        faults in the result, and understate how often that fails.
        """
        scenario = self._with(schedule)
        for _ in range(_MOST_UNDECIDED):
            began, result = time.monotonic(), self._try(scenario)
            self._overhead = max(self._overhead, time.monotonic() - began - scenario.duration)
            self._say(f"{len(schedule):4} faults in {scenario.duration:5.1f} s: {result}")
            if result in (_FAILS, _PASSES) or not self._fits(schedule):
                return result == _FAILS and not self.interrupted.is_set()
        return False

    def _try(self, scenario: Scenario) -> str:
        with TemporaryDirectory(dir=self._scratch) as directory:
            try:
                finished = whole_run.run(scenario, Path(directory), Observer(), self.interrupted)
            except RigError as error:
                return f"undecided: {error}"
        if _failing(finished.outcome) & self._failed:
            return _FAILS
        for check in finished.outcome.checks:
            if check.name in ("ready", "rig", "faults"):
                return f"undecided: {check.detail}"
        return _PASSES
