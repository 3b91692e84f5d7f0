"""Effects that a farm applies to a camera."""

from typing import ClassVar

from camrig.emulator.effects.base import Effect


class CameraEffect(Effect, frozen=True):
    camera: str
    name: ClassVar[str]  # in `Exercised` events
    interrupts: ClassVar[bool] = False  # whether no client could take video meanwhile


class HoldFrames(CameraEffect, frozen=True):
    """The camera sends no media. Its connections stay open."""

    name: ClassVar[str] = "stall"
    interrupts: ClassVar[bool] = True
    bye: bool = False  # RTSP sessions get an RTCP BYE first


class ShutDown(CameraEffect, frozen=True):
    """The camera's firmware is not running: it forgets its connections and refuses new ones."""

    name: ClassVar[str] = "reboot"
    interrupts: ClassVar[bool] = True


class ShowIntruder(CameraEffect, frozen=True):
    """A figure crosses the picture, from the next key frame."""

    name: ClassVar[str] = "intruder"


class FreezePicture(CameraEffect, frozen=True):
    """From the next key frame, one picture repeats. Stamps go on counting."""

    name: ClassVar[str] = "freeze"


class ResizePicture(CameraEffect, frozen=True):
    """From the next key frame, the picture has another size."""

    name: ClassVar[str] = "resolution-change"


class JumpTimestamps(CameraEffect, frozen=True):
    """The RTP clocks of sessions now playing step once. With no step, they stand still."""

    name: ClassVar[str] = "timestamp-jump"
    seconds: float = 0.0


class StepClock(CameraEffect, frozen=True):
    """The time of day in sender reports is off by so much."""

    name: ClassVar[str] = "clock-step"
    seconds: float = 0.0


class LosePackets(CameraEffect, frozen=True):
    """That share of RTP packets over UDP is numbered but never sent."""

    name: ClassVar[str] = "rtp-loss"
    share: float = 0.0
    seed: int = 0


AnyCameraEffect = (
    HoldFrames
    | ShutDown
    | ShowIntruder
    | FreezePicture
    | ResizePicture
    | JumpTimestamps
    | StepClock
    | LosePackets
)
