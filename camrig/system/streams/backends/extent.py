"""Blocks of a log that go to a client as they lie in the file, for it to check and unpack."""

from pathlib import Path

from msgspec import Struct

from camrig.system.streams.backends import records
from camrig.system.streams.items import Item, timestamp_of


class Extent(Struct):
    """Neighbouring blocks. No other item's time falls among those of any one of them."""

    path: Path
    offset: int
    sizes: list[int]  # of each block
    count: int  # items
    size: int

    def absorb(self, other: "Extent") -> bool:
        """Take in another that follows directly."""
        if other.path is not self.path or other.offset != self.offset + self.size:
            return False
        self.sizes += other.sizes
        self.count += other.count
        self.size += other.size
        return True


def unpack(block: bytes | memoryview, offset: int) -> list[Item] | None:
    """Its items by time, or None if any of it is damaged."""
    found = list(records.decode(block, offset))
    if records.unsound(found, len(block)):
        return None
    return sorted([item for _, _, item in found], key=timestamp_of)
