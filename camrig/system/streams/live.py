"""The paper's top layer: a channel as its users meet it, in the process that holds it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from camrig.system.streams import description
from camrig.system.streams.backends.base import Place, Report, ignore
from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.errors import Closed, Refused
from camrig.system.streams.items import MAX_ITEM, UNSTAMPED, Item, batches, weight
from camrig.system.streams.persistence import MAX_SPAN, Persistence
from camrig.system.streams.pickling import Gauge
from camrig.system.streams.recent import Recent
from camrig.system.streams.times import FOREVER, Bound, clamp, format_time

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL = 0.05  # seconds; a reader in another process than the writer is told of nothing
_TRIMS = 16  # times that `max_size` is enforced while that much is written


@dataclass
class Shared:
    """What the channels of a store have in common."""

    memory: int  # each channel's share, in bytes
    gauge: Gauge = field(default_factory=Gauge)


class LiveChannel:
    def __init__(self, name: str, place: Place, shared: Shared) -> None:
        self.name, self.place, self._shared = name, place, shared
        self.persistence = Persistence(place, shared.gauge)
        self.backend = self.persistence.backend
        self.version = 0  # counts puts
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._waiters = self._stamped = self._untrimmed = 0
        self.drafted = False  # its description would not survive a power failure yet
        self._saving = threading.Lock()
        self._closed = self._warned = False
        self._sync_error: OSError | None = None  # for the next put, while it lasts
        self._unreported: OSError | None = None  # for the next `sync`, even if it has passed
        self._forget()

    def _forget(self) -> None:
        newest, pickled = self.persistence.summary().newest, self.place.settings.pickled
        try:
            last = self.persistence.read(newest, newest + 1, ignore) if pickled else ()
            floor = newest + max((item.span for item in last), default=0) + 1
        except OSError:  # as when its bucket is away, which must not stop puts
            floor = newest + MAX_SPAN + 1
        self._newest, self.recent = newest, Recent(FOREVER if self.place.readonly else floor)

    def put(self, items: Sequence[Item], once: bool = False) -> int:
        """Returns the last time stamp. With `once`, an item that is here already is left out."""
        with self._lock:
            if self._closed:
                raise Closed(f'channel "{self.name}" was closed meanwhile')
            if error := self._sync_error:
                self._sync_error = None
                raise error
            stamped = [self._stamp(item) for item in items]
            if once:
                stamped = [item for item in stamped if not self._has(item)]
            if limit := self.place.settings.max_size:
                for batch in batches(stamped, limit // _TRIMS):
                    self._store(batch)
                    self._untrimmed += sum(map(weight, batch))
                    if self._untrimmed >= limit // _TRIMS:
                        self.tidy()
            elif stamped:
                self._store(stamped)
            return stamped[-1].timestamp if stamped else UNSTAMPED

    def _stamp(self, item: Item) -> Item:
        if len(item.data) > MAX_ITEM or not UNSTAMPED <= item.timestamp < FOREVER - MAX_SPAN - 1:
            raise Refused(f"an item holds at most {MAX_ITEM} bytes, and is from before 2262")
        if item.timestamp != UNSTAMPED:
            if not self._warned and item.timestamp < self.persistence.expiry():
                self._warned = True
                log.warning(
                    'channel "%s" is given items that are past its max_age already, as of %s',
                    self.name,
                    format_time(item.timestamp),
                )
            return item
        self._stamped = max(time.time_ns(), self._stamped + 1)
        return Item(self._stamped, item.data, item.mark)

    def _has(self, item: Item) -> bool:
        if item.timestamp > self._newest:
            return False
        return any(i.data == item.data for i in self.read(item.timestamp, item.timestamp + 1))

    def _store(self, items: Sequence[Item]) -> None:
        if self.place.settings.pickling and len(items) > 1:
            for item in items:  # a failure must not leave some stored that memory does not show
                self._store([item])
            return
        self.persistence.store(items)
        for item in items:
            self.recent.add(item)
            if item.timestamp > self._newest:
                self._newest = item.timestamp
        self.version += 1
        if self._waiters:
            self._changed.notify_all()
        if self.recent.weight > self._shared.memory:
            self._evict()
        if self.persistence.held and self.persistence.held[0].timestamp < self.recent.floor:
            self.persistence.flush()  # late items would be in neither place

    def _evict(self) -> None:
        held = self.persistence.held
        self.recent.shrink(self._shared.memory * 15 // 16, held[0].timestamp if held else FOREVER)

    def read(
        self, lower: int, upper: int, report: Report = ignore, most: int = FOREVER
    ) -> Iterator[Item]:
        """From the back end, then from memory. `most` only saves work: more may come."""
        return self._spanning(partial(self.persistence.read, report=report), lower, upper, most)

    def scan(self, lower: int, upper: int, report: Report, most: int) -> Iterator[Item | Extent]:
        """As `read`, for a client that unpacks extents itself."""
        if self.place.settings.pickled:
            return self.read(lower, upper, report, most)
        stored = partial(self.backend.scan, report=report, most=most)
        return self._spanning(stored, lower, upper, most)

    def _spanning(
        self, stored: Callable[[int, int], Iterator[T]], lower: int, upper: int, most: int
    ) -> Iterator[T | Item]:
        lower = max(lower, self.persistence.expiry())
        with self._lock:
            floor, recent = self.recent.floor, self.recent.between(lower, upper, most)
        if lower >= min(upper, floor):
            return iter(recent)
        return chain(stored(lower, min(upper, floor)), recent)

    def covering(self, moment: int, report: Report) -> list[Item]:
        """The pickled items that began before this moment and stand for it."""
        settings = self.place.settings
        # Memory holds the originals, except in a replica.
        if not settings.pickled or (moment >= self.recent.floor and not settings.replica):
            return []
        earlier = self.read(clamp(moment - MAX_SPAN), moment, report)
        return [item for item in earlier if item.timestamp + item.span >= moment]

    def oldest(self, horizon: int = FOREVER) -> int | None:
        return next((item.timestamp for item in self.read(0, horizon, most=1)), None)

    def newest(self, horizon: int = FOREVER) -> int | None:
        newest = self.persistence.summary().newest if self.place.readonly else self._newest
        if newest < horizon:
            return newest if newest >= self.persistence.expiry() else None
        lower, reach = horizon, 1 << 20
        while lower:  # back ends read forwards only
            lower, reach = clamp(horizon - reach), reach * 4
            if (found := max((i.timestamp for i in self.read(lower, horizon)), default=-1)) >= 0:
                return found
        return None

    def resolve(self, bound: Bound, horizon: int = FOREVER) -> int:
        """In a channel with nothing visible, the oldest and the newest time are 0."""
        if isinstance(bound, int):
            return clamp(bound)
        if bound.name == "now" and bound.offset < 0:  # whatever the future that an item claims
            return clamp(time.time_ns() + bound.offset)
        found = self.oldest(horizon) if bound.name == "oldest" else self.newest(horizon)
        moment = max(time.time_ns(), (found or 0) + 1) if bound.name == "now" else found or 0
        return clamp(moment + bound.offset) if moment > bound.after else FOREVER

    def holds(self, lower: int, upper: int, count: int) -> bool:
        return any(True for _ in islice(self.read(lower, upper, most=count), count - 1, None))

    def wait(self, version: int, seconds: float) -> None:
        """Until the channel may have changed since that version."""
        with self._lock:
            if self.version == version:
                self._waiters += 1
                try:
                    self._changed.wait(min(seconds, _POLL) if self.place.readonly else seconds)
                finally:
                    self._waiters -= 1

    def tidy(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._untrimmed = 0
            if self.persistence.tidy():
                self.persistence.flush()
                self._forget()
            elif self.recent.weight > self._shared.memory:
                self._evict()

    def _save(self) -> None:
        with self._saving:
            if self.drafted:
                description.save(self.place)
                self.drafted = False

    def sync(self) -> None:
        with self._lock:
            self.persistence.flush()
        self.backend.sync()
        self._save()
        # Linux reports a failed write-back once, and the next fsync succeeds without the data.
        if error := self._unreported:
            self._unreported = None
            raise error

    def maintain(self) -> None:
        """Nobody waits for this, so its failure is raised by the next put and the next `sync`."""
        try:
            self.tidy()
            if not self._closed:
                self.backend.sync()
                self._save()
            self._sync_error = None
        except OSError as error:
            if not self._unreported:
                log.error('channel "%s" was not synced: %s', self.name, error)
            self._sync_error = self._unreported = error

    def discard(self) -> None:
        """Give up every item, wherever the back end keeps it."""
        with self._lock:
            self.persistence.discard()
            self._closed = True

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self.persistence.close()
            self._save()
