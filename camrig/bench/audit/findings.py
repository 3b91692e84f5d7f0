"""An audit in words."""

from collections.abc import Iterator, Sequence

from camrig.bench.audit.account import Account, Gap
from camrig.bench.audit.holdings import Holding, Holdings
from camrig.bench.audit.summary import Summary
from camrig.emulator.terminal import counted

REENCODED = "recordings have no stamps, so they were re-encoded: store the stream as it comes"
_WHEN = {
    "start": "at the start",
    "fault": "beyond a fault's own duration",
    "lossy": "while a fault lost packets",
    "unexplained": "that no fault explains",
    "tail": "and nothing follows",
}


def of_gap(camera: str, gap: Gap) -> str:
    spoilt = f", which spoils {gap.spoilt} more up to the next key frame" if gap.spoilt else ""
    return (
        f"{camera} lacks {counted(gap.frames, 'frame')} ({gap.seconds:.1f} s) {_WHEN[gap.kind]}, "
        f"from {gap.start:.1f} s to {gap.end:.1f} s{spoilt}"
    )


def of_frames(camera: str, holding: Holding) -> Iterator[str]:
    """Frames that are there, but not where they belong."""
    for (name, owner), count in holding.misfiled.items():
        frames = counted(count, "frame")
        yield f"{name} has {frames} of {camera}, filed under the wrong camera, {owner}"
    for what, counts in (("repeated", holding.repeated), ("reordered", holding.reordered)):
        for name, count in counts.items():
            yield f"{name} has {counted(count, f'{what} frame')} of {camera}"


def of_broken(summary: Summary) -> str:
    verb = "cannot be read to its end" if summary.stretches else "does not open"
    return f"{summary.name} {verb}: {summary.problem}"


def of_absence(camera: str, stream: str, holdings: Holdings) -> str:
    other = "sub" if stream == "main" else "main"
    if holdings.streams[camera, other].spans:
        return f"{camera} has no footage of its {stream} stream; for the other, say stream: {other}"
    return f"{camera} has no footage"


def totals(accounts: Sequence[Account]) -> str:
    gaps = [gap for account in accounts if account.recorded for gap in account.gaps]
    if not any(account.recorded for account in accounts):
        return "no footage of this run"
    unexplained = [gap for gap in gaps if gap.kind == "unexplained"]
    frames, seconds = sum(g.frames for g in unexplained), sum(g.seconds for g in unexplained)
    start, tail = (
        max((gap.seconds for gap in gaps if gap.kind == kind), default=0)
        for kind in ("start", "tail")
    )
    parts = [
        f"{counted(frames, 'frame')} ({seconds:.1f} s) lost mid-run that no fault explains",
        f"up to {start:.1f} s at the start and {tail:.1f} s at the end",
    ]
    resumed = [each.seconds for account in accounts for each in account.resumptions]
    if None in resumed:
        parts.append(f"never resumed after {resumed.count(None)} of {len(resumed)} outages")
    elif resumed:
        parts.append(f"slowest to resume {max(each or 0 for each in resumed):.1f} s")
    return "; ".join(parts)


def notes(accounts: Sequence[Account], holdings: Holdings) -> Iterator[str]:
    """What is worth knowing, though it may be within the limits."""
    if holdings.foreign.files:
        files = counted(holdings.foreign.files, "file")
        yield f"footage of another run does not count: {files}, such as {holdings.foreign.example}"
    if copies := sum(account.copies for account in accounts):
        yield f"{counted(copies, 'frame')} repeated in a second file"
    gaps = [(a.camera, gap) for a in accounts for gap in a.gaps if gap.kind == "unexplained"]
    for camera, gap in sorted(gaps, key=lambda each: -each[1].seconds):
        yield of_gap(camera, gap)


def row(account: Account) -> dict[str, object]:
    resumed = ("never" if r.seconds is None else f"{r.seconds:.1f} s" for r in account.resumptions)
    return {
        "camera": account.camera,
        "frames": account.recorded,
        "lost": f"{account.lost:.1f} s",
        "unexplained": sum(gap.frames for gap in account.gaps if gap.kind == "unexplained"),
        "repeated": account.repeated,
        "reordered": account.reordered,
        "misfiled": account.misfiled,
        "resumed": ", ".join(resumed) or "-",
    }
