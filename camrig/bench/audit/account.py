"""One camera's account: each frame that it captured is recorded, excused or lost."""

from bisect import bisect_left, bisect_right
from typing import Literal

from msgspec import Struct

from camrig.bench.audit.holdings import Holding
from camrig.bench.audit.spans import Span, size, within, without
from camrig.bench.audit.truth import Truth, serial_at, span_of, time_of
from camrig.emulator.events import Timeline

Kind = Literal["start", "fault", "lossy", "unexplained", "tail"]


class Gap(Struct):
    """Consecutive frames that no file has. Times are seconds after time zero."""

    kind: Kind
    start: float
    end: float
    first: int  # serial
    frames: int  # leaving out those that no recorder could have had
    seconds: float  # the same
    excess: float  # what is held against `max-gap`: each fault restarts the clock
    spoilt: int  # frames after it that are stored, but come before the next key frame


class Resumption(Struct):
    fault: str
    ended: float  # seconds after time zero
    seconds: float | None  # until the next frame that was recorded, if any was


class Account(Struct):
    camera: str
    fps: float
    due: int  # frames captured in the run that a recorder could have had
    recorded: int  # frames captured in the run that the files have
    gaps: list[Gap]
    resumptions: list[Resumption]
    repeated: int
    reordered: int
    misfiled: int
    copies: int  # frames in more than one file, as when clips overlap

    @property
    def lost(self) -> float:
        return sum(gap.seconds for gap in self.gaps)


def account(truth: Truth, timeline: Timeline, holding: Holding) -> Account:
    zero = truth.run.zero
    window = span_of(timeline, zero, truth.end)
    held, excused, cuts = holding.spans, truth.excused(timeline), truth.cuts(timeline)
    joins = {spell.span[0] for spell in truth.spells(timeline)}  # a new client gets a key frame

    def touches(missing: Span, faults: list[Span]) -> bool:
        return any(a <= missing[1] and missing[0] <= b + timeline.gop for a, b in faults)

    def gap(missing: Span, pieces: list[Span]) -> Gap:
        start, stop = missing
        lengths = [b - a for a, b in pieces]
        # What was lost before a fault, as in a buffer, adds to the time taken to return after it.
        lead = lengths.pop(0) if pieces[0][0] == start != window[0] else 0
        kind: Kind = "unexplained"
        if stop == window[1]:
            kind = "tail"
        elif touches(missing, cuts):
            kind = "fault"
        elif start == window[0]:
            kind = "start"
        elif touches(missing, truth.lossy(timeline)):
            kind = "lossy"
        key = stop if kind == "tail" or stop in joins else stop + -stop % timeline.gop
        place = bisect_left(held, (stop,))
        return Gap(
            kind,
            time_of(timeline, start) - zero,
            time_of(timeline, stop) - zero,
            start,
            size(pieces),
            size(pieces) / timeline.fps,
            (lead + max(lengths, default=0)) / timeline.fps,
            size(within(held[place : place + 1], (stop, key))),
        )

    def resumed(after: float) -> float | None:
        serial = serial_at(timeline, after)
        place = bisect_right(held, serial, key=lambda span: span[1])
        return time_of(timeline, max(held[place][0], serial)) - after if place < len(held) else None

    return Account(
        timeline.camera,
        timeline.fps,
        size(without([window], excused)),
        size(within(held, window)),
        [
            gap(missing, pieces)
            for missing in without([window], held)
            if (pieces := without([missing], excused))
        ],
        [
            Resumption(outage.label, outage.end - zero, resumed(outage.end))
            for outage in truth.outages.get(timeline.camera, [])
            if outage.end > zero
        ],
        holding.repeated.total(),
        holding.reordered.total(),
        holding.misfiled.total(),
        holding.copies,
    )
