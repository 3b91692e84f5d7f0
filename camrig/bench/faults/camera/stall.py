from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, HoldFrames


class Stall(CameraFault):
    """Video stops. Connections stay open and pings are answered.

    With `bye`, it is reported of a DoorBird after some hours, and leaves FFmpeg waiting for good.
    No device is confirmed to fall silent without a BYE while it still answers requests.
    https://github.com/koush/scrypted/issues/1480
    """

    fault: Literal["stall"] = "stall"
    bye: bool = False
    """RTSP sessions get an RTCP BYE first."""

    def on(self, camera: str) -> list[AnyEffect]:
        return [HoldFrames(camera, bye=self.bye)]
