from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, HoldFrames


class Stall(CameraFault):
    """Video stops. Connections stay open and pings are answered."""

    fault: Literal["stall"] = "stall"
    bye: bool = False  # RTSP sessions get an RTCP BYE first

    def on(self, camera: str) -> list[AnyEffect]:
        return [HoldFrames(camera, bye=self.bye)]
