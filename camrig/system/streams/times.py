"""Time stamps, and the paper's time variables."""

import operator
from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

from camrig.system.streams.errors import Refused

SECOND = 10**9
FOREVER = 2**63 - 1
_EPOCH = datetime.fromtimestamp(0, UTC)


def _length(length: int | timedelta) -> int:
    if isinstance(length, timedelta):
        return length // timedelta(microseconds=1) * 1000
    return operator.index(length)


class Variable(Struct, array_like=True, frozen=True):
    """A time that the channel works out when asked. Add or subtract nanoseconds or a timedelta."""

    name: Literal["now", "newest", "oldest"]
    after: int = -1  # unless the time is later than this, it is FOREVER
    offset: int = 0

    def __add__(self, length: int | timedelta) -> "Variable":
        offset = min(max(self.offset + _length(length), -FOREVER), FOREVER)
        return Variable(self.name, self.after, offset)

    def __sub__(self, length: int | timedelta) -> "Variable":
        return self + -_length(length)


Bound = int | Variable
Time = Bound | datetime

NOW = Variable("now")
"""The store's clock, but always later than the newest item, even if the clock has stepped back.

Less some length of time, it goes by the clock alone.
"""
NEWEST = Variable("newest")
OLDEST = Variable("oldest")


def nanoseconds(time: Time) -> int:
    """A datetime without a zone is local time, as everywhere in Python."""
    try:
        if isinstance(time, Variable):
            raise TypeError
        return _length(time.astimezone(UTC) - _EPOCH if isinstance(time, datetime) else time)
    except TypeError:
        raise Refused(
            f"{time!r} is not a time: give a datetime, or whole nanoseconds as time.time_ns() does"
        ) from None


def bound(time: Time) -> Bound:
    return time if isinstance(time, Variable) else clamp(nanoseconds(time))


def lower_bound(time: Time) -> Bound:
    """OLDEST leaves an interval open, also to items that arrive late while a reader waits."""
    return 0 if time == OLDEST else bound(time)


def clamp(stamp: int) -> int:
    return min(max(stamp, 0), FOREVER)


def newest_after(time: int | datetime) -> Variable:
    """The newest item's time if that is after `time`, and otherwise FOREVER."""
    return Variable("newest", after=clamp(nanoseconds(time)))


def next_after(time: Time) -> Bound:
    """The paper's `next`: the smallest later time."""
    return bound(bound(time) + 1)


def format_time(stamp: int) -> str:
    moment = _EPOCH + timedelta(microseconds=stamp // 1000)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
