"""Gathers what the cameras have to tell, and sends it to the init in batches."""

import time
from collections import Counter, defaultdict

from camrig.emulator.channel import Channel
from camrig.emulator.events import FramesDropped, IntruderShown, Lag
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
        self._intruders: list[str] = []
        self._worst = 0.0
        self._since = self._pulse_due = 0.0

    def start(self) -> None:
        self._since = self._pulse_due = time.monotonic()
        self._pulse()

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
        if self.dropped:
            self._channel.send(FramesDropped(dict(self.dropped), at=now))
        self.late.clear()
        self.dropped.clear()
        self._since, self._worst, self.skipped = now, 0.0, 0
