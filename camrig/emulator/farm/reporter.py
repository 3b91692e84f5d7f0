"""Gathers what the cameras have to tell, and sends it to the init in batches."""

import secrets
import time
from collections import Counter, defaultdict

from camrig.emulator.channel import Channel
from camrig.emulator.events import (
    Exercised,
    Filming,
    FramesDropped,
    IntruderShown,
    Lag,
    Powered,
    Timeline,
    Turn,
    Turns,
)
from camrig.emulator.farm.loop import Loop

_PERIOD = 1.0
# With no frames to send, a pulse is what shows that the process was stopped or starved.
_PULSE = 0.1


class Reporter:
    def __init__(self, loop: Loop, channel: Channel) -> None:
        self._loop, self._channel = loop, channel
        self.late: defaultdict[int, int] = defaultdict(int)  # whole milliseconds -> frames
        self.skipped = 0  # frames that the farm was too far behind to send
        self.dropped: Counter[str] = Counter()  # camera -> frames lost to slow clients
        self.turns: list[Turn] = []
        self.run, self.wall = secrets.randbits(32), time.time() - time.monotonic()
        self._intruders: list[str] = []
        self._powered: defaultdict[bool, list[str]] = defaultdict(list)
        self._told: set[tuple[str, str]] = set()
        self._exercised: defaultdict[str, list[str]] = defaultdict(list)
        self._worst = 0.0
        self._since = self._pulse_due = 0.0

    def start(self, timelines: list[Timeline]) -> None:
        self._channel.send(Filming(self.run, self.wall, timelines, at=time.monotonic()))
        self._since = self._pulse_due = time.monotonic()
        self._pulse()

    def exercised(self, camera: str, name: str) -> None:
        if (camera, name) not in self._told:
            self._told.add((camera, name))
            self._exercised[name].append(camera)

    def renew(self, camera: str, name: str) -> None:
        """A fault has come into force again, so its next exercise is news."""
        self._told.discard((camera, name))

    def powered(self, camera: str, on: bool) -> None:
        self._powered[on].append(camera)

    def flush(self) -> None:
        """Sends what has happened, without waiting for the second to end."""
        now = time.monotonic()
        for on, cameras in self._powered.items():
            self._channel.send(Powered(cameras, on, at=now))
        for name, cameras in self._exercised.items():
            self._channel.send(Exercised(name, cameras, at=now))
        if self.turns:
            self._channel.send(Turns(self.turns, at=now))
        for sent in (self._powered, self._exercised, self.turns):
            sent.clear()

    def intruder_shown(self, camera: str) -> None:
        if not self._intruders:
            self._loop.after(0, self._send_intruders)
        self._intruders.append(camera)

    def _send_intruders(self) -> None:
        self._channel.send(IntruderShown(self._intruders, at=time.monotonic()))
        self._intruders = []

    def _pulse(self) -> None:
        now = time.monotonic()
        self._worst = max(self._worst, now - self._pulse_due)
        if now - self._since >= _PERIOD:
            self._report(now)
        self._pulse_due = now + _PULSE
        self._loop.at(self._pulse_due, self._pulse)

    def _report(self, now: float) -> None:
        count, worst = sum(self.late.values()), max(self._worst, max(self.late, default=0) / 1000)
        lag = Lag(self._since, "farm", count, worst, dict(self.late), self.skipped, at=now)
        self._channel.send(lag)
        self.flush()
        if self.dropped:
            self._channel.send(FramesDropped(dict(self.dropped), at=now))
        self.late.clear()
        self.dropped.clear()
        self._since, self._worst, self.skipped = now, 0.0, 0
