"""One camera's live video: a clock that steps through a clip and hands each frame to viewers."""

from enum import Enum, auto
from time import monotonic
from typing import Protocol

from camrig.emulator import plan
from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.reporter import Reporter
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.containers import Muxer

# Multiples of the golden ratio spread evenly over [0, 1), however many cameras there are.
_GOLDEN = 0.6180339887498949
# Later than this, frames are skipped. Sent in a burst they would overflow the send buffers, and
# the clients would get the blame.
_LATEST = 1.0


class Outlet(Protocol):
    congested: bool

    def write(self, data: bytes | bytearray) -> None: ...


class State(Enum):
    NEW = auto()
    LIVE = auto()
    INTERRUPTED = auto()  # by the camera; waits for a key frame
    BEHIND = auto()  # by its own slowness; waits for a key frame, and the loss is reported


class Viewer:
    """One client's place in a feed."""

    def __init__(self, outlet: Outlet, muxer: Muxer) -> None:
        self.outlet, self.wrap = outlet, muxer.wrap
        self.state = State.NEW
        # A camera gives a new client a key frame at once. So a viewer that joins `shift` frames
        # into a GOP plays that GOP from its start, until the next key frame cuts it short.
        self.shift = 0


class Feed:
    """Frame `serial` is captured at a fixed time, watched or not. Unwatched, a feed sleeps."""

    def __init__(self, camera: plan.Camera, clip: Clip, loop: Loop, reporter: Reporter) -> None:
        self.clip = clip
        self._name, self._loop, self._reporter = camera.name, loop, reporter
        self._period = 1 / clip.video.fps
        gops = camera.number % (clip.length // clip.gop) + camera.number * _GOLDEN % 1
        # Whole loops since the clock's zero are left out, which keeps serial numbers small.
        loop_time = clip.length * self._period
        self._epoch = (monotonic() // loop_time) * loop_time - gops * clip.gop * self._period
        self._viewers: tuple[Viewer, ...] = ()
        self._next: int | None = None  # the serial that a timer is set for
        self._held = False
        self._intruders = 0
        self._unannounced = False
        self._track = 0  # where the loop now playing starts in the clip

    def add(self, viewer: Viewer) -> None:
        self._viewers += (viewer,)
        self._wake()

    def remove(self, viewer: Viewer) -> None:
        self._viewers = tuple(other for other in self._viewers if other is not viewer)

    def hold(self, held: bool) -> None:
        self._held = held
        if held:
            self._interrupt()
        self._wake()

    def show_intruders(self, count: int) -> None:
        """However many are asked for, there is one figure; but each is announced."""
        self._unannounced = count > 0 and (self._unannounced or count > self._intruders)
        self._intruders = count
        self._wake()

    def still(self) -> memoryview:
        serial = self._serial_now() if self._next is None else self._next - 1
        return self.clip.still(self._track + serial % self.clip.length)

    def _serial_now(self) -> int:
        return int((monotonic() - self._epoch) / self._period)

    def _has_work(self) -> bool:
        if self._viewers and not self._held:
            return True
        return self._unannounced or bool(self._track) != bool(self._intruders)

    def _wake(self) -> None:
        if self._next is None and self._has_work():
            self._next = self._serial_now() + 1
            self._loop.at(self._epoch + self._next * self._period, self._capture)

    def _interrupt(self) -> None:
        for viewer in self._viewers:
            if viewer.state is not State.NEW:
                viewer.state = State.INTERRUPTED

    def _capture(self) -> None:
        serial, clip = self._next, self.clip
        assert serial is not None
        due = self._epoch + serial * self._period
        late = monotonic() - due
        into_gop = serial % clip.gop
        if not into_gop:
            self._switch_track()
        if self._viewers and not self._held:
            self._reporter.late[int(late * 1000)] += 1
            if late > _LATEST:
                self._skip(serial)
                return
            index = self._track + serial % clip.length
            for viewer in self._viewers:
                steady = into_gop and viewer.state is State.LIVE and not viewer.outlet.congested
                if steady or self._admits(viewer, into_gop):
                    viewer.outlet.write(viewer.wrap(index - viewer.shift, serial))
        elif not self._has_work():
            self._next = None
            return
        self._next = serial + 1
        self._loop.at(due + self._period, self._capture)

    def _admits(self, viewer: Viewer, into_gop: int) -> bool:
        """Whether the viewer gets this frame. Its state moves on to match."""
        if viewer.outlet.congested:
            viewer.state = State.BEHIND
        elif not into_gop or viewer.state is State.NEW:
            viewer.state, viewer.shift = State.LIVE, into_gop
        if viewer.state is State.BEHIND:
            self._reporter.dropped[self._name] += 1
        return viewer.state is State.LIVE

    def _switch_track(self) -> None:
        self._track = self.clip.length if self._intruders else 0
        if self._unannounced:
            self._unannounced = False
            self._reporter.intruder_shown(self._name)

    def _skip(self, serial: int) -> None:
        self._interrupt()
        self._reporter.skipped += self._serial_now() + 1 - serial
        self._next = None
        self._wake()
