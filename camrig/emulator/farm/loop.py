"""epoll and a timing wheel. asyncio would spend more on a frame's timer than on sending it."""

import heapq
import select
import time
from collections.abc import Callable
from typing import Any

TICK = 0.002  # frames due within one tick share a wake-up
# A wake-up finds the caches cold, which costs as much as sending several frames. So a tick with
# fewer timers than a thousand cameras bring waits for the next few, if those have any.
_BATCH, _MOST_TICKS = 30, 4


class Loop:
    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._handlers: dict[int, Callable[[int], None]] = {}
        self._slots: dict[int, list[Callable[[], None]]] = {}
        self._ticks: list[int] = []  # a heap of the keys of `_slots`
        # What timers leave here is sent after their batch. The interpreter and the kernel evict
        # each other from the caches, so taking turns for each frame costs a tenth more.
        self.outbox: list[tuple[Callable[[Any], None], Any]] = []

    def at(self, when: float, callback: Callable[[], None]) -> None:
        """Timers cannot be cancelled: a callback checks that it is still wanted."""
        tick = int(when / TICK) + 1
        if slot := self._slots.get(tick):
            slot.append(callback)
        else:
            self._slots[tick] = [callback]
            heapq.heappush(self._ticks, tick)

    def after(self, delay: float, callback: Callable[[], None]) -> None:
        self.at(time.monotonic() + delay, callback)

    def watch(self, descriptor: int, events: int, handler: Callable[[int], None]) -> None:
        change = self._epoll.modify if descriptor in self._handlers else self._epoll.register
        change(descriptor, events)
        self._handlers[descriptor] = handler

    def forget(self, descriptor: int) -> None:
        self._epoll.unregister(descriptor)
        del self._handlers[descriptor]

    def run(self) -> None:
        """Runs until a callback raises."""
        ticks, handlers = self._ticks, self._handlers
        while True:
            timeout = max(0.0, self._next_batch() - time.monotonic()) if ticks else None
            # A few events at a time, so that a rush of new clients does not hold up frames.
            for descriptor, events in self._epoll.poll(timeout, 32):
                if handler := handlers.get(descriptor):
                    handler(events)
            now = time.monotonic()
            while ticks and ticks[0] * TICK <= now:
                for callback in self._slots.pop(heapq.heappop(ticks)):
                    callback()
                if len(self.outbox) >= _BATCH:
                    self._send()
            self._send()

    def _send(self) -> None:
        for send, frame in self.outbox:
            send(frame)
        self.outbox.clear()

    def _next_batch(self) -> float:
        last, timers = self._ticks[0], 0
        for tick in range(last, last + _MOST_TICKS):
            if timers < _BATCH and (slot := self._slots.get(tick)):
                last, timers = tick, timers + len(slot)
        return last * TICK

    def close(self) -> None:
        self._epoll.close()
