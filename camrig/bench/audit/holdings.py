"""Sorts the frames of many summaries by camera, and notes what is wrong with the files."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from camrig.bench.audit.files import Filing
from camrig.bench.audit.spans import Span, size, union, without
from camrig.bench.audit.summary import Summary
from camrig.bench.audit.truth import Truth


@dataclass
class Holding:
    """What the files have of one camera's stream. Counters are of frames, by file."""

    spans: list[Span] = field(default_factory=list)  # once for each track that has them
    repeated: Counter[str] = field(default_factory=Counter)
    reordered: Counter[str] = field(default_factory=Counter)
    misfiled: Counter[tuple[str, str]] = field(default_factory=Counter)  # with whose file it is


class Holdings:
    def __init__(self, truth: Truth, summaries: Iterable[Summary]) -> None:
        self._truth = truth
        self._filing = Filing(node for node in truth.run.rig.nodes if node.kind == "camera")
        self.files = 0
        self.streams: dict[tuple[str, str], Holding] = defaultdict(Holding)
        # By the camera that the path names, or None.
        self.broken: dict[str | None, list[Summary]] = defaultdict(list)
        self.unstamped: dict[str | None, list[Summary]] = defaultdict(list)
        self.foreign: list[str] = []  # files with frames of another run
        for summary in summaries:
            self._add(summary)

    def _add(self, summary: Summary) -> None:
        self.files += 1
        name, claims = summary.name, self._filing.claims(summary.name)
        owner = max(claims[-1], key=len) if claims else None
        if summary.problem:
            self.broken[owner].append(summary)
        elif summary.unstamped > sum(each.stop - each.start for each in summary.stretches):
            self.unstamped[owner].append(summary)
        tracks: dict[tuple[int, str, str], list[Span]] = defaultdict(list)
        for each in summary.stretches:
            if timeline := self._truth.stamped.get((each.run, each.camera, each.stream)):
                tracks[each.track, timeline.camera, each.stream].append((each.start, each.stop))
            elif name not in self.foreign[-1:]:
                self.foreign.append(name)
        for (_, camera, stream), spans in tracks.items():
            holding = self.streams[camera, stream]
            if wrong := [claim for claim in claims if camera not in claim]:
                holding.misfiled[name, max(wrong[0], key=len)] += size(spans)
                continue
            holding.spans += union(spans)
            if len(spans) > 1:
                cuts = union(self._truth.cuts(self._truth.timelines[camera, stream]))
                repeated, reordered = _disorder(without(spans, cuts))
                holding.repeated += Counter({name: repeated})
                holding.reordered += Counter({name: reordered})


def _disorder(spans: list[Span]) -> tuple[int, int]:
    """How many frames come a second time, and how many for the first time but after later ones."""
    repeated = size(spans) - size(union(spans))
    onward, newest = [], 0
    for start, stop in spans:
        onward.append((max(start, newest), max(stop, newest)))
        newest = max(newest, stop)
    return repeated, size(union(spans)) - size(onward)
