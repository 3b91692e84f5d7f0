"""Tries schedules on real rigs, several at a time, to shrink a run that failed."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from camrig.bench import lag, ramps, whole_run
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
_MISS = 0.1  # the chance that we accept of passing over a schedule that fails as often as the first
_MOST_TRIES = 5
_MOST_UNDECIDED = 2
_LAST_COUNT = 0.25  # the most of the budget that is kept back for it
_FAILS, _PASSES = "fails", "does not fail"


class OutOfTime(Exception):
    pass


class Shrunk(NamedTuple):
    scenario: Scenario
    checks: list[str]  # the kinds that failed
    failures: int
    runs: int


class _Pace(NamedTuple):
    longest_gap: float
    least_duration: float = 0


_TIGHT = _Pace(2.0)


def _failing(outcome: Outcome) -> set[tuple[int, str]]:
    """With their places, since a scenario may have several checks of one kind."""
    return {(n, check.name) for n, check in enumerate(outcome.checks) if check.verdict == "fail"}


def _key(trial: Scenario) -> str:
    return repr((trial.faults, trial.duration))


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
        plan = lay_out(scenario)
        self._targets = Targets.of(plan)
        self._jobs = jobs or (4 if len(plan.cameras) <= 50 and len(plan.processes) <= 20 else 1)
        self._say = say
        self._tries = 1
        self._deadline = math.inf
        self._overhead = 0.0  # the most that a trial has taken beyond its duration
        self._passed: set[str] = set()
        self._smaller: list[Scenario] = []  # each has failed once, and is smaller than the last
        self.interrupted = threading.Event()

    def shrink(self, budget: float, repeats: int) -> Shrunk | None:
        """None if the failure does not come back. No trial starts that the budget cannot hold."""
        self._deadline = deadline = time.monotonic() + budget
        if not (found := self._reproduce(repeats)):
            return None
        first, pace, results = found
        if not all(results):
            passing = results.count(False) / len(results)
            self._tries = min(math.ceil(math.log(_MISS, passing)), _MOST_TRIES)
        last_count = self._cost(first) * math.ceil(repeats / self._jobs)
        self._deadline -= min(last_count, _LAST_COUNT * budget)
        try:
            self._search(first, pace)
        except OutOfTime:
            self._say("stopped early: the result may not be the smallest")
        self._deadline = deadline
        best = first
        for trial in reversed(self._smaller):
            # One that failed once and never again would make a test that proves nothing.
            counted = self._repeat(trial, repeats)
            if any(counted) or (not counted and trial is self._smaller[-1]):
                best, results = trial, counted
                break
        kinds = {name for _, name in self._failed} & {check.check for check in best.checks}
        return Shrunk(best, sorted(kinds), sum(results), len(results))

    def _reproduce(self, repeats: int) -> tuple[Scenario, _Pace, list[bool]] | None:
        """A trial to start from, and which of its runs failed."""
        for place, (schedule, pace, count) in enumerate(self._openings(repeats)):
            if self.interrupted.is_set():
                break
            if not self._fits(trial := self._with(schedule, pace)):
                why = f"a trial of {self._cost(trial):.0f} s does not fit: raise --budget"
                if not place:
                    raise UsageError(why)
                self._say(why)
                break
            if any(results := self._repeat(trial, count)):
                return trial, pace, results + self._repeat(trial, repeats - count)
        return None

    def _openings(self, repeats: int) -> Iterator[tuple[Schedule, _Pace, int]]:
        """With how often to try each. No budget holds hours of soak, so the faults around the
        failure go first. A failure may need the idle time between them too."""
        whole, few = self._as_it_ran(), min(self._jobs, repeats)
        count = max(few, math.ceil(repeats / 2))
        for near in shrink.around(whole, self._moment):
            yield near, _TIGHT, count
            skipped = max(near[0].at - _TIGHT.longest_gap, 0)
            moved = [f.model_copy(update={"at": round(f.at - skipped, 3)}) for f in near]
            yield moved, _Pace(math.inf, round(self._moment - skipped + _TAIL, 2)), count
            count = few
        yield whole, _TIGHT, repeats
        yield whole, _Pace(math.inf, self._ran), repeats

    def _search(self, first: Scenario, pace: _Pace) -> None:
        """Faults may be needed only because they fill the time, as for a leak. So before and after
        the search, they are dropped with the duration left as it is."""
        if self._first_failing(_Pace(math.inf, first.duration), [[]]) is not None:
            self._first_failing(pace, [[]])
            return
        Shrinker(first.faults, self._targets, partial(self._first_failing, pace)).shrink()
        best = self._smaller[-1] if self._smaller else first
        padded = partial(self._first_failing, _Pace(math.inf, best.duration))
        Shrinker(best.faults, self._targets, padded).drop()

    def _as_it_ran(self) -> Schedule:
        faults, targets = [], self._targets
        for place, fault in enumerate(self._scenario.faults):
            if fault.at < self._ran:
                left = round(self._ran - fault.at, 2)
                lasting = fault.for_ or not fault.request(targets, Random(0)).momentary
                cut = changed(fault, for_=min(fault.for_ or left, left)) if lasting else fault
                faults += as_it_struck(cut, targets, self._scenario.random_for(place))
        return sorted(faults, key=lambda fault: fault.at)

    def _with(self, schedule: Schedule, pace: _Pace) -> Scenario:
        faults = shrink.compact(schedule, pace.longest_gap)
        needed = round(max(shrink.end(faults), self._ramped) + _TAIL, 2)
        return self._scenario.playing(faults, max(needed, pace.least_duration))

    def _cost(self, trial: Scenario) -> float:
        return trial.duration + self._overhead

    def _fits(self, trial: Scenario) -> bool:
        in_time = time.monotonic() + self._cost(trial) <= self._deadline
        return in_time and not self.interrupted.is_set()

    def _repeat(self, trial: Scenario, count: int) -> list[bool]:
        """Fewer, if time runs out."""
        results: list[bool] = []
        while len(results) < count and self._fits(trial):
            batch = self._run([trial] * min(self._jobs, count - len(results)))
            results += [] if self.interrupted.is_set() else batch
        return results

    def _first_failing(self, pace: _Pace, schedules: Iterable[Schedule]) -> Schedule | None:
        trials = (self._with(each, pace) for each in schedules)
        fresh = (each for each in trials if _key(each) not in self._passed)
        attempts = (each for each in fresh for _ in range(self._tries))
        while batch := list(islice(attempts, self._jobs)):
            if not all(map(self._fits, batch)):
                raise OutOfTime
            for trial, failed in zip(batch, self._run(batch), strict=True):
                if failed:
                    self._smaller.append(trial)
                    return trial.faults
            self._passed.update(map(_key, batch))
        return None

    def _run(self, trials: list[Scenario]) -> list[bool]:
        with ThreadPoolExecutor(self._jobs) as pool:
            return list(pool.map(self._fails, trials))

    def _fails(self, trial: Scenario) -> bool:
        """Whether a check that failed in the original run fails here too.

        A trial that decides nothing is made again. To take it for a pass would keep needless
        faults in the result, and understate how often that fails.
        """
        for _ in range(_MOST_UNDECIDED):
            began, result = time.monotonic(), self._try(trial)
            self._overhead = max(self._overhead, time.monotonic() - began - trial.duration)
            self._say(f"{len(trial.faults):4} faults in {trial.duration:5.1f} s: {result}")
            if result in (_FAILS, _PASSES) or not self._fits(trial):
                return result == _FAILS and not self.interrupted.is_set()
        return False

    def _try(self, trial: Scenario) -> str:
        with TemporaryDirectory(dir=self._scratch) as directory:
            try:
                finished = whole_run.run(trial, Path(directory), Observer(), self.interrupted)
            except RigError as error:
                return f"undecided: {error}"
        if _failing(finished.outcome) & self._failed:
            return _FAILS
        for place, check in enumerate(finished.outcome.checks):
            excused = (place, check.name) in self._failed and lag.excused(check.detail)
            if excused or check.name in ("ready", "rig", "faults", "complete"):
                return f"undecided: {check.detail}"
        return _PASSES
