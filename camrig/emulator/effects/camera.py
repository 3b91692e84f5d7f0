"""Effects that a farm applies to a camera."""

from typing import ClassVar

from camrig.emulator.effects.base import Effect


class CameraEffect(Effect, frozen=True):
    camera: str
    interrupts: ClassVar[bool] = False  # whether no client could take video meanwhile


class HoldFrames(CameraEffect, frozen=True):
    """The camera sends no video. Its connections stay open."""

    interrupts: ClassVar[bool] = True


class ShutDown(CameraEffect, frozen=True):
    """The camera's firmware is not running: it forgets its connections and refuses new ones."""

    interrupts: ClassVar[bool] = True


class ShowIntruder(CameraEffect, frozen=True):
    """A figure crosses the picture, from the next key frame."""


AnyCameraEffect = HoldFrames | ShutDown | ShowIntruder
