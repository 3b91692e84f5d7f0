"""What a channel holds."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Annotated

from msgspec import Meta, Struct

MAX_ITEM = 64 << 20
BATCH = 1 << 20  # bytes; larger buffers cost more in page faults than they save in calls
UNSTAMPED = -1  # asks for the time at which the item is stored
_IN_MEMORY = 128  # bytes that an item costs beyond its data

GAP = 0x40
"""The bit of `Item.mark` which says that something is missing just before this item."""


class Item(Struct, array_like=True, frozen=True, gc=False):
    timestamp: int  # nanoseconds since 1970, UTC
    data: bytes
    mark: Annotated[int, Meta(ge=0, lt=128)] = 0  # GAP, and six bits for the application
    span: Annotated[int, Meta(ge=0)] = 0  # a pickled item stands for this many nanoseconds more


timestamp_of = attrgetter("timestamp")


def weight(item: Item) -> int:
    return len(item.data) + _IN_MEMORY


def after_gap(item: Item) -> Item:
    return Item(item.timestamp, item.data, item.mark | GAP, item.span)


def batches(items: Iterable[Item], limit: int = BATCH) -> Iterator[list[Item]]:
    """Runs that weigh at most `limit`, unless one item alone is heavier."""
    batch: list[Item] = []
    room = limit
    for item in items:
        if batch and weight(item) > room:
            yield batch
            batch, room = [], limit
        batch.append(item)
        room -= weight(item)
    if batch:
        yield batch
