"""The paper's lowest layer: the interface to concrete storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.items import Item
from camrig.system.streams.settings import Settings

Report = Callable[[str], None]
"""Is told of each piece of damage that a read passes over."""


def ignore(damage: str) -> None:
    """For a look ahead: the read that follows reports it."""


@dataclass(frozen=True)
class Place:
    directory: Path  # exists, and is this channel's alone
    id: str  # differs between channels of one name
    settings: Settings
    readonly: bool = False  # another process may be writing


@dataclass(frozen=True)
class Summary:
    count: int = 0
    size: int = 0
    newest: int = -1
    end: int = 0  # the position after the last item


class Backend(ABC):
    """One channel's storage. Failures are raised as OSError.

    The layer above never runs `append` and `trim` at once. `sync` and the reads come from other
    threads at any time.
    """

    def __init__(self, place: Place) -> None:
        self.place = place

    @abstractmethod
    def append(self, items: Sequence[Item]) -> None:
        """Store all or none. On return they survive the death of this process."""

    @abstractmethod
    def read(self, lower: int, upper: int, report: Report) -> Iterator[Item]:
        """Lazily, by time, and by arrival where times are equal. `upper` is excluded."""

    def scan(self, lower: int, upper: int, report: Report, most: int) -> Iterator[Item | Extent]:
        """As `read`. Of the first `most` items, those after `lower` may come as extents."""
        return self.read(lower, upper, report)

    @abstractmethod
    def since(self, position: int, report: Report) -> Iterator[tuple[int, Item]]:
        """Lazily, by arrival, each with the position after it. Position 0 is the beginning."""

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def trim(self, before: int) -> bool:
        """Give up items older than this or beyond `max_size`, and say whether there were any."""

    @abstractmethod
    def sync(self) -> None:
        """Make what was appended survive a power failure. Called about once a second."""

    def close(self) -> None:
        self.sync()

    def verify(self, report: Report) -> int:
        """Read everything, and count the items that are sound."""
        return sum(1 for _ in self.since(0, report))

    def undeleted(self) -> bool:
        """Whether items that were given up are still kept somewhere out of reach."""
        return False

    def behind(self) -> bool:
        """Whether work that `append` left for later is piling up."""
        return False
