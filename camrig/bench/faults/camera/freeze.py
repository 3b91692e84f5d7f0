from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, FreezePicture


class Freeze(CameraFault):
    """One picture repeats, from the next key frame. Bytes flow and time stamps run on.

    No device is confirmed to do it. One report has frozen pictures at an unchanged bitrate, from
    unnamed cameras, but its cause was not found. It breaks no rule.
    https://github.com/bluenviron/mediamtx/issues/196
    """

    fault: Literal["freeze"] = "freeze"

    def on(self, camera: str) -> list[AnyEffect]:
        return [FreezePicture(camera)]
