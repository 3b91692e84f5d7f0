from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate
from math import inf
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from camrig.bench import lag
from camrig.bench.checks.base import Check, Miss, Result
from camrig.bench.outages import outages
from camrig.bench.watching import Watching
from camrig.emulator.model import Duration, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets

# Reading is sampled this often, and the client gets the benefit of the doubt.
_RESOLUTION = 0.5


class _Duty(NamedTuple):
    camera: str
    start: float
    occasion: str
    met: float | None


class CamerasWatched(Check):
    """A client takes each camera's frames `within` that time of the start, of the end of every
    fault that cut it off, and of the end of the run.

    A client takes frames by reading them: bytes that wait in its socket do not count.
    """

    early: ClassVar[bool] = True

    check: Literal["cameras-watched"] = "cameras-watched"
    target: Target = ["*"]
    """The cameras."""
    within: Annotated[Duration, Field(ge=1)] = 15
    """At least 1 s."""
    by: Target | None = None
    """The hosts whose clients count. Without it, any."""

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.cameras(self.target)
        with below("by"):
            targets.hosts(self.by or [])

    def recovering(self, run: RunRecord) -> bool:
        since = run.latest - self.within - _RESOLUTION
        return any(duty.met is None and duty.start > since for duty in self._duties(run))

    def judge(self, run: RunRecord) -> Result:
        total = len(run.targets.cameras(self.target))
        misses: dict[str, Miss] = {}
        open_, slowest, excuse = set(), 0.0, cache(partial(lag.excuse, run))
        for camera, start, occasion, met in self._duties(run):
            deadline = start + self.within
            if met is not None and met <= deadline:
                slowest = max(slowest, met - start)
            elif met is None and run.end < deadline + _RESOLUTION:
                open_.add(camera)
            elif camera not in misses or excuse(*misses[camera][1:]):  # lag must not hide the next
                outcome = "it never was" if met is None else f"it took {met - start:.1f} s"
                what = f"{camera} was not watched within {self.within:g} s of {occasion}: {outcome}"
                misses[camera] = Miss(what, start, deadline)
        if misses:
            return Result.late(run, f"{total - len(misses)} of {total}", list(misses.values()))
        if open_:
            detail = f"the run ended while {len(open_)} of {total} still had time"
            return Result.inconclusive(detail, sorted(open_))
        return Result.passed(f"{total} of {total}; slowest {slowest:.1f} s")

    def _duties(self, run: RunRecord) -> Iterator[_Duty]:
        watching = Watching(run, run.targets.hosts(self.by) if self.by else None)
        cut = outages(run, watching.clients)
        ending = cache(lambda outage: f"the end of `{outage.label}` at {run.clock(outage.end)}")
        for camera in run.targets.cameras(self.target):
            its = cut.get(camera, [])
            by_start = sorted(its)
            began = [outage.start for outage in by_start]
            # For each count of outages that have begun, when the last of them is over.
            over = [-inf, *accumulate((outage.end for outage in by_start), max)]
            starts = [(run.zero, "the start")]
            starts += [(o.end, ending(o)) for o in its]
            starts.append((run.healed, "the end of the run"))
            never = inf  # to find that out takes a search to the end of the record
            for start, occasion in starts:
                seen = watching.first(camera, start) if start < never else None
                never = never if seen else min(never, start)
                met = seen and max(seen - _RESOLUTION, start)
                until = min(met or inf, start + self.within)
                # A fault that got in the way takes the duty over, from its own end.
                if over[bisect_left(began, until)] <= start:
                    yield _Duty(camera, start, occasion, met)
