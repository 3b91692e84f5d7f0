"""Marks each row of an exam from the run's directory."""

import signal
from collections import Counter
from typing import Literal

from msgspec import Struct

from camrig.bench import lag
from camrig.bench.audit.account import Account, account
from camrig.bench.audit.holdings import Holding
from camrig.bench.audit.spans import union, without
from camrig.bench.audit.truth import Truth, span_of
from camrig.bench.checks.base import Check, Result, Verdict, cut_short
from camrig.bench.checks.recordings import Globs, Recordings
from camrig.bench.checks.running import how_it_ended
from camrig.bench.exam.rows import CONTROL, HOST
from camrig.bench.outages import periods
from camrig.bench.watching import Watching
from camrig.emulator.effects import CameraEffect
from camrig.emulator.events import Exercised, FaultProved, IntruderShown, ProcessExited
from camrig.emulator.model import Duration
from camrig.emulator.record import RunRecord, tail
from camrig.emulator.terminal import counted
from camrig.firmware_stubs.models import CameraModel

Survived = Literal["yes", "no", "not exercised", "inconclusive"]
_LONGEST_TAIL = 30.0  # seconds; a recorder may lose its last segment when it is stopped
_SAMPLE = 0.5  # seconds, in which the record notes once who is reading
_AFTERMATH = 10.0  # buffered frames may come before the gap that a fault causes


class Mark(Struct):
    row: str
    kind: str
    survived: Survived
    recovery: float | None = None  # seconds from the fault's end; without one, the longest gap
    lost: float | None = None  # seconds of footage, beyond the fault's own length
    note: str = ""

    def cells(self) -> dict[str, str]:
        recovery, lost = ("-" if s is None else f"{s:.1f} s" for s in (self.recovery, self.lost))
        return {
            "row": self.row,
            "kind": self.kind,
            "survived": self.survived,
            "recovery": recovery,
            "lost": lost,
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
    rows: dict[str, tuple[str, str]]  # each camera's row and its kind
    files: Globs | None = None
    patience: Duration

    def judge(self, run: RunRecord) -> Result:
        sheet = self.mark(run)
        failed = (f"{mark.row}: {mark.note}" for mark in sheet.rows if mark.survived == "no")
        return Result.of(sheet.verdict, sheet.detail, failed)

    def mark(self, run: RunRecord) -> Sheet:
        audit = Recordings(host=HOST, files=self.files)
        accounts, holdings = audit.audit(run, audit.summaries(run))
        truth, watching = Truth(run), Watching(run)
        stored = {each.camera: each for each in accounts}
        read = {camera: _as_read(truth, watching, camera) for camera in stored}
        # Files that do not open, or that --files promised, are the recorder's to answer for.
        unseen = not (self.files or any(each.recorded for each in accounts))
        unseen &= not any(holdings.broken.values())
        marks, by_wire = [], 0
        for camera in self.rows:
            blind = not stored[camera].recorded and bool(
                unseen or holdings.unstamped[camera] or holdings.unstamped[None]
            )
            mark = self._mark(truth, read[camera] if blind else stored[camera], read[camera])
            by_wire += blind and mark.survived == "yes"
            remarks = [mark.note] if mark.note else []
            if mark.survived != "not exercised":
                remarks += _remarks(run, stored[camera], len(holdings.broken[camera]))
            mark.note = "; ".join(remarks)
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
        verdict: Verdict = "inconclusive" if counts["inconclusive"] else "pass"
        return Sheet("fail" if counts["no"] else verdict, detail, marks)

    def _mark(self, truth: Truth, its: Account, read: Account) -> Mark:
        run, (row, kind) = truth.run, self.rows[its.camera]
        ended = _fault_end(run, read) if kind == "fault" else None
        if not (ended is not None if kind == "fault" else _showed(run, row, kind, read)):
            return Mark(row, kind, "not exercised")
        if cut_short(run):
            return Mark(row, kind, "inconclusive", note="the exam was cut short")
        gaps = its.gaps
        last = gaps[-1] if gaps and gaps[-1].kind == "tail" else None
        longest = max(gaps, key=lambda gap: gap.excess, default=None)
        stopped = last and (
            not its.recorded
            or last.excess > min(self.patience, _LONGEST_TAIL)
            or (ended is not None and last.start <= ended + _SAMPLE)
        )
        if last and stopped:
            late = last
            note = f"no footage after {last.start:.0f} s" if its.recorded else "no footage"
        elif longest and longest.excess > self.patience:
            late, note = longest, f"a gap of {longest.excess:.0f} s"
        else:
            if ended is None:
                recovery = max((g.excess for g in gaps if g is not last), default=0.0)
            else:
                after = (g for g in gaps if g is not last and g.start < ended + _AFTERMATH)
                recovery = max([0.0, *(gap.end - ended for gap in after)])
            return Mark(row, kind, "yes", round(recovery, 1), round(its.lost, 1))
        if excuse := lag.excuse(run, run.zero + late.start, run.zero + late.end):
            return Mark(row, kind, "inconclusive", note=f"{note}, but {excuse}")
        return Mark(row, kind, "no", None, round(its.lost, 1), note)


def _as_read(truth: Truth, watching: Watching, camera: str) -> Account:
    """The account if every frame that was sent while a client was reading had been stored."""
    timeline = truth.timelines[camera, "main"]
    sent = union(span for _, fate, span in truth.spells(timeline) if fate == "sent")
    reading = union(
        span_of(timeline, since - _SAMPLE, at + _SAMPLE) for since, at in watching.periods(camera)
    )
    return account(truth, timeline, Holding(without(sent, without(sent, reading))))


def _exercised(run: RunRecord, camera: str) -> set[str]:
    return {event.name for event in run.events(Exercised) if camera in event.cameras}


def _showed(run: RunRecord, row: str, kind: str, read: Account) -> bool:
    if kind == "quirk":
        return row in _exercised(run, read.camera)
    model = CameraModel.family.get(row)  # a recorder that knows only RTSP need not try the others
    return not model or bool(model.rtsp_paths or read.recorded)


def _fault_end(run: RunRecord, read: Account) -> float | None:
    """In seconds after time zero; None unless the fault met a client."""
    camera = read.camera
    names = {camera, run.targets.entries[camera].zone}
    proved = {event.id for event in run.events(FaultProved)}
    for fault, end in periods(run):
        if fault.label.rpartition(" ")[2] in names:
            began = fault.at - run.zero
            unread = any(g.start < began - _AFTERMATH / 2 and g.end >= began for g in read.gaps)
            unread |= any(g.start <= _SAMPLE and g.end >= began for g in read.gaps)
            if all(isinstance(effect, CameraEffect) for effect in fault.effects):
                shown = any(camera in event.cameras for event in run.events(IntruderShown))
                acted = shown or bool(_exercised(run, camera))
            else:
                acted = fault.id in proved
            return end - run.zero if acted and not unread else None
    return None


def _remarks(run: RunRecord, its: Account, broken: int) -> list[str]:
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
        (its.repeated, "repeated frame"),
        (its.reordered, "reordered frame"),
        (its.misfiled, "misfiled frame"),
    ):
        remarks += [counted(count, what)] if count else []
    return remarks
