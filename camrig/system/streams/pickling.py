"""Handlers that store several items as one, and the gauge that says when to use them.

"Pickling" is the paper's word. Python's `pickle` is never used.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

from camrig.errors import suggest
from camrig.system.streams.errors import Refused
from camrig.system.streams.items import Item

WINDOW = 1.0  # seconds over which storage is judged
_BEHIND = 0.6  # of the time, spent waiting for back ends
_RECOVERED = 0.3


class Handler(ABC):
    @abstractmethod
    def joins(self, group: Sequence[Item], item: Item) -> bool:
        """Whether the item belongs with those that came just before it."""

    @abstractmethod
    def reduce(self, group: Sequence[Item]) -> Item:
        """What to store in their place. The store sets its time stamp and span.

        If this raises, the group is stored as it is.
        """


def _shipped(name: str, *args: int) -> Callable[[], Handler]:
    """They need PyAV and numpy, which a store without them does not load."""
    return lambda: resolve_name(f"camrig.system.streams.handlers:{name}")(*args)


HANDLERS: dict[str, Callable[[], Handler | None]] = {
    "none": lambda: None,
    "jpeg": _shipped("RawToJpeg", 1),
    "jpeg-1-in-5": _shipped("RawToJpeg", 5),
    "key-frames": _shipped("KeyFramesOnly"),
}
"""What a channel's `pickling` may name. Add your own before opening a store."""


def make_handlers(names: Sequence[str]) -> list[Handler | None]:
    for name in set(names) - HANDLERS.keys():
        raise Refused(f'no pickling handler "{name}"; {suggest(name, HANDLERS)}')
    return [HANDLERS[name]() for name in names]


class Gauge:
    """How much of its time a store spends waiting for its back ends, which share a disk."""

    def __init__(self) -> None:
        self.busy = 0.0  # seconds, in this window
        self._since = time.monotonic()
        self._share = 0.0

    def turn(self) -> None:
        now = time.monotonic()
        if now - self._since >= WINDOW:
            self._share, self.busy, self._since = self.busy / (now - self._since), 0.0, now

    def behind(self) -> bool:
        return self._share > _BEHIND

    def has_room(self, growth: float) -> bool:
        """Whether storage would keep up with this many times the bytes."""
        return self._share * growth < _RECOVERED
