from random import Random
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from camrig.bench.faults.base import CameraFault
from camrig.emulator.effects import AnyEffect, LosePackets
from camrig.emulator.model import Share
from camrig.emulator.targets import Targets


class RtpLoss(CameraFault):
    """RTP packets over UDP go missing, and leave gaps in the sequence. TCP is left alone.

    This is the network's doing, with any camera, and breaks no rule. Users see it as smeared
    pictures.
    https://github.com/ZoneMinder/zoneminder/issues/811
    """

    fault: Literal["rtp-loss"] = "rtp-loss"
    protocols: ClassVar[tuple[str, ...]] = ("rtsp",)
    transport: ClassVar[str | None] = "udp"
    loss: Annotated[Share, Field(gt=0)] = 0.05
    """Of the packets."""

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        cameras = self.choose(targets.cameras(self.target), random)
        return [LosePackets(it, share=self.loss, seed=random.getrandbits(32)) for it in cameras]
