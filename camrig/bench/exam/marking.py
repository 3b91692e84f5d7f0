"""Marks each row of an exam from the run's directory."""

import math
import signal
from collections import Counter
from typing import Literal

from msgspec import Struct

from camrig.bench import lag
from camrig.bench.audit.account import Account, Gap
from camrig.bench.audit.summary import summarise
from camrig.bench.audit.truth import Truth
from camrig.bench.checks.base import Check, Miss, Result, Verdict, cut_short
from camrig.bench.checks.recordings import Globs, Recordings
from camrig.bench.checks.running import how_it_ended
from camrig.bench.exam.exercise import AFTERMATH, SAMPLE, as_read, fault_times, showed
from camrig.bench.exam.rows import CONTROL, HOST
from camrig.bench.watching import Watching
from camrig.emulator.events import ProcessExited
from camrig.emulator.model import Duration
from camrig.emulator.record import RunRecord, tail
from camrig.emulator.terminal import counted

Survived = Literal["yes", "no", "not exercised", "inconclusive"]
_LONGEST_TAIL = 30.0  # seconds; a recorder may lose its last segment when it is stopped


class Mark(Struct):
    row: str
    kind: str
    survived: Survived
    start: float | None = None  # seconds until the first footage
    recovery: float | None = None  # seconds from the fault's end; without one, the longest gap
    lost: float | None = None  # seconds of footage after the start, beyond the fault's own length
    note: str = ""

    def cells(self) -> dict[str, str]:
        times = {"start": self.start, "recovery": self.recovery, "lost": self.lost}
        return {
            "row": self.row,
            "kind": self.kind,
            "survived": self.survived,
            **{name: "-" if time is None else f"{time:.1f} s" for name, time in times.items()},
            "note": self.note,
        }


class Sheet(Struct):
    verdict: Verdict
    detail: str
    rows: list[Mark]
    format: int = 1


