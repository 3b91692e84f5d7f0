from typing import Literal

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, ShowIntruder


class Intruder(CameraFault):
    """A figure crosses the picture, from the next key frame. The stream is otherwise sound."""

    fault: Literal["intruder"] = "intruder"

    def on(self, camera: str) -> list[AnyEffect]:
        return [ShowIntruder(camera)]
