"""The paper's middle layer, between a live channel and its back end: pickling and retention."""

import logging
import time
from collections.abc import Sequence

from camrig.system.streams.backends import find_backend
from camrig.system.streams.backends.base import Place
from camrig.system.streams.items import Item, weight
from camrig.system.streams.pickling import WINDOW, Gauge, make_handlers
from camrig.system.streams.times import SECOND

log = logging.getLogger(__name__)

MAX_SPAN = 10 * SECOND  # the most that a pickled item stands for, and that a group is held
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

    def store(self, items: Sequence[Item]) -> None:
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
            self.held.append(item)
            self._held_weight += weight(item)

    def _append(self, items: Sequence[Item]) -> None:
        began = time.monotonic()
        self.backend.append(items)
        if self._settings.sync:
            self.backend.sync()
        self._gauge.busy += time.monotonic() - began

    def flush(self) -> None:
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
        if self.held and time.monotonic() - self._held_since > MAX_SPAN / SECOND:
            self.flush()
        return self.backend.trim(self.expiry())

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self.backend.close()
