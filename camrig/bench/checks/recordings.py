import threading
import zlib
from collections.abc import Iterable, Iterator
from itertools import starmap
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
from camrig.bench.outages import periods
from camrig.emulator.events import ProcessExited, ProcessStarted, RigBroke
from camrig.emulator.model import Duration, FilePath, OneOrMore, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.emulator.terminal import counted

Globs = Annotated[
    list[Annotated[str, AfterValidator(recorded.pattern)]], Field(min_length=1), OneOrMore
]
_TOLERATED = 0.01  # the share of footage that short gaps may add up to, unless `max-lost` is given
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
    """The cameras."""
    host: str | None = None
    """Whose directory has the files. Without it, every host's."""
    dir: FilePath | None = None
    """A directory instead, relative to the scenario."""
    files: Globs | None = None
    """Globs below that directory; `**/*.mp4` goes down. Without it, video and JPEG files at any
    depth."""
    stream: Literal["main", "sub"] = "main"
    """Which stream the recorder stores."""
    max_gap: Duration = 5
    """The longest gap, beyond a fault's own duration."""
    max_lost: Duration | None = None
    """A limit on all of one camera's gaps together. Without it, those that no fault explains may
    add up to `max-gap`, or to 1% of the run if that is more."""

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
        since = {
            each.camera: run.latest - each.gop / each.fps - self.max_gap - _MARGIN
            for each in truth.filmed(self.target, self.stream)
        }
        earliest = min(since.values(), default=run.latest)
        # The outages take a pass over the whole record, which the calm that ends a soak can spare.
        return any(end > earliest for _, end in periods(run)) and any(
            outage.end > at
            for camera, at in since.items()
            for outage in truth.outages.get(camera, [])
        )

    def find(self, run: RunRecord) -> Iterator[tuple[str, str]]:
        """The files as they are now, each with the name to summarise it under."""
        roots = [self.dir] if self.dir else recorded.of_hosts(run.directory, self.host)
        return recorded.find(roots, self.files)

    def summaries(self, run: RunRecord) -> Iterator[Summary]:
        yield from starmap(summarise, self.find(run))
        yield from archive.read(self._archive(run))

    def follow(self, run: RunRecord, stop: threading.Event) -> None:
        filing = recorded.Filing(run.rig.nodes)
        archive.keep(lambda: self.find(run), filing, self._archive(run), stop)

    def _archive(self, run: RunRecord) -> Path:
        """Named for the files that it covers. Only a run that is audited live has one."""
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
        accounts, holdings = self.audit(run, self.summaries(run))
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
            # Beside stamped footage, files without stamps are previews, and excuse no gap.
            if not each.recorded and (file := holdings.reencoded(name, each.due / each.fps)):
                reencoded += 1
                doubts.append(f"{name} may be in {file}, which has no stamps")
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
        detail += (
            findings.REENCODED if reencoded and not (wrong or misses) else findings.totals(accounts)
        )
        notes = list(findings.notes(accounts, holdings))
        if not (holdings.files or holdings.archived):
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
        if self.max_lost is not None:
            if each.lost > self.max_lost:
                misses.append(
                    Miss(f"{each.camera} lacks {each.lost:.1f} s in all", run.zero, run.end)
                )
        elif not misses and len(gaps := [g for g in each.gaps if g.kind == "unexplained"]) > 1:
            frames = sum(gap.frames + gap.spoilt for gap in gaps)
            if frames > max(self.max_gap * each.fps, _TOLERATED * each.due):
                what = f"{each.camera} lacks {frames / each.fps:.1f} s in {len(gaps)} short gaps"
                what += " that no fault explains; `max-lost` can allow that"
                misses.append(Miss(what, run.zero + gaps[0].start, run.zero + gaps[-1].end))
        return misses
