from typing import Annotated, ClassVar, Literal

from pydantic import Field

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, JumpTimestamps
from camrig.emulator.model import Duration


class TimestampJump(CameraFault):
    """RTP time steps back or forward once, in sessions now playing, or repeats while this lasts."""

    fault: Literal["timestamp-jump"] = "timestamp-jump"
    protocols: ClassVar[tuple[str, ...]] = ("rtsp",)
    direction: Literal["back", "forward", "repeat"] = "back"
    by: Annotated[Duration, Field(gt=0)] = 10

    def on(self, camera: str) -> list[AnyEffect]:
        sign = {"back": -1, "forward": 1, "repeat": 0}[self.direction]
        return [JumpTimestamps(camera, seconds=sign * self.by)]
