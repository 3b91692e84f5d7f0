from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from camrig.bench.audit.spans import Span, common, size, union, within, without
from camrig.bench.audit.truth import Truth, span_of
from camrig.bench.checks.base import Check, Miss, Result
from camrig.bench.outages import periods
from camrig.bench.ramps import RAMP
from camrig.emulator.effects import ShutDown
from camrig.emulator.events import Taking, Timeline, Turns
from camrig.emulator.model import Duration, Share, Target, below
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.emulator.terminal import counted
from camrig.firmware_stubs.stamps import STREAMS

_SHORTEST_STEP = 1.0  # seconds; two groups' steps, or the final healing, come closer than this
_BUFFERED = 3.0  # a camera's buffer is full, and it drops frames, this soon after a cut
_GRAIN = 2.0  # seconds, to which pauses in reading are measured


class _Step(NamedTuple):
    start: float
    end: float
    cameras: list[str]  # that are on
    settled: dict[str, float]  # for each that a ramp brings, when a client should have it


class _Stream(NamedTuple):
    timeline: Timeline
    sent: list[Span]
    dropped: list[Span]
    excused: list[Span]
    recovering: list[Span]  # the time allowed after each fault
    unread: list[Span]  # pauses in reading the camera that are longer than `within`


def _pauses(run: RunRecord) -> dict[int, list[tuple[float, float]]]:
    """By camera number, the periods up to the healing in which no client took a frame."""
    masks = [0] * int((run.healed - run.zero) / _GRAIN)
    for event in run.events(Taking):
        if 0 <= (place := int((event.at - run.zero) // _GRAIN)) < len(masks):
            masks[place] |= int(event.cameras, 16)
    everyone = (1 << sum(node.kind == "camera" for node in run.rig.nodes)) - 1
    pauses = defaultdict(list)
    since: dict[int, float] = {}
    for place, (before, now) in enumerate(pairwise([everyone, *masks, everyone])):
        changed, at = before ^ now, run.zero + place * _GRAIN
        while changed:
            camera = changed.bit_length() - 1
            changed ^= 1 << camera
            if now >> camera & 1:
                pauses[camera].append((since[camera], at))
            else:
                since[camera] = at
    return pauses


class Delivered(Check):
    """No camera dropped more than `max-dropped` of its frames for slow clients. With a `ramp`, it
    reports the most cameras that the recorder took cleanly.

    It goes by what the cameras saw, so the recorder may be a sealed box.
    """

    check: Literal["delivered"] = "delivered"
    target: Target = ["*"]
    """The cameras."""
    max_dropped: Share = 0.01
    """Of each camera's frames, in each step of a ramp."""
    within: Duration = 15
    """The longest pause in reading, faults aside. After a step, at most half the step."""
    at_least: Annotated[int, Field(ge=1)] | None = None
    """Cameras that must be taken cleanly. Without it, all."""

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            cameras = targets.cameras(self.target)
        with below("at-least"):
            if (self.at_least or 0) > len(cameras):
                raise ValueError(f"there are only {len(cameras)} cameras: raise their `count`")

    def judge(self, run: RunRecord) -> Result:
        result = self._by_what_cameras_saw(run)
        turns = (turn for event in run.events(Turns) for turn in event.turns)
        over_udp = {turn.camera for turn in turns if turn.udp and turn.fate == "sent"}
        blind = [name for name in run.targets.cameras(self.target) if name in over_udp]
        if blind and result.verdict == "pass":
            why = "a camera cannot see loss over UDP: have the recorder use TCP"
            return Result.inconclusive(f"{result.detail}, but {why}", blind)
        return result

    def _by_what_cameras_saw(self, run: RunRecord) -> Result:
        truth, cameras = Truth(run), run.targets.cameras(self.target)
        streams: dict[str, list[_Stream]] = {camera: [] for camera in cameras}
        pauses = _pauses(run)
        for name in STREAMS:
            for timeline in truth.filmed(self.target, name):
                stream = self._stream(truth, timeline, pauses[timeline.number])
                if stream and (stream.sent or stream.dropped):
                    streams[timeline.camera].append(stream)
        if not any(streams.values()):
            return Result.inconclusive("no client asked any camera for video")
        steps = list(self._steps(run, cameras))
        ramped = any(step.settled for step in steps)
        most, worst, unjudged = 0, 0.0, []
        for step in steps:
            shares = {name: self._lost(step, name, streams[name], ramped) for name in step.cameras}
            judged = {name: share for name, share in shares.items() if share is not None}
            if over := {name: share for name, share in judged.items() if share > self.max_dropped}:
                return self._overrun(run, step, over, most, ramped)
            unjudged = [name for name in cameras if name not in judged]
            most, worst = max(most, len(judged)), max([worst, *judged.values()])
        detail = f"{most} of {counted(len(cameras), 'camera')} taken cleanly"
        detail += f"; the worst dropped {worst:.1%}"
        if most < (self.at_least or len(cameras)):
            why = f"was off, cut off, or not asked for video for over {self.within:g} s"
            return Result.inconclusive(detail, (f"{name} {why}" for name in unjudged))
        return Result.passed(detail)

    def _overrun(
        self, run: RunRecord, step: _Step, over: dict[str, float], most: int, ramped: bool
    ) -> Result:
        """The result, given the first step that was not clean."""
        detail = f"{len(over)} of {len(step.cameras)} lost over {100 * self.max_dropped:g}%"
        if ramped:
            detail = f"took {counted(most, 'camera')} cleanly; at the next step {detail}"
        else:
            most = len(step.cameras) - len(over)
        period = f"from {run.clock(step.start)} to {run.clock(step.end)}"
        misses = [
            Miss(f"{name} could not deliver {over[name]:.1%} of its frames {period}", *step[:2])
            for name in sorted(over, key=lambda name: -over[name])
        ]
        result = Result.late(run, detail, misses)
        if self.at_least and most >= self.at_least:
            return Result("pass", result.detail, result.evidence)
        return result

    def _steps(self, run: RunRecord, cameras: list[str]) -> Iterator[_Step]:
        """Without a ramp, the whole run is one."""
        comes_on = {
            effect.camera: end
            for fault, end in periods(run)
            for effect in fault.effects
            if fault.fault == RAMP and isinstance(effect, ShutDown)
        }
        comes_on = {name: comes_on.get(name, run.zero) for name in cameras}
        times = sorted({run.zero, *comes_on.values()})
        ramped = len(times) > 1
        for start, end in pairwise([*(at for at in times if at < run.healed), run.healed]):
            if end - start >= _SHORTEST_STEP or not ramped:
                on = [name for name in cameras if comes_on[name] <= start]
                grace = min(self.within, (end - start) / 2)
                yield _Step(start, end, on, {n: comes_on[n] + grace for n in on if ramped})

    def _stream(
        self, truth: Truth, timeline: Timeline, pauses: list[tuple[float, float]]
    ) -> _Stream | None:
        if not (spells := truth.spells(timeline)):
            return None
        cuts, excused = truth.cuts(timeline), truth.excused(timeline)
        sent = union(span for _, fate, span in spells if fate == "sent")
        buffered, allowed = (round(s * timeline.fps) for s in (_BUFFERED, self.within))
        dropped = []
        for _, fate, span in spells:
            if fate == "dropped":
                # TCP backs off during a cut, and a client may leave its old connection behind.
                after = [(span[0], b + allowed) for a, b in cuts if a <= span[0] <= b + buffered]
                dropped += without([span], union([*after, *sent]) if after else [])
        # Over UDP, or into a large buffer, a camera goes on sending to a client that has hung.
        unread = without((span_of(timeline, *pause) for pause in pauses), excused)
        unread = [(start, stop) for start, stop in unread if stop - start > allowed + 1]
        dropped += common(unread, sent)
        faults = [o for o in truth.outages.get(timeline.camera, []) if not o.label.startswith(RAMP)]
        recovering = union(span_of(timeline, o.end, o.end + self.within) for o in faults)
        return _Stream(timeline, sent, union(dropped), excused, recovering, unread)

    def _lost(self, step: _Step, camera: str, streams: list[_Stream], ramped: bool) -> float | None:
        """The share of its frames, or None if there is nothing to judge.

        In a ramp, frames that nobody asked for count too: a full recorder may just not connect.
        """
        if not streams:
            return 1.0 if ramped else None
        dropped, untaken = [], []
        for stream in streams:
            window = span_of(stream.timeline, step.start, step.end)
            if not (due := size(without([window], stream.excused))):
                continue
            dropped.append(size(without(within(stream.dropped, window), stream.excused)) / due)
            if ramped:
                window = span_of(stream.timeline, max(step.start, step.settled[camera]), step.end)
                covered = union([*stream.sent, *stream.excused, *stream.recovering])
                untaken.append(size(without([window], covered)) / due)
        if not dropped:
            return None
        lost = max([*dropped, min(untaken, default=0)])
        abandoned = not ramped and streams[0].unread and lost <= self.max_dropped
        return None if abandoned else lost
