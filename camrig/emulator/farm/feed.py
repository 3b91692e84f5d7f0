"""One stream's live video: a clock that steps through a clip and hands each frame to viewers.

With a thousand cameras, a frame's cost is mostly cache misses. So the classes on its path have
slots, and it passes through few objects.
"""

from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import Protocol

from camrig.emulator import plan
from camrig.emulator.effects import FreezePicture, HoldFrames, ResizePicture, ShowIntruder
from camrig.emulator.events import Fate, Timeline, Turn
from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.reporter import Reporter
from camrig.firmware_stubs import stamps
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.quirk import Join

# Multiples of the golden ratio spread evenly over [0, 1), however many cameras there are.
_GOLDEN = 0.6180339887498949
# Later than this, frames are skipped. Sent in a burst they would overflow the send buffers, and
# the clients would get the blame.
_LATEST = 1.0
# The clip's loop for each effect on the picture. The first that is in force wins.
LOOP_OF = {
    FreezePicture.name: "frozen",
    ResizePicture.name: "resized",
    ShowIntruder.name: "intruder",
}
_viewer_numbers = count()


class Outlet(Protocol):
    congested: bool


class Viewer:
    """One client's place in a feed. `deliver` gets a frame's index, serial and stamp."""

    __slots__ = ("client", "deliver", "fate", "join", "new", "number", "outlet", "shift", "udp")

    def __init__(
        self, client: str, outlet: Outlet, deliver: Callable[[int, int, bytes], None], join: Join
    ) -> None:
        self.client, self.outlet, self.deliver, self.join = client, outlet, deliver, join
        self.number = next(_viewer_numbers)
        self.fate: Fate | None = None  # of its last frame. After a gap it waits for a key frame
        self.new = True
        self.udp = False
        # A camera gives a new client a key frame at once. So a viewer that joins `shift` frames
        # into a GOP plays that GOP from its start, until the next key frame cuts it short.
        self.shift = 0


