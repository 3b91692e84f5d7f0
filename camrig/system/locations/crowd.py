"""Which connections an overloaded server sheds (section 4.13 of the thesis)."""

import logging
from heapq import nlargest
from typing import TYPE_CHECKING

from camrig.system.locations.protocol import OVERLOADED, Refused

if TYPE_CHECKING:
    from camrig.system.locations.connection import Connection

log = logging.getLogger(__name__)

_LATE, _LATE_TICKS = 0.1, 4  # ticks this late, this often in a row, mean overload
_BUSY = 100  # requests in that time; a client that sent fewer is not the cause


class Crowd:
    """Polling clients and other zones' links are spared, so that notifications keep flowing."""

    def __init__(self, limit: int) -> None:
        self._limit, self._late = limit, 0
        self.everyone: set[Connection] = set()
        self._sheddable: dict[Connection, None] = {}  # the oldest first

    @property
    def poll_limit(self) -> int:
        """A tenth of the room is kept from polls, or no update or link could get in."""
        return max(1, self._limit * 9 // 10)

    def admit(self, connection: "Connection") -> None:
        self.everyone.add(connection)
        self._sheddable[connection] = None
        while len(self.everyone) > self._limit:
            oldest = next(iter(self._sheddable))
            if oldest.polls:
                self._sheddable[oldest] = self._sheddable.pop(oldest)  # its poll may yet end
            else:
                oldest.dismiss(Refused(*OVERLOADED))

    def protect(self, connection: "Connection") -> None:
        self._sheddable.pop(connection, None)

    def forget(self, connection: "Connection") -> None:
        self.everyone.discard(connection)
        self._sheddable.pop(connection, None)

    def tick(self, lateness: float) -> None:
        self._late = self._late + 1 if lateness > _LATE else 0
        if self._late == 1:
            for connection in self._sheddable:
                connection.requests = 0
        elif self._late == _LATE_TICKS:
            self._late = 0
            busy = [each for each in self._sheddable if each.requests >= _BUSY and not each.polls]
            for connection in nlargest(len(busy) // 4 + 1, busy, key=lambda each: each.requests):
                connection.dismiss(Refused(*OVERLOADED))
            log.warning("overloaded: %.2f s behind, with %d busy clients", lateness, len(busy))
