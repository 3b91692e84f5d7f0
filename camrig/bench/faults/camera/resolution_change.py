from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, ResizePicture


class ResolutionChange(CameraFault):
    """The picture halves in size at the next key frame, in the same session, and returns after.

    Reported of unnamed cameras when their settings are changed. It breaks no rule (RFC 6184, 8.4).
    https://github.com/scottlamb/moonfire-nvr/issues/42
    https://github.com/scottlamb/moonfire-nvr/issues/217
    """

    fault: Literal["resolution-change"] = "resolution-change"

    def on(self, camera: str) -> list[AnyEffect]:
        return [ResizePicture(camera)]
