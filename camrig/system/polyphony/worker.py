"""A worker. Nothing tracks it: all that it owns is leases, which run out by themselves.

One thread fetches tasks, several run them, and the caller's renews leases and reports outcomes, in
batches. They meet only in containers whose single operations are atomic.
"""

import logging
import math
import os
import random
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue

from camrig.errors import UsageError
from camrig.system.polyphony.errors import Unavailable
from camrig.system.polyphony.handlers import DECLINED, Outcome, Registry, Status, attempt
from camrig.system.polyphony.isolation import Child
from camrig.system.polyphony.lanes import LEASE
from camrig.system.polyphony.queue import MAX_LEASE, Delivery, Queue
from camrig.system.service.backoff import Backoff

log = logging.getLogger(__name__)

_TICK = 0.02
_HORIZON = 0.1  # seconds of work that a worker takes beyond what it is running
MAX_PREFETCH = 2000
_STALE = 1.0  # seconds after which tasks taken ahead, and still not begun, go back for others


def cores() -> int:
    return len(os.sched_getaffinity(0))


class Worker:
    def __init__(
        self,
        queue: Queue,
        plug_ins: Path | None = None,
        *,
        concurrency: int | None = None,
        processes: bool = False,
        lease: float = LEASE,
        grace: float = 2,
    ) -> None:
        if not 1 <= lease <= MAX_LEASE:
            raise UsageError(f"a lease must be from 1s to 12h, not {lease:g}s")
        self._queue, self._registry = queue, Registry(plug_ins)
        self._processes, self._lease, self._grace = processes, lease, grace
        self._children = [Child(plug_ins) for _ in range(concurrency or cores())]
        self._held: dict[Delivery, float] = {}  # when each lease began
        self._ready: SimpleQueue[Delivery | None] = SimpleQueue()
        self._finished: deque[tuple[Delivery, Outcome, float]] = deque()  # with its duration
        self._done: list[Delivery] = []
        self._waiting: list[Delivery] = []  # for a handler or a service
        self._to_store: dict[Delivery, Outcome] = {}  # failures, follow-ups and set waits
        self._busy: set[Child] = set()
        self._hungry = threading.Event()
        self._stopping = False
        self._error: BaseException | None = None
        self._ahead = 0
        self._declined = 0.0  # how many tasks, fading over ten seconds
        self._fetched_at = self._checked_at = time.monotonic()

    def stop(self) -> None:
        """Makes `run` hand back what is unfinished and return. Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        fetcher = threading.Thread(target=self._fetch, daemon=True)
        fetcher.start()
        for child in self._children:
            threading.Thread(target=self._work, args=[child], daemon=True).start()
        try:
            while not self._stopping:
                self._keep()
            deadline = time.monotonic() + self._grace
            while self._held and time.monotonic() < deadline:
                self._keep()
            fetcher.join(2)
            with suppress(Unavailable):
                self._report()
                self._queue.hide(list(self._held), 0)
        finally:
            self._stopping = True
            for child in self._children:
                self._ready.put(None)
                child.kill()
        if self._error:
            raise self._error

    def _fetch(self) -> None:
        backoff = Backoff(0.2, 2, steady=5)
        failed_at = -math.inf
        while not self._stopping:
            self._hungry.clear()
            room = len(self._children) + self._ahead - self._ready.qsize() - len(self._busy)
            if room <= self._ahead // 2 or len(self._held) > 4 * MAX_PREFETCH:
                self._hungry.wait(_TICK)
                continue
            try:
                deliveries = self._queue.get(room, lease=self._lease, wait=0.1)
            except Unavailable as error:
                log.warning("%s", error)
                time.sleep(backoff.after(time.monotonic() - failed_at - 2))
                failed_at = time.monotonic()
                continue
            except BaseException as error:
                self._error, self._stopping = error, True
                return
            if not deliveries:
                time.sleep(_TICK)  # a broker may say "none" without waiting
                continue
            self._fetched_at = time.monotonic()
            self._held.update(dict.fromkeys(deliveries, self._fetched_at))
            for delivery in deliveries:
                self._ready.put(delivery)

    def _work(self, child: Child) -> None:
        while delivery := self._ready.get():
            if self._stopping:
                self._ready.put(delivery)
                return
            self._busy.add(child)
            began, text = time.monotonic(), delivery.task.text
            if (handler := self._registry.find(text)) is None:
                outcome: Outcome | Future[Outcome] = DECLINED
            elif self._processes or getattr(handler, "isolated", False):
                outcome = child.attempt(text)
            else:
                outcome = attempt(handler, text)
            if isinstance(outcome, Future):
                outcome.add_done_callback(partial(self._settle, delivery, time.monotonic() - began))
            else:
                self._finished.append((delivery, outcome, time.monotonic() - began))
            self._busy.remove(child)
            if self._ready.qsize() <= self._ahead // 2 and not self._hungry.is_set():
                self._hungry.set()

    def _settle(self, delivery: Delivery, took: float, outcome: Future[Outcome]) -> None:
        self._finished.append((delivery, outcome.result(), took))

    def _keep(self) -> None:
        began = time.monotonic()
        try:
            if self._stopping or began > self._fetched_at + _STALE:
                self._hand_back_surplus()
            if began > self._checked_at + min(self._lease / 6, 0.5):
                self._declined *= math.exp((self._checked_at - began) / 10)
                self._checked_at = began
                self._renew()
                self._registry.refresh()
            self._report()
        except Unavailable as error:
            log.warning("%s", error)
            time.sleep(0.3)
        time.sleep(max(0, began + _TICK - time.monotonic()))

    def _hand_back_surplus(self) -> None:
        surplus = []
        with suppress(Empty):
            while delivery := self._ready.get_nowait():
                self._ahead = 0
                surplus.append(delivery)
                del self._held[delivery]
        self._queue.hide(surplus, 0)

    def _renew(self) -> None:
        now = time.monotonic()
        due = [each for each, since in self._held.copy().items() if now > since + self._lease / 4]
        self._queue.hide(due, self._lease)
        self._held.update(dict.fromkeys(due, now))

    def _report(self) -> None:
        """What cannot be reported now keeps its lease, and is reported later."""
        count, busy = len(self._finished), 0.0
        for _ in range(count):
            delivery, outcome, took = self._finished.popleft()
            busy += took
            if outcome.status is Status.DONE and not outcome.follow_ups:
                self._done.append(delivery)
            elif outcome.status in (Status.DECLINED, Status.POSTPONED) and not outcome.after > 0:
                if outcome.error:
                    log.warning("postponed %.200r: %s", delivery.task.text, outcome.error)
                self._waiting.append(delivery)
                self._declined += 1
            else:
                self._to_store[delivery] = outcome
        if count:
            fit = len(self._children) * _HORIZON * count / max(busy, 1e-9)
            self._ahead = int(min(fit, self._ahead + 4 * count, MAX_PREFETCH))

        self._delete_done()
        # Many such tasks wait longer, or they would come round so fast that no other got a turn.
        self._queue.hide(self._waiting, random.uniform(0.5, 1.5) + self._declined / 2000)
        self._forget(self._waiting)
        self._store()

    def _store(self) -> None:
        parents = [each for each, outcome in self._to_store.items() if outcome.follow_ups]
        if parents:
            self._queue.put(task for each in parents for task in self._to_store[each].follow_ups)
            for parent in parents:
                del self._to_store[parent]
            self._done += parents
            self._delete_done()
        # Only a few at a time, since each takes a round trip and leases must be renewed.
        for delivery, outcome in list(islice(self._to_store.items(), 50)):
            if outcome.status is Status.POSTPONED:
                self._queue.hide([delivery], outcome.after)
                what = "postponed"
            else:
                final = outcome.status is Status.HOPELESS
                dead = self._queue.fail(delivery, outcome.error, final=final)
                what = "dead-lettered" if dead else "will try again"
            log.info("%s %.200r: %s", what, delivery.task.text, outcome.error)
            del self._to_store[delivery], self._held[delivery]

    def _delete_done(self) -> None:
        self._queue.delete(self._done)
        self._forget(self._done)

    def _forget(self, deliveries: list[Delivery]) -> None:
        for delivery in deliveries:
            del self._held[delivery]
        deliveries.clear()


@contextmanager
def in_background(worker: Worker) -> Iterator[Future[None]]:
    """The worker runs in a thread for as long as the block does, unless it raises first."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(worker.run)
        try:
            yield running
        finally:
            worker.stop()
        running.result()
