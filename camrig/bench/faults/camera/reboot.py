from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, Isolate, ShutDown
from camrig.emulator.model import Duration


class Reboot(CameraFault):
    """Packets vanish, then connections are refused, then service returns with no old sessions.

    The refusals fill the last `boot` of the fault, or its second half if that is shorter. Any
    camera can restart, but these phases are not confirmed on a device. A camera's return is
    reported to hang OpenCV.
    https://github.com/opencv/opencv/issues/22677
    """

    fault: Literal["reboot"] = "reboot"
    boot: Duration = 1
    """How long the refusals last."""

    def on(self, camera: str) -> list[AnyEffect]:
        boot = min(self.boot, self.for_ / 2) if self.for_ else self.boot
        return [Isolate(camera, lead=boot), ShutDown(camera)]
