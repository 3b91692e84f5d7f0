from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, ResizePicture


class ResolutionChange(CameraFault):
    """The picture halves in size at the next key frame, in the same session, and returns after."""

    fault: Literal["resolution-change"] = "resolution-change"

    def on(self, camera: str) -> list[AnyEffect]:
        return [ResizePicture(camera)]
