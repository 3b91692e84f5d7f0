"""The default back end: append-only segment files, of which the oldest are deleted.

Items lie in their order of arrival, and segments and blocks know their oldest and newest time, so a
late item costs nothing to store. A file is written by one run of one process and never again.
Readers take no lock: the list of segments is replaced, never changed.
"""

import heapq
import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any, cast

from camrig.system.streams.backends import index, records
from camrig.system.streams.backends.base import Backend, Place, Report, Summary
from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.backends.index import Block
from camrig.system.streams.backends.segment import (
    HEADER,
    LOG_NAME,
    SEALED_NAME,
    Segment,
    read_range,
)
from camrig.system.streams.backends.timeline import Timeline
from camrig.system.streams.items import Item, after_gap
from camrig.system.streams.times import format_time

log = logging.getLogger(__name__)

_SEGMENT_BYTES = 64 << 20
_SEGMENT_BLOCKS = 512  # a query looks at every entry of the segments that it touches
_SHARES = 8  # retention gives up about this fraction of a channel at a time
_OFFSET_BITS = 32  # a position is a segment's number, then an offset in it
_SEGMENT, _BLOCK, _ITEM = range(3)
_Key = tuple[int, int, int, int]  # time, segment, offset, and one of those three


class Ring(Backend):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        size, age = place.settings.max_size, place.settings.max_age
        self._full = min(size // _SHARES, _SEGMENT_BYTES) if size else _SEGMENT_BYTES
        self._seal_after = age / _SHARES if age else float("inf")
        self._segments: list[Segment] = []
        self._timeline = Timeline(self._segments)
        self._unsealed: list[Segment] = []
        self._active: Segment | None = None
        self._began = 0.0
        self._upkeep = threading.Lock()  # keeps syncing and deleting apart
        self._load()
        self._number = self._segments[-1].number if self._segments else 0
        if not place.readonly:
            for segment in self._segments:
                if segment.blocks is not None:
                    segment.cut_torn_tail()
                    self._unsealed.append(segment)

    def _load(self) -> None:
        directory = self.place.directory
        names = os.listdir(directory)
        sealed = (map(int, match.groups()) for match in map(SEALED_NAME.fullmatch, names) if match)
        found = {s.number: s for s in (Segment(directory, *figures) for figures in sealed)}
        known = {s.number: s for s in self._segments if s.blocks is not None}
        logs = sorted(int(match[1]) for match in map(LOG_NAME.fullmatch, names) if match)
        for number in logs:
            with suppress(FileNotFoundError):  # the writer has just deleted or uploaded it
                if segment := found.get(number):
                    if number != logs[-1] or segment.path.stat().st_size == segment.size:
                        continue
                    if not self.place.readonly:
                        segment.sealed_index.rename(segment.path.with_suffix(".idx"))
                current = known.get(number) or Segment(directory, number)
                current.catch_up()
                found[number] = current
                if segment and number not in known and current.count < segment.count:
                    lost = segment.count - current.count
                    log.warning("%s has been cut short, and lost %d items", segment.path, lost)
        self._segments = [found[number] for number in sorted(found)]

    def _current(self) -> list[Segment]:
        if self.place.readonly:
            with self._upkeep:
                self._load()
        return self._segments

    def append(self, items: Sequence[Item]) -> None:
        segment = self._active or self._begin()
        segment.append(items)
        if segment.size >= self._full or len(segment.blocks or ()) >= _SEGMENT_BLOCKS:
            self._finish()

    def _begin(self) -> Segment:
        # Numbered by the clock, so that a number which a power failure erased is not used again
        # for other items: a replica may hold a position in it.
        self._number = max(self._number + 1, int(time.time()))
        segment = Segment(self.place.directory, self._number)
        segment.create()
        self._segments = [*self._segments, segment]
        self._unsealed.append(segment)
        self._active, self._began = segment, time.monotonic()
        return segment

    def _finish(self) -> None:
        if self._active:
            self._active.growing, self._active = False, None

    def _fetch(self, segment: Segment, start: int, end: int) -> bytes:
        return read_range(segment.path, start, end)

    def _chunk(self, segment: Segment, start: int, end: int) -> bytes | None:
        """None if retention has taken the segment meanwhile."""
        try:
            return self._fetch(segment, start, end)
        except FileNotFoundError:
            return b"" if any(s.number == segment.number for s in self._current()) else None

    def _blocks(self, segment: Segment) -> list[Block]:
        if (blocks := segment.blocks) is not None:
            return blocks
        with suppress(FileNotFoundError):
            blocks = index.decode(segment.sealed_index.read_bytes())
            if blocks and blocks[-1][1] == segment.size:
                return blocks
        return [(len(HEADER), segment.size, segment.count, segment.oldest, segment.newest)]

    def _records(
        self, segment: Segment, block: Block, report: Report
    ) -> Sequence[tuple[int, int, Item | None]]:
        """The sound ones, and None for a last one that is not: the next item follows a gap."""
        start, end, count, oldest, newest = block
        if (chunk := self._chunk(segment, start, end)) is None:
            return [(start, end, None)]
        found = list(records.decode(chunk, start))
        if bad := records.unsound(found, end - start):
            report(
                f"{segment.path}: {bad} damaged or missing bytes cost {max(count - len(found), 1)} "
                f"of the items from {format_time(oldest)} to {format_time(newest)}"
            )
            if (sound := found[-1][1] if found else start) < end:
                return [*found, (sound, end, None)]
        return found

    def read(self, lower: int, upper: int, report: Report) -> Iterator[Item]:
        return cast(Iterator[Item], self._merge(lower, upper, report, 0))

    def scan(self, lower: int, upper: int, report: Report, most: int) -> Iterator[Item | Extent]:
        return self._merge(lower, upper, report, most)

    def _merge(self, lower: int, upper: int, report: Report, most: int) -> Iterator[Item | Extent]:
        # Segments, blocks and items share one heap, by the earliest item that each may hold. Each
        # comes from an ordered run, of which only the first is on the heap.
        heap: list[tuple[_Key, Any, Iterator[Any]]] = []

        def push(run: Iterator[tuple[_Key, Any]]) -> None:
            if first := next(run, None):
                heapq.heappush(heap, (*first, run))

        segments, timeline = self._current(), self._timeline
        if timeline.segments is not segments:
            timeline = self._timeline = Timeline(segments)
        for run in timeline.runs(lower, upper):
            push(((s.oldest, s.number, 0, _SEGMENT), s) for s in run)
        gap = False
        while heap:
            (_, number, _, kind), what, rest = heapq.heappop(heap)
            push(rest)
            if kind == _ITEM:
                if what:
                    most -= 1
                    yield after_gap(what) if gap else what
                gap = not what
            elif kind == _SEGMENT:
                push(self._blocks_by_time(what, lower, upper))
            else:
                segment, (start, end, count, oldest, newest) = what
                whole = count <= most and lower < oldest and newest < upper
                apart = not heap or (newest, number, end, _SEGMENT) <= heap[0][0]
                if whole and apart and not gap and self._at_hand(segment):
                    most -= count
                    yield Extent(segment.path, start, [end - start], count, end - start)
                else:
                    found = [
                        ((stamp, number, at, _ITEM), item)
                        for at, _, item in self._records(segment, what[1], report)
                        if lower <= (stamp := item.timestamp if item else newest) < upper
                    ]
                    push(iter(sorted(found)))

    def _blocks_by_time(
        self, segment: Segment, lower: int, upper: int
    ) -> Iterator[tuple[_Key, tuple[Segment, Block]]]:
        touching = [b for b in self._blocks(segment) if b[4] >= lower and b[3] < upper]
        for block in sorted(touching, key=itemgetter(3)):
            yield (block[3], segment.number, block[0], _BLOCK), (segment, block)

    def _at_hand(self, segment: Segment) -> bool:
        """Whether its log is on this disk."""
        return True

    def since(self, position: int, report: Report) -> Iterator[tuple[int, Item]]:
        segments = self._current()
        if position and segments and position >> _OFFSET_BITS < segments[0].number:
            report(f"{self.place.directory}: items may have expired before they were read")
        gap = False
        for segment in segments:
            base = segment.number << _OFFSET_BITS
            if base + segment.size > position:
                for block in [b for b in self._blocks(segment) if base + b[1] > position]:
                    for _, end, item in self._records(segment, block, report):
                        if item and base + end > position:
                            yield base + end, after_gap(item) if gap else item
                        gap = not item

    def verify(self, report: Report) -> int:
        for segment in self._current():
            if segment.count and self._chunk(segment, 0, len(HEADER)) not in (HEADER, None, b""):
                report(f"{segment.path}: the header is damaged, which costs no items")
        return super().verify(report)

    def summary(self) -> Summary:
        if not (segments := self._current()):
            return Summary()
        return Summary(
            sum(segment.count for segment in segments),
            sum(segment.size for segment in segments),
            max(segment.newest for segment in segments),
            (segments[-1].number << _OFFSET_BITS) + segments[-1].size,
        )

    def trim(self, before: int) -> bool:
        if time.monotonic() - self._began > self._seal_after:
            self._finish()
        doomed = {segment for segment in self._segments if segment.newest < before}
        if limit := self.place.settings.max_size:
            kept = [segment for segment in self._segments if segment not in doomed]
            excess = sum(segment.size for segment in kept) - limit
            for segment in kept[:-1]:
                if excess > 0:
                    doomed.add(segment)
                    excess -= segment.size
        if doomed:
            with self._upkeep:
                if self._active in doomed:
                    self._finish()
                self._segments = [s for s in self._segments if s not in doomed]
                self._unsealed = [s for s in self._unsealed if s not in doomed]
                for segment in doomed:
                    self._delete(segment)
        return bool(doomed)

    def _delete(self, segment: Segment) -> None:
        segment.delete()

    def sync(self) -> None:
        with self._upkeep:
            for segment in self._unsealed.copy():
                if segment.growing or segment.count:
                    segment.sync()
                    if segment.blocks is None:
                        self._unsealed.remove(segment)

    def close(self) -> None:
        self._finish()
        try:
            self.sync()
        finally:
            for segment in self._unsealed:
                segment.release()
