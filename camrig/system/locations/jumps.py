"""Refusing positions that nobody could have reached."""

from camrig.system.locations.geo import DEGREE, Fix, distance
from camrig.system.locations.protocol import Refused

_NOISE = 200.0  # metres that a receiver may wander between two fixes, however close in time
_WITNESSES = 3


class Jumps:
    """When enough fixes in a row agree with each other, it was the stored one that was wrong."""

    def __init__(self, max_speed: float) -> None:
        self._max_speed = max_speed
        self._rivals: dict[str, tuple[Fix, int]] = {}

    def check(self, user: str, last: Fix, fix: Fix) -> None:
        if self._reachable(last, fix):
            self._rivals.pop(user, None)
            return
        rival, count = self._rivals.pop(user, (None, 0))
        if rival and self._reachable(rival, fix):
            count += fix[0] > rival[0]  # a retry is no new witness
        else:
            count = 1
        if count < _WITNESSES:
            self._rivals[user] = fix, count
            raise Refused(
                "jump",
                f"{distance(last[1:], fix[1:]):.0f} m in {fix[0] - last[0]:.1f} s is too fast; "
                f"{_WITNESSES} fixes in a row from there will be believed",
            )

    def _reachable(self, start: Fix, end: Fix) -> bool:
        reach = _NOISE + self._max_speed * abs(end[0] - start[0])
        roundabout = DEGREE * (abs(end[1] - start[1]) + abs(end[2] - start[2]))
        return roundabout <= reach or distance(start[1:], end[1:]) <= reach
