"""The wire: delay, jitter, loss, reordering and duplication for a kernel that has no netem."""

import os
import select
import time
from collections import Counter
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from random import Random

from msgspec import Struct

from camrig.emulator.channel import Channel, Done
from camrig.emulator.events import Lag
from camrig.netns.ring import Ring, inlet
from camrig.netns.shape import Shape

_GRAIN = 0.0004  # the least time between two rounds of sending: a wake-up costs several packets
_BLOCKS_A_ROUND = 8  # of the ring: a megabyte, after which sending gets its turn
_MOST_HELD = 1 << 29  # bytes in flight: 1 Gbit/s for 4 s


class SetLines(Struct):
    """Frames that arrive on each interface get its shape. New lines come with their outlets."""

    shapes: dict[int, Shape]


@dataclass(slots=True)
class _Line:
    outlet: int
    shape: Shape
    last_due: float = 0.0


class Wire:
    def __init__(self, channel: Channel, seed: int) -> None:
        self._channel = channel
        self._random = Random(seed).random
        self._lines: dict[int, _Line] = {}
        self._held: list[tuple[float, int, int, bytes]] = []  # due, order, outlet, frame
        self._held_bytes = 0
        self._order = count()
        self._late: Counter[int] = Counter()
        self._sent = self._dropped = 0
        self._worst = 0.0

    def run(self) -> None:
        """Until the channel closes."""
        self._channel.send(Done())
        self._obey()  # the ring's memory is not taken until there is a line
        ring, control = Ring(inlet()), self._channel.socket.fileno()
        self._channel.send(Done())
        since = sent_at = time.monotonic()
        while True:
            wake = max(self._held[0][0], sent_at + _GRAIN) if self._held else since + 1
            # select(), because poll() and epoll count in whole milliseconds.
            wait = min(wake, since + 1) - time.monotonic()
            # A wake-up costs as much as several packets, so an imminent one serves the ring too.
            watched = [control] if wait <= _GRAIN else [control, ring.fileno()]
            if control in select.select(watched, [], [], max(wait, 0))[0]:
                self._obey()
                self._channel.send(Done())
            for _ in range(_BLOCKS_A_ROUND):
                if not self._admit(ring):
                    break
            now = time.monotonic()
            if self._held and self._held[0][0] <= now:
                self._release(now)
                sent_at = now
            if now >= since + 1:
                self._report(since, now, ring.overflowed())
                since = now

    def _obey(self) -> None:
        request: SetLines = self._channel.receive(SetLines)
        outlets = iter(self._channel.descriptors)
        for index, shape in request.shapes.items():
            if index in self._lines:
                self._lines[index].shape = shape
            else:
                self._lines[index] = _Line(next(outlets), shape)

    def _admit(self, ring: Ring) -> bool:
        """Whether the ring had any frames."""
        random, lines, held, order = self._random, self._lines, self._held, self._order
        frame = None
        for index, arrival, frame in ring.read():
            if (line := lines.get(index)) is None:
                continue
            shape = line.shape
            if shape.loss and random() < shape.loss:
                continue
            if self._held_bytes > _MOST_HELD:
                self._dropped += 1
                continue
            if shape.reorder and random() < shape.reorder:
                due = arrival
            else:
                due = arrival + shape.delay
                if shape.jitter:
                    due = max(due + shape.jitter * (2 * random() - 1), arrival)
                due = line.last_due = max(due, line.last_due)
            heappush(held, (due, next(order), line.outlet, frame))
            self._held_bytes += len(frame)
            if shape.duplicate and random() < shape.duplicate:
                heappush(held, (due, next(order), line.outlet, frame))
                self._held_bytes += len(frame)
        return frame is not None

    def _release(self, now: float) -> None:
        held = self._held
        self._worst = max(self._worst, now - held[0][0])
        while held and held[0][0] <= now:
            due, _, outlet, frame = heappop(held)
            self._held_bytes -= len(frame)
            self._sent += 1
            if now - due >= 0.001:
                self._late[int((now - due) * 1000)] += 1
            try:
                os.write(outlet, frame)
            except OSError:
                self._dropped += 1

    def _report(self, since: float, now: float, overflowed: int) -> None:
        dropped = self._dropped + overflowed
        if self._sent or dropped:
            lag = Lag(since, "wire", self._sent, self._worst, dict(self._late), dropped, at=now)
            self._channel.send(lag)
        self._late.clear()
        self._sent = self._dropped = 0
        self._worst = 0.0