class Feed:
    """Frame `serial` is captured at a fixed time, watched or not. Unwatched, a feed sleeps."""

    __slots__ = (
        "_epoch",
        "_frames",
        "_held",
        "_intruders",
        "_loop",
        "_name",
        "_next",
        "_period",
        "_reporter",
        "_shown",
        "_stream",
        "_template",
        "_unannounced",
        "_wanted",
        "clip",
        "timeline",
        "viewers",
    )

    def __init__(
        self, camera: plan.Camera, stream: str, clip: Clip, loop: Loop, reporter: Reporter
    ) -> None:
        self.clip = clip
        self._name, self._stream, self._loop, self._reporter = camera.name, stream, loop, reporter
        self._period = 1 / clip.video.fps
        gops = camera.number % (clip.length // clip.gop) + camera.number * _GOLDEN % 1
        # Whole loops since the clock's zero are left out, which keeps serial numbers small.
        loop_time = clip.length * self._period
        self._epoch = (monotonic() // loop_time) * loop_time - gops * clip.gop * self._period
        self.timeline = Timeline(
            camera.name, camera.number, stream, self._epoch, clip.video.fps, clip.gop
        )
        self._template = stamps.template(reporter.run, camera.number, stream)
        self.viewers: tuple[Viewer, ...] = ()
        self._next: int | None = None  # the serial that a timer is set for
        self._held = False
        self._intruders = 0
        self._unannounced = False
        # The effect on the picture that is asked for, and that which is showing.
        self._wanted = self._shown = ""
        self._frames = clip.loops["quiet"]

    @property
    def next_serial(self) -> int:
        return self._serial_now() + 1 if self._next is None else self._next

    def wall_time(self, serial: int) -> float:
        return self._epoch + serial * self._period + self._reporter.wall

    def add(self, viewer: Viewer) -> None:
        viewer.new = True
        self.viewers += (viewer,)
        self.hold(self._held)

    def remove(self, viewer: Viewer, fate: Fate = "ended") -> None:
        self.viewers = tuple(other for other in self.viewers if other is not viewer)
        if viewer.fate:
            self._turn(viewer, self.next_serial, fate)

    def hold(self, held: bool) -> None:
        self._held = held
        if held and self.viewers:
            self._reporter.exercised(self._name, HoldFrames.name)
            self._interrupt(self.next_serial, "withheld")
        self._wake()

    def show(self, effects: list[str]) -> None:
        """However many intruders are asked for, there is one figure; but each is announced."""
        intruders = effects.count(ShowIntruder.name) if self._stream == "main" else 0
        self._unannounced = intruders > 0 and (self._unannounced or intruders > self._intruders)
        self._intruders = intruders
        self._wanted = next((name for name in LOOP_OF if name in effects), "")
        self._wake()

    def still(self) -> bytes:
        serial = self.next_serial - 1
        if self._shown:
            self._reporter.exercised(self._name, self._shown)
        jpeg = self.clip.still(self._frames[serial % len(self._frames)])
        stamp = self._template % (serial, int(self.wall_time(serial) * 1e6))
        return stamps.insert(jpeg, "mjpeg", stamp)

    def _serial_now(self) -> int:
        return int((monotonic() - self._epoch) / self._period)

    def _has_work(self) -> bool:
        if self.viewers and not self._held:
            return True
        return self._unannounced or self._shown != self._wanted

    def _wake(self) -> None:
        if self._next is None and self._has_work():
            self._next = self._serial_now() + 1
            self._loop.at(self._epoch + self._next * self._period, self._capture)

    def _interrupt(self, serial: int, fate: Fate) -> None:
        for viewer in self.viewers:
            if not viewer.new:
                self._turn(viewer, serial, fate)

    def _turn(self, viewer: Viewer, serial: int, fate: Fate) -> None:
        if fate != viewer.fate:
            viewer.fate = fate
            turn = Turn(
                self._name, self._stream, viewer.client, viewer.number, serial, fate, viewer.udp
            )
            self._reporter.turns.append(turn)

    def _capture(self) -> None:
        serial, reporter = self._next, self._reporter
        assert serial is not None
        due = self._epoch + serial * self._period
        late = monotonic() - due
        into_gop = serial % self.clip.gop
        if not into_gop:
            self._switch_loop()
        if self.viewers and not self._held:
            reporter.late[int(late * 1000)] += 1
            if late > _LATEST:
                self._skip(serial)
                return
            index = self._frames[serial % len(self._frames)]
            stamp = self._template % (serial, int((due + reporter.wall) * 1e6))
            for viewer in self.viewers:
                steady = into_gop and viewer.fate == "sent" and not viewer.outlet.congested
                if steady or self._admits(viewer, serial, into_gop):
                    viewer.deliver(index - viewer.shift, serial, stamp)
        elif not self._has_work():
            self._next = None
            return
        self._next = serial + 1
        self._loop.at(due + self._period, self._capture)

    def _admits(self, viewer: Viewer, serial: int, into_gop: int) -> bool:
        """Whether the viewer gets this frame. Its fate moves on to match."""
        if viewer.outlet.congested:
            viewer.new = False
            self._turn(viewer, serial, "dropped")
        elif not into_gop or (viewer.new and viewer.join != "next-key"):
            viewer.new, viewer.shift = False, into_gop if viewer.join == "fresh-key" else 0
            self._turn(viewer, serial, "sent")
        if viewer.fate == "dropped":
            self._reporter.dropped[self._name] += 1
        return viewer.fate == "sent"

    def _switch_loop(self) -> None:
        if self._shown != self._wanted:
            self._shown = self._wanted
            self._frames = self.clip.loops[LOOP_OF.get(self._shown, "quiet")]
        if self._shown and self.viewers and not self._held:
            self._reporter.exercised(self._name, self._shown)
        if self._unannounced and self._shown == ShowIntruder.name:
            self._unannounced = False
            self._reporter.intruder_shown(self._name)

    def _skip(self, serial: int) -> None:
        self._interrupt(serial, "skipped")
        self._reporter.skipped += self._serial_now() + 1 - serial
        self._next = None
        self._wake()
