from typing import Annotated, ClassVar, Literal

from pydantic import Field

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, StepClock
from camrig.emulator.model import Duration


class ClockStep(CameraFault):
    """The time of day in RTCP sender reports is off while this lasts. RTP time runs on.

    Reported of Dahua's Starlight cameras when they set their clock. It upsets FFmpeg only in a
    session that has sound too. It breaks no rule.
    https://github.com/scottlamb/moonfire-nvr/issues/36
    """

    fault: Literal["clock-step"] = "clock-step"
    protocols: ClassVar[tuple[str, ...]] = ("rtsp",)
    direction: Literal["back", "forward"] = "back"
    """Which way the clock is off."""
    by: Annotated[Duration, Field(gt=0)] = 3600
    """How far."""

    def on(self, camera: str) -> list[AnyEffect]:
        return [StepClock(camera, seconds=-self.by if self.direction == "back" else self.by)]
