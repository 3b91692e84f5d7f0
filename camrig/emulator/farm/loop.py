"""epoll and a timing wheel. asyncio would spend more on a frame's timer than on sending it."""

import heapq
import select
import time
from collections.abc import Callable

# Frames due within one tick share a wake-up. It is also how late a punctual farm may be.
TICK = 0.002


class Loop:
    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._handlers: dict[int, Callable[[int], None]] = {}
        self._slots: dict[int, list[Callable[[], None]]] = {}
        self._ticks: list[int] = []  # a heap of the keys of `_slots`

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
            timeout = max(0.0, ticks[0] * TICK - time.monotonic()) if ticks else None
            # A few events at a time, so that a rush of new clients does not hold up frames.
            for descriptor, events in self._epoll.poll(timeout, 32):
                if handler := handlers.get(descriptor):
                    handler(events)
            now = time.monotonic()
            while ticks and ticks[0] * TICK <= now:
                for callback in self._slots.pop(heapq.heappop(ticks)):
                    callback()

    def close(self) -> None:
        self._epoll.close()
