from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, FreezePicture


class Freeze(CameraFault):
    """One picture repeats, from the next key frame. Bytes flow and time stamps run on."""

    fault: Literal["freeze"] = "freeze"

    def on(self, camera: str) -> list[AnyEffect]:
        return [FreezePicture(camera)]
