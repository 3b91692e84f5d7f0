from typing import Annotated, ClassVar, Literal

from pydantic import Field

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, JumpTimestamps
from camrig.emulator.model import Duration


class TimestampJump(CameraFault):
    """RTP time steps back or forward once, in sessions now playing, or repeats while this lasts.

    Steps back of some seconds are reported of a Wyze Cam v3 with Thingino's Raptor streamer; no
    device is confirmed to step forward or repeat. RTP time must rise steadily (RFC 3550, 5.1).
    https://github.com/gtxaspec/raptor/issues/43
    """

    fault: Literal["timestamp-jump"] = "timestamp-jump"
    protocols: ClassVar[tuple[str, ...]] = ("rtsp",)
    direction: Literal["back", "forward", "repeat"] = "back"
    """With `repeat`, time stands still."""
    by: Annotated[Duration, Field(gt=0)] = 10
    """The size of the step."""

    def on(self, camera: str) -> list[AnyEffect]:
        sign = {"back": -1, "forward": 1, "repeat": 0}[self.direction]
        return [JumpTimestamps(camera, seconds=sign * self.by)]
