import threading
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from camrig.bench.audit import archive, findings
from camrig.bench.audit import files as recorded
from camrig.bench.audit.account import Account, account
from camrig.bench.audit.holdings import Holdings
from camrig.bench.audit.summary import Summary, summarise
from camrig.bench.audit.truth import Truth
from camrig.bench.checks.base import Check, Miss, Result
from camrig.emulator.events import ProcessExited, ProcessStarted, RigBroke
from camrig.emulator.model import Duration, FilePath, OneOrMore, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.emulator.terminal import counted

Globs = Annotated[
    list[Annotated[str, AfterValidator(recorded.pattern)]], Field(min_length=1), OneOrMore
]
_MARGIN = 1.0  # seconds past `max-gap`, so that a recorder that has not returned is plainly late


def _unfinished(run: RunRecord) -> bool:
    """Whether a recorder may still have its files open, or went down with the rig."""
    alive = len(run.events(ProcessStarted)) > len(run.events(ProcessExited))
    return bool(run.events(RigBroke) or (alive and not run.phase("end")))


class Recordings(Check):
    """The recorded files hold what each camera captured, with no gap over `max-gap` beyond a
    fault's own duration.

    Frames are known by their stamps, so the recorder must store them without re-encoding.
    """

    check: Literal["recordings"] = "recordings"
    target: Target = ["*"]
    host: str | None = None
    dir: FilePath | None = None
    files: Globs | None = None
    stream: Literal["main", "sub"] = "main"
    max_gap: Duration = 5
    max_lost: Duration | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.host and self.dir:
            raise ValueError("give `host` or `dir`, not both; `files` can name a host's folder")
        return self

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.cameras(self.target)
        if self.host:
            with below("host"):
                targets.host(self.host)

    def recovering(self, run: RunRecord) -> bool:
        # Only the files can show a recovery, and they are not read until the recorder has stopped.
        truth = self._truth(run)
        return any(
            run.latest < outage.end + timeline.gop / timeline.fps + self.max_gap + _MARGIN
            for timeline in truth.filmed(self.target, self.stream)
            for outage in truth.outages.get(timeline.camera, [])
        )

    def find(self, run: RunRecord) -> dict[Path, str]:
        """The files as they are now, each with the name to summarise it under."""
        roots = [self.dir] if self.dir else recorded.of_hosts(run.directory, self.host)
        return recorded.find(roots, self.files)

    def summaries(self, run: RunRecord) -> Iterable[Summary]:
        present = [summarise(path, name) for path, name in self.find(run).items()]
        return archive.with_expired(present, self._archive(run))

    def follow(self, run: RunRecord, stop: threading.Event) -> None:
        archive.keep(lambda: self.find(run), self._archive(run), stop)

    def _archive(self, run: RunRecord) -> Path:
        """Named for the files that it covers. Only a soak has one."""
        key = zlib.crc32(repr((self.host, str(self.dir), self.files)).encode())
        return run.directory / "audited" / f"{key:08x}.jsonl"

    def audit(self, run: RunRecord, summaries: Iterable[Summary]) -> tuple[list[Account], Holdings]:
        """There is an account for each target that has the stream."""
        truth = self._truth(run)
        holdings = Holdings(truth, summaries)
        accounts = [
            account(truth, timeline, holdings.streams[timeline.camera, self.stream])
            for timeline in truth.filmed(self.target, self.stream)
        ]
        return accounts, holdings

    def judge(self, run: RunRecord) -> Result:
        return self.judge_summaries(run, self.summaries(run))

    def judge_summaries(self, run: RunRecord, summaries: Iterable[Summary]) -> Result:
        """The files themselves may be gone by now."""
        accounts, holdings = self.audit(run, summaries)
        cameras = run.targets.cameras(self.target)
        filmed = {each.camera for each in accounts}
        wrong: list[str] = []
        misses: list[Miss] = []
        doubts = [f"{name} has no {self.stream} stream" for name in cameras if name not in filmed]
        good = reencoded = 0
        for each in accounts:
            name, before = each.camera, len(wrong) + len(misses) + len(doubts)
            wrong += findings.of_frames(name, holdings.streams[name, self.stream])
            wrong += map(findings.of_broken, holdings.broken[name])
            late = self._misses(run, each)
            unstamped = holdings.unstamped[name] or (not each.recorded and holdings.unstamped[None])
            if unstamped and (late or not each.recorded):
                reencoded += 1
                doubts.append(f"{name} may be in {unstamped[0].name}, which has no stamps")
            elif not each.recorded and not each.due:
                doubts.append(f"{name} was off or cut off for the whole run")
            elif not each.recorded:
                wrong.append(findings.of_absence(name, self.stream, holdings))
            elif late:
                misses += late
            elif any(resumption.seconds is None for resumption in each.resumptions):
                doubts.append(f"the run ended while {name} still had time to resume")
            good += before == len(wrong) + len(misses) + len(doubts)
        wrong += map(findings.of_broken, holdings.broken[None])

        detail = f"{good} of {len(cameras)} in {counted(holdings.files, 'file')}; "
        detail += findings.totals(accounts) if not reencoded else findings.REENCODED
        notes = list(findings.notes(accounts, holdings))
        if not holdings.files:
            place = self.dir or run.directory / "hosts" / (self.host or "*")
            wrong.insert(0, f"found no {', '.join(self.files or ['video'])} in {place}")
        problems = [*wrong, *(miss.what for miss in misses)]
        evidence = dict.fromkeys([*problems, *doubts, *notes])
        if problems and _unfinished(run):
            return Result.inconclusive(f"{detail}, but the run has not ended in order", evidence)
        if wrong:
            return Result.failed(detail, evidence)
        if misses:
            return Result.late(run, detail, misses)
        return Result.of("inconclusive" if doubts else "pass", detail, evidence)

    def _truth(self, run: RunRecord) -> Truth:
        return Truth(run, [self.host] if self.host else None)

    def _misses(self, run: RunRecord, each: Account) -> list[Miss]:
        misses = [
            Miss(findings.of_gap(each.camera, gap), run.zero + gap.start, run.zero + gap.end)
            for gap in each.gaps
            if gap.excess > self.max_gap
        ]
        if self.max_lost is not None and each.lost > self.max_lost:
            misses.append(Miss(f"{each.camera} lacks {each.lost:.1f} s in all", run.zero, run.end))
        return misses
