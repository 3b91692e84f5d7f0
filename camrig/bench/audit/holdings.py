"""Sorts the frames of many summaries by camera, and notes what is wrong with the files."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from camrig.bench.audit.files import Filing
from camrig.bench.audit.spans import Span, is_orderly, size, union, without
from camrig.bench.audit.summary import Summary
from camrig.bench.audit.truth import Truth

_SPARSEST = 0.2  # frames a second. With fewer, files are thumbnails and no recording


class Holding:
    """What the files have of one camera's stream. Counters are of frames, by file."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self._spans = list(spans)
        self._merged = 0
        self._archived: list[Span] = []
        self._stored = size(self._spans)
        self.repeated: Counter[str] = Counter()
        self.reordered: Counter[str] = Counter()
        self.misfiled: Counter[tuple[str, str]] = Counter()  # with whose file it is

    def add(self, spans: list[Span], archived: bool) -> None:
        if archived:
            self._archived += spans
            return
        self._spans += spans
        self._stored += size(spans)
        if len(self._spans) > 2 * self._merged + 16:  # memory follows the gaps, not the files
            self._spans = union(self._spans)
            self._merged = len(self._spans)

    @property
    def spans(self) -> list[Span]:
        return union([*self._spans, *self._archived])

    @property
    def copies(self) -> int:
        """Frames in more than one file, as when clips overlap."""
        return self._stored - size(union(self._spans))


@dataclass
class Tally:
    """Files of one kind."""

    files: int = 0
    frames: int = 0
    example: str = ""

    def add(self, summary: Summary) -> None:
        self.files += 1
        self.frames += summary.unstamped
        self.example = self.example or summary.name


class Holdings:
    def __init__(self, truth: Truth, summaries: Iterable[Summary]) -> None:
        self._truth = truth
        self._filing = Filing(truth.run.rig.nodes)
        self.files = 0  # that are there now
        self.archived = False  # whether others were read during a soak
        self.streams: dict[tuple[str, str], Holding] = defaultdict(Holding)
        # By the camera that the path names, or None.
        self.broken: dict[str | None, list[Summary]] = defaultdict(list)
        self.unstamped: dict[str | None, Tally] = defaultdict(Tally)
        self.foreign = Tally()  # with frames of another run
        for summary in summaries:
            self._add(summary)

    def reencoded(self, camera: str, seconds: float) -> str | None:
        """A file without stamps, if there are enough such to be that much of its footage."""
        tallies = self.unstamped[camera], self.unstamped[None]
        return next((each.example for each in tallies if each.frames > _SPARSEST * seconds), None)

    def _add(self, summary: Summary) -> None:
        self.files += not summary.archived
        self.archived |= summary.archived
        name, claims = summary.name, self._filing.claims(summary.name)
        if summary.problem or summary.reencoded:
            owner = max(claims[-1], key=len) if claims else None
            if summary.problem:
                self.broken[owner].append(summary)
            else:
                self.unstamped[owner].add(summary)
        tracks: dict[tuple[int, str, str], list[Span]] = {}
        foreign = False
        for each in summary.stretches:
            if timeline := self._truth.stamped.get((each.run, each.camera, each.stream)):
                key = each.track, timeline.camera, each.stream
                tracks.setdefault(key, []).append((each.start, each.stop))
            else:
                foreign = True
        if foreign:
            self.foreign.add(summary)
        for (_, camera, stream), spans in tracks.items():
            holding = self.streams[camera, stream]
            if wrong := [claim for claim in claims if camera not in claim]:
                holding.misfiled[name, max(wrong[0], key=len)] = size(spans)
            elif is_orderly(spans):
                holding.add(spans, summary.archived)
            else:
                holding.add(union(spans), summary.archived)
                cuts = union(self._truth.cuts(self._truth.timelines[camera, stream]))
                counts = _disorder(without(spans, cuts))
                for counter, count in zip(
                    (holding.repeated, holding.reordered), counts, strict=True
                ):
                    if count > counter[name]:  # a soak reads some files twice
                        counter[name] = count


def _disorder(spans: list[Span]) -> tuple[int, int]:
    """How many frames come a second time, and how many for the first time but after later ones."""
    repeated = size(spans) - size(union(spans))
    onward, newest = [], 0
    for start, stop in spans:
        onward.append((max(start, newest), max(stop, newest)))
        newest = max(newest, stop)
    return repeated, size(union(spans)) - size(onward)
