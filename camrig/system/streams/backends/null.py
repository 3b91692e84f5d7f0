"""No storage: the channel has only what is still in memory."""

from collections.abc import Iterator, Sequence

from camrig.system.streams.backends.base import Backend, Report, Summary
from camrig.system.streams.errors import Refused
from camrig.system.streams.items import Item


class Null(Backend):
    def append(self, items: Sequence[Item]) -> None:
        pass

    def read(self, lower: int, upper: int, report: Report) -> Iterator[Item]:
        return iter(())

    def since(self, position: int, report: Report) -> Iterator[tuple[int, Item]]:
        raise Refused("a null channel keeps no order of arrival to follow: use the ring back end")

    def summary(self) -> Summary:
        return Summary()

    def trim(self, before: int) -> bool:
        return False

    def sync(self) -> None:
        pass

    def verify(self, report: Report) -> int:
        return 0
