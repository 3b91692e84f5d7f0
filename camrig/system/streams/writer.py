"""For producers that must never wait for a store."""

import logging
import threading
import time
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self, Unpack

from camrig.system.service.backoff import Backoff
from camrig.system.streams.directory import MEMORY, check_name
from camrig.system.streams.items import BATCH, UNSTAMPED, Item, after_gap, weight
from camrig.system.streams.links import Location, Token, connect
from camrig.system.streams.requests import Record
from camrig.system.streams.settings import Options, plain
from camrig.system.streams.spool import Entry, Spool
from camrig.system.streams.steps import Data, make_item
from camrig.system.streams.times import Time

log = logging.getLogger(__name__)

_LINGER = 0.1  # seconds that an item may wait for company
_TIMEOUT = 10.0
_OVERDUE = 0.25  # seconds between looks at the backlog; an item that is met twice is spooled


class Writer:
    """Puts items into any channels of one store, from a thread of its own.

        writer = Writer("tcp://host:7400", token=Path("token"), max_age="7d")
        writer.put("gate-1", data)      # returns at once, in a thread or an event loop

    Up to `buffer` bytes wait while the server is slow, stopped or gone, and are stored once it is
    back. Beyond that new items are dropped and counted, and the channel's next item carries `GAP`.
    An item that the channel already has, at the same time and with the same bytes, is stored once.
    A backlog is also copied to the file `spool`, and the next writer with that file sends it.
    Missing channels are made with `options`. Make a writer after forking, not before.

    `stored`, `dropped` (items), `waiting` (bytes) and `error` (empty while all is well) may be read
    at any time.
    """

    def __init__(
        self,
        location: Location,
        *,
        token: Token = None,
        buffer: int = 128 << 20,
        spool: Path | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._changes, self._buffer = plain(options), buffer
        self._link = connect(location, token, _TIMEOUT, readonly=False, memory=MEMORY)
        self.stored = self.dropped = self.waiting = 0
        self.error = ""
        self._queue: deque[Entry] = deque()  # an item leaves it once the store has answered
        self._answered = 0
        self._overflowed: set[str] = set()  # channels whose last item was not queued
        self._refused: set[str] = set()  # and those whose last item was not stored
        self._stamped = 0
        self._closing = self._abandoned = False
        self._changed = threading.Condition()
        self._ended = threading.Event()
        self._spooler: threading.Thread | None = None
        if spool:
            self._resume(Spool(Path(spool)))
        self._thread = threading.Thread(target=self._run, name="streams-writer", daemon=True)
        self._thread.start()

    def _resume(self, spool: Spool) -> None:
        self._queue.extend(spool.left())
        self.waiting = sum(weight(item) for _, item in self._queue)
        keep = partial(self._keep, spool, len(self._queue))
        self._spooler = threading.Thread(target=keep, name="streams-spool", daemon=True)
        self._spooler.start()

    def put(
        self, channel: str, item: Data, timestamp: Time | None = None, *, mark: int = 0
    ) -> bool:
        """False if the item was dropped. The default time stamp is this machine's, now."""
        check_name(channel)
        made = make_item(item, timestamp, mark)
        with self._changed:
            if self._closing or self.waiting + weight(made) > self._buffer:
                if not self._overflowed:
                    log.warning("the store does not keep up: dropping items")
                self._overflowed.add(channel)
                self.dropped += 1
                return False
            if made.timestamp == UNSTAMPED:
                self._stamped = max(time.time_ns(), self._stamped + 1)
                made = Item(self._stamped, made.data, mark)
            if channel in self._overflowed:
                self._overflowed.remove(channel)
                made = after_gap(made)
            self._queue.append((channel, made))
            self.waiting += weight(made)
            if len(self._queue) == 1:
                self._changed.notify_all()
        return True

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until nothing is waiting. False if the time ran out."""
        with self._changed:
            return self._changed.wait_for(lambda: not self.waiting, timeout)

    def close(self, timeout: float | None = 5) -> bool:
        """Flush and stop. False if items were left unsent."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if flushed := self.flush(timeout):
            self._thread.join()
        else:
            self._abandoned = True
            log.error("%d bytes were not stored: %s", self.waiting, self.error or "no answer")
        self._ended.set()
        if self._spooler:
            self._spooler.join()
        return flushed

    def _keep(self, spool: Spool, inherited: int) -> None:
        """In a thread of its own, since the sender may be held up by a server that hangs."""
        # These count items from the first that was ever queued.
        spooled, seen = inherited, 0
        failed = ending = False
        while not ending:
            ending = self._ended.wait(_OVERDUE)
            with self._changed:
                answered, behind = self._answered, ending or self._answered < max(seen, spooled)
                seen = answered + len(self._queue)
                unsent = 0 if spool.size > 2 * self._buffer else max(spooled - answered, 0)
                fresh = list(islice(self._queue, unsent, None)) if behind and not failed else []
            try:
                if fresh and not unsent:
                    spool.replace(fresh)
                elif unsent and not failed:
                    spool.add(unsent, fresh)
                elif spool.size and answered >= spooled:
                    spool.clear()
                spooled = seen if fresh else spooled
                failed &= behind  # or a full disk would be filled again and again
            except OSError as error:
                if not failed:
                    log.warning("the backlog is in memory only: %s", error)
                failed = True
        spool.close()

    def _run(self) -> None:
        while not self._abandoned:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing)
                if not self._queue:
                    break
                if self.waiting < BATCH:
                    self._changed.wait_for(lambda: self._closing, _LINGER)
                batch, size = self._take()
            self._send(batch, size)
        self._link.close()

    def _take(self) -> tuple[dict[str, list[Item]], int]:
        batch: dict[str, list[Item]] = {}
        size = 0
        for channel, item in self._queue:
            if channel in self._refused:
                self._refused.remove(channel)
                item = after_gap(item)
            batch.setdefault(channel, []).append(item)
            if (size := size + weight(item)) >= BATCH:
                break
        return batch, size

    def _send(self, batch: dict[str, list[Item]], size: int) -> None:
        backoff = Backoff(first=0.05, cap=1, steady=1)
        while True:
            try:
                refusals: dict[str, str] = self._link.call(Record(batch, self._changes))
                break
            except Exception as error:  # in this process, a plug-in's may be of any kind
                self._note(str(error))
            if self._abandoned:
                return
            time.sleep(backoff.after(0))
        self._refused.update(refusals)
        if refusals or not self._refused:
            self._note(next(iter(refusals.values()), ""))
        lost = sum(len(batch[channel]) for channel in refusals)
        count = sum(map(len, batch.values()))
        with self._changed:
            for _ in range(count):
                self._queue.popleft()
            self._answered += count
            self.dropped += lost
            self.stored += count - lost
            self.waiting -= size
            self._changed.notify_all()

    def _note(self, error: str) -> None:
        if bool(error) != bool(self.error):
            log.warning("%s", f"not storing: {error}" if error else "storing again")
        self.error = error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
