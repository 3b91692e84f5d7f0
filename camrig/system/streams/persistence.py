"""The paper's middle layer, between a live channel and its back end: pickling and retention."""

import heapq
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from camrig.system.streams.backends import find_backend
from camrig.system.streams.backends.base import Place, Report, Summary
from camrig.system.streams.items import Item, timestamp_of, weight
from camrig.system.streams.journal import Journal
from camrig.system.streams.pickling import WINDOW, Gauge, make_handlers
from camrig.system.streams.times import FOREVER, SECOND

log = logging.getLogger(__name__)

MAX_SPAN = 10 * SECOND  # the most that a pickled item stands for, and that a group is held
_MAX_HOLD = MAX_SPAN / SECOND
_MAX_HELD = 64 << 20


class Persistence:
    """Its owner calls it from one thread at a time."""

    def __init__(self, place: Place, gauge: Gauge) -> None:
        self._settings, self._gauge = place.settings, gauge
        self._handlers = make_handlers(() if place.readonly else self._settings.pickling) or [None]
        self.backend = find_backend(self._settings.backend)(place)
        self.level = 0
        self.held: list[Item] = []  # a group that the handler has not reduced yet
        self._held_weight = 0
        self._held_since = self._judged = time.monotonic()
        self._offered = self._stored = 0  # bytes, since the last judgement
        self._shrinking = [1.0] * len(self._handlers)  # as last seen at each level
        self._failed = False
        self._journal = Journal(self.backend)
        self._end = self.backend.summary().end
        # The group of a process that was killed. It is stored as it is, as soon as it can be.
        self._orphans = self._journal.unstored() if self._settings.pickled else []
        if self._settings.pickled and not place.readonly:
            with suppress(OSError):  # a full disk must not keep the channel from being read
                self._adopt()

    def _adopt(self) -> None:
        if self._orphans:
            try:
                self.backend.append(self._orphans)
            except OSError:
                self._end = self.backend.summary().end  # a ring may have begun a segment
                raise
            self._orphans = []
        self._journal.clear()

    def _still_orphans(self) -> list[Item]:
        """A writer, in this process or another, stores them before anything else."""
        orphans = self._orphans
        return orphans if orphans and self.backend.summary().end <= self._end else []

    def read(self, lower: int, upper: int, report: Report) -> Iterator[Item]:
        stored = self.backend.read(lower, upper, report)
        if not self._orphans:
            return stored
        first = list(islice(stored, 1))  # fixes what the back end has, before it is asked below
        orphans = (item for item in self._still_orphans() if lower <= item.timestamp < upper)
        return heapq.merge(chain(first, stored), orphans, key=timestamp_of)

    def summary(self) -> Summary:
        stored = self.backend.summary()
        if not (orphans := self._still_orphans()):
            return stored
        newest = max(stored.newest, orphans[-1].timestamp)
        return Summary(stored.count + len(orphans), stored.size, newest, stored.end)

    def store(self, items: Sequence[Item]) -> None:
        """All or none, if the channel has no handlers or there is one item."""
        if self._orphans:
            self._adopt()
        if len(self._handlers) > 1:
            self._adapt()
        if (handler := self._handlers[self.level]) is None:
            self._append(items)
            return
        for item in items:
            if self.held and not (
                self.held[-1].timestamp <= item.timestamp <= self.held[0].timestamp + MAX_SPAN
                and self._held_weight < _MAX_HELD
                and handler.joins(self.held, item)
            ):
                self.flush()
            if not self.held:
                self._held_since = time.monotonic()
            self._journal.add(item)
            self.held.append(item)
            self._held_weight += weight(item)

    def _append(self, items: Sequence[Item]) -> None:
        began = time.monotonic()
        self.backend.append(items)
        if self._settings.sync:
            self.backend.sync()
        self._gauge.busy += time.monotonic() - began

    def flush(self) -> None:
        if self._orphans and not self.backend.place.readonly:
            self._adopt()
        if not self.held or not (handler := self._handlers[self.level]):
            return
        first, last = self.held[0].timestamp, self.held[-1].timestamp
        try:
            one = handler.reduce(self.held)
            items = [Item(first, bytes(one.data), one.mark, last - first)]
        except Exception:
            if not self._failed:
                log.exception("%s: storing items unpickled", self.backend.place.directory)
            items, self._failed = self.held, True
        self._append(items)
        self._offered += self._held_weight
        self._stored += sum(map(weight, items))
        self.held, self._held_weight = [], 0
        self._journal.clear()

    def _adapt(self) -> None:
        # The gauge must have seen a whole window at this level.
        if time.monotonic() - self._judged < 2 * WINDOW:
            return
        self._gauge.turn()
        if self._stored:
            self._shrinking[self.level] = self._offered / self._stored
        level = self.level
        if self._gauge.behind() or self.backend.behind():
            level = min(level + 1, len(self._handlers) - 1)
        elif level and self._gauge.has_room(self._shrinking[level] / self._shrinking[level - 1]):
            level -= 1
        if level != self.level:
            self.flush()
            self.level = level
            log.warning("%s: pickling is now %s", self.backend.place.directory, self.handler)
        self._judged, self._offered, self._stored = time.monotonic(), 0, 0

    @property
    def handler(self) -> str:
        return self._settings.pickling[self.level] if self._settings.pickling else "none"

    def expiry(self) -> int:
        """Items before this time are past `max_age`."""
        age = self._settings.max_age
        return max(time.time_ns() - int(age * SECOND), 0) if age else 0

    def tidy(self) -> bool:
        """Says whether retention took anything."""
        trimmed = self.backend.trim(self.expiry())  # first: it may make room on a full disk
        if self._orphans or (self.held and time.monotonic() - self._held_since > _MAX_HOLD):
            self.flush()
        return trimmed

    def discard(self) -> None:
        self.backend.trim(FOREVER)
        self.held, self._orphans = [], []

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._journal.close()
            self.backend.close()