class Exam(Check):
    """A recorder stores each row's camera again within `patience`, and still does at the end."""

    check: Literal["exam"] = "exam"
    rows: dict[str, tuple[str, str, str]]  # each camera's row, its kind, and what it needs to show
    files: Globs | None = None
    patience: Duration

    def judge(self, run: RunRecord) -> Result:
        sheet = self.mark(run)
        failed = (f"{mark.row}: {mark.note}" for mark in sheet.rows if mark.survived == "no")
        return Result.of(sheet.verdict, sheet.detail, failed)

    def mark(self, run: RunRecord) -> Sheet:
        audit = Recordings(host=HOST, files=self.files)
        accounts, holdings = audit.audit(run, audit.summaries(run))
        # These cameras are small enough to decode, and a misread quirk shows as damaged frames.
        decoded, _ = audit.audit(run, (summarise(*file, decode=True) for file in audit.find(run)))
        truth, watching = Truth(run), Watching(run)
        stored, playable = ({each.camera: each for each in its} for its in (accounts, decoded))
        read = {camera: as_read(truth, watching, camera) for camera in stored}
        started = _start(next(read[c] for c, (row, *_) in self.rows.items() if row == CONTROL))
        # Files that do not open, or that --files promised, are the recorder's to answer for.
        unseen = not (self.files or any(each.recorded for each in accounts))
        unseen &= not any(holdings.broken.values())
        unseen &= not any(holdings.reencoded(c, its.due / its.fps) for c, its in stored.items())
        marks, by_wire = [], 0
        for camera in self.rows:
            its = stored[camera]
            seconds = read[camera].recorded / its.fps
            blind = not its.recorded and bool(unseen or holdings.reencoded(camera, seconds))
            mark = self._mark(truth, (read if blind else playable)[camera], read[camera], started)
            by_wire += blind and mark.survived == "yes"
            if mark.survived != "not exercised":
                remarks = _remarks(run, its, playable[camera], len(holdings.broken[camera]))
                mark.note = "; ".join(filter(None, [mark.note, *remarks]))
            marks.append(mark)
        counts = Counter(mark.survived for mark in marks)
        detail = f"survived {counts['yes']} of {len(marks) - counts['not exercised']}"
        detail += f"; {counts['not exercised']} not exercised"
        if by_wire:
            detail += f"; {by_wire} judged by what it read, for want of files with stamps"
        if any(mark.row == CONTROL and mark.survived == "no" for mark in marks):
            said = [
                tail(log, 1)
                for log in sorted(run.directory.glob("logs/*/*.log"))
                if log.stem in ("recorder", f"rtsp-{CONTROL}-1")
            ]
            detail += "; it fails even with a sound camera"
            detail += "".join(f", and its log ends: {line!r}" for lines in said for line in lines)
        # Reading is not recording: with no file at all, nothing shows that it stores anything.
        verdict: Verdict = "inconclusive" if counts["inconclusive"] or unseen else "pass"
        return Sheet("fail" if counts["no"] else verdict, detail, marks)

    def _mark(self, truth: Truth, its: Account, read: Account, started: float) -> Mark:
        """`started`, when it began to read the sound camera, stands in if it never read this."""
        run, (row, kind, needs) = truth.run, self.rows[its.camera]
        began, ended = fault_times(run, read) or (None, None)
        started = _start(read) if read.recorded else started
        if began is not None and ended is None and began - SAMPLE <= started < math.inf:
            note = f"it took {started:.0f} s to start, and so missed the fault: raise --lead"
            return Mark(row, kind, "inconclusive", note=note)
        if not (ended is not None if kind == "fault" else showed(run, row, kind, read)):
            return Mark(row, kind, "not exercised", note=needs and f"needs {needs}")
        if cut_short(run):
            return Mark(row, kind, "inconclusive", note="the exam was cut short")
        mark = Mark(row, kind, "yes")
        if its.recorded:
            mark.start = round(_start(its), 1)
        later = [gap for gap in its.gaps if gap.kind == "tail" or not _is_first(gap, its)]
        mark.lost = round(sum(gap.seconds for gap in later), 1)
        if miss := self._miss(its, ended):
            excuse = lag.excuse(run, run.zero + miss.start, run.zero + miss.end)
            mark.survived = "inconclusive" if excuse else "no"
            mark.note = f"{miss.what}, but {excuse}" if excuse else miss.what
            return mark
        gaps = [gap for gap in later if gap.kind != "tail"]
        if kind != "fault" or ended is None:
            waits = [gap.excess for gap in gaps]
        else:
            waits = [
                g.end - ended for g in its.gaps if g.kind != "tail" and g.start < ended + AFTERMATH
            ]
        mark.recovery = round(max([0.0, *waits]), 1)
        return mark

    def _miss(self, its: Account, ended: float | None) -> Miss | None:
        """Why it did not survive. Times are seconds after time zero."""
        if not its.gaps:
            return None
        last, longest = its.gaps[-1], max(its.gaps, key=lambda gap: gap.excess)
        if not its.recorded:
            return Miss("no footage", last.start, last.end)
        if last.kind == "tail" and (
            last.excess > min(self.patience, _LONGEST_TAIL)
            or (ended is not None and last.start <= ended + SAMPLE)
        ):
            return Miss(f"no footage after {last.start:.0f} s", last.start, last.end)
        if longest.excess > self.patience:
            return Miss(f"a gap of {longest.excess:.0f} s", longest.start, longest.end)
        holes = [gap for gap in its.gaps if gap.kind == "unexplained"]
        if (missing := sum(gap.frames for gap in holes)) > its.recorded:
            share = missing / (missing + its.recorded)
            return Miss(f"{share:.0%} of the frames are missing", holes[0].start, holes[-1].end)
        return None


def _is_first(gap: Gap, its: Account) -> bool:
    return gap.start < 1 / its.fps


def _start(its: Account) -> float:
    """When its footage begins."""
    if not its.recorded:
        return math.inf
    return its.gaps[0].end if its.gaps and _is_first(its.gaps[0], its) else 0.0


def _remarks(run: RunRecord, its: Account, playable: Account, broken: int) -> list[str]:
    ends = [
        event
        for event in run.events(ProcessExited)
        if run.rig.processes.get(event.process) in (its.camera, None)
    ]
    exits = [event for event in ends if event.cause == "itself"]
    remarks = [f"exited {len(exits)} times"] if exits[1:] else []
    remarks += [f"{how_it_ended(e.status)} at {run.clock(e.at)}" for e in exits if not exits[1:]]
    if any(event.cause == "stop" and event.status == -signal.SIGKILL for event in ends):
        remarks.append("hung, and ignored SIGTERM")
    for count, what in (
        (broken, "broken file"),
        (its.recorded - playable.recorded, "undecodable frame"),
        (its.repeated, "repeated frame"),
        (its.reordered, "reordered frame"),
        (its.misfiled, "misfiled frame"),
    ):
        remarks += [counted(count, what)] if count else []
    return remarks
