"""Whether the emulator fell so far behind that a program cannot be blamed for being late."""

from collections import Counter

from camrig.emulator.events import RigBroke
from camrig.emulator.record import RunRecord

_NOTICEABLE = 0.1  # seconds; ordinary scheduling stays far below it
_TOLERATED = 0.1  # the share of a period that may be lost to such delays
# A lost packet makes TCP back off; a lost frame delays nothing else.
_TOLERATED_DROPS = {"farm": _TOLERATED, "wire": 0.001, "kernel": 0.001}
_WHAT = {"farm": "frames", "wire": "packets", "kernel": "packets"}
_STARVED = 0.5  # the share of a period; brief rushes are common, and a sound program rides them out
OVERLOADED, _BEHIND = "the machine was overloaded", "the emulator fell behind"


def excused(detail: str) -> bool:
    """Whether a check's result gives one of the excuses below."""
    return OVERLOADED in detail or _BEHIND in detail


def starvation(run: RunRecord, start: float, end: float) -> str | None:
    """How other work kept the programs from running for most of that period, if it did."""
    its = (lag for lag in run.lags(start, end) if lag.source == "machine")
    starved = sum(min(lag.at, end) - max(lag.since, start) for lag in its)
    if starved > _STARVED * (end - start):
        return f"{OVERLOADED}: other work starved the programs for {starved:.1f} s"
    return None


def excuse(run: RunRecord, start: float, end: float) -> str | None:
    """How the emulator fell behind in that period, if it did."""
    if broke := [event for event in run.events(RigBroke) if event.at < end]:
        return f"the rig broke: {broke[0].reason}"
    if starved := starvation(run, start, end):
        return starved
    reports = run.lags(start, end)
    lost: Counter[str] = Counter()
    for lag in reports:
        if lag.source in _WHAT and lag.worst > _NOTICEABLE:
            lost[lag.source] += round(1000 * min(lag.worst, lag.at - start, end - lag.since))
    for source, milliseconds in lost.items():
        if milliseconds > 1000 * _TOLERATED * (end - start):
            worst = max(lag.worst for lag in reports if lag.source == source)
            return f"{_BEHIND}: {_WHAT[source]} were up to {worst:.1f} s late"
    for source, what in _WHAT.items():
        its = [lag for lag in reports if lag.source == source]
        dropped = sum(lag.dropped for lag in its)
        if dropped > _TOLERATED_DROPS[source] * sum(lag.count for lag in its):
            return f"{_BEHIND}: it dropped {dropped} {what} that nobody asked it to"
    return None
