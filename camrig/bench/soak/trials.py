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
from camrig.bench.scenario import Scenario
from camrig.bench.soak import shrink
from camrig.bench.soak.aim import as_it_struck, changed
from camrig.bench.soak.shrink import Schedule, Shrinker
from camrig.emulator.layout import lay_out
from camrig.emulator.targets import Targets
from camrig.errors import RigError

_TAIL = 2.0  # seconds of run after the last fault; recovery is awaited beyond that
_TIGHT_GAP = 2.0
_MISS = 0.1  # the chance that we accept of passing over a schedule that fails as often as the first
_MOST_TRIES = 5
_MOST_UNDECIDED = 2
_FAILS, _PASSES = "fails", "does not fail"


class OutOfTime(Exception):
    pass


class Shrunk(NamedTuple):
    scenario: Scenario
    failures: int
    runs: int


def _failing(outcome: Outcome) -> set[str]:
    return {check.name for check in outcome.checks if check.verdict == "fail"}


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
        self._scratch = scratch
        self._ramped = max((step.at for step in ramps.steps(scenario)), default=0)
        self._plan = lay_out(scenario)
        small = len(self._plan.cameras) <= 50 and len(self._plan.processes) <= 20
        self._jobs = jobs or (4 if small else 1)
        self._say = say
        self._tries = 1
        self._gap = _TIGHT_GAP
        self._deadline = math.inf
        self._slowest = 0.0
        self._passed: set[str] = set()
        self.interrupted = threading.Event()

    def shrink(self, budget: float, repeats: int) -> Shrunk | None:
        """None if the failure does not come back. No trial starts that the budget cannot hold."""
        self._deadline = time.monotonic() + budget
        targets = Targets.of(self._plan)
        whole = self._as_it_ran(targets)
        for gap in (_TIGHT_GAP, math.inf):  # a failure may need the idle time too
            self._gap = gap
            failures = sum(self._run([whole] * repeats))
            if failures or self.interrupted.is_set() or time.monotonic() > self._deadline:
                break
        if not failures:
            return None
        if failures < repeats:
            self._tries = min(math.ceil(math.log(_MISS, 1 - failures / repeats)), _MOST_TRIES)
        self._deadline -= self._slowest * math.ceil(repeats / self._jobs)  # for the last count
        shrinker = Shrinker(whole, targets, self._first_failing)
        try:
            shrinker.shrink()
        except OutOfTime:
            self._say("stopped early: the result may not be the smallest")
        if self.interrupted.is_set():
            return Shrunk(self._with(shrinker.best), 0, 0)
        if shrinker.best is not whole:
            failures = sum(self._run([shrinker.best] * repeats))
        return Shrunk(self._with(shrinker.best), failures, repeats)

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

    def _first_failing(self, schedules: Iterable[Schedule]) -> Schedule | None:
        fresh = (each for each in schedules if repr(each) not in self._passed)
        attempts = (each for each in fresh for _ in range(self._tries))
        while batch := list(islice(attempts, self._jobs)):
            if self.interrupted.is_set() or time.monotonic() + self._slowest > self._deadline:
                raise OutOfTime
            for schedule, failed in zip(batch, self._run(batch), strict=True):
                if failed:
                    return schedule
            self._passed.update(map(repr, batch))
        return None

    def _run(self, schedules: list[Schedule]) -> list[bool]:
        self._slowest = 0.0
        with ThreadPoolExecutor(self._jobs) as pool:
            return list(pool.map(self._fails, schedules))

    def _fails(self, schedule: Schedule) -> bool:
        """Whether a check that failed in the original run fails here too.

        A trial that decides nothing is made again. To take it for a pass would keep needless
        faults in the result, and understate how often that fails.
        """
        scenario = self._with(schedule)
        for _ in range(_MOST_UNDECIDED):
            if self.interrupted.is_set():
                break
            began, result = time.monotonic(), self._try(scenario)
            self._slowest = max(self._slowest, time.monotonic() - began)
            self._say(f"{len(schedule):4} faults in {scenario.duration:5.1f} s: {result}")
            if result in (_FAILS, _PASSES) or time.monotonic() + self._slowest > self._deadline:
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
