"""A group of cameras, as a scenario gives it."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from camrig.emulator.camera_plan import Camera
from camrig.emulator.model import (
    Duration,
    FilePath,
    Mistake,
    Model,
    OneOrMore,
    Rate,
)
from camrig.emulator.nic import Nic
from camrig.errors import suggest
from camrig.firmware_stubs import video as firmware

MOST_CAMERAS = 20_000
_PORT_RATE = 10**8


class Video(Model):
    codec: str = "h264"
    size: str = "640x360"
    fps: Annotated[float, Field(ge=0.1, le=120)] = 15
    bitrate: Rate | None = None
    gop: int | None = None  # frames from one key frame to the next; two seconds' worth if not given
    vbr: bool = False

    def settings(self) -> firmware.Video:
        if not (size := re.fullmatch(r"(\d{1,5}) ?[xX\u00d7] ?(\d{1,5})", self.size)):
            raise Mistake(f'"{self.size}" is not a size: write it like 640x360', "size")
        codec = self.codec.lower().replace(".", "")
        if codec not in firmware.CODECS:
            raise Mistake(f'no codec "{self.codec}"; {suggest(codec, firmware.CODECS)}', "codec")
        width, height = int(size[1]), int(size[2])
        bitrate = self.bitrate or firmware.default_bitrate(codec, width, height, self.fps)
        gop = max(round(2 * self.fps), 1) if self.gop is None else self.gop
        return firmware.Video(codec, width, height, self.fps, bitrate, gop, self.vbr)

    @model_validator(mode="after")
    def _encodable(self) -> Self:
        firmware.check(self.settings())
        return self


class Ramp(Model):
    """The group's cameras are switched on `step` at a time."""

    step: Annotated[int, Field(ge=1)]
    every: Annotated[Duration, Field(gt=0)]


class Cameras(Model):
    """A group of like cameras, named GROUP-1, GROUP-2 and so on."""

    count: Annotated[int, Field(ge=1, le=MOST_CAMERAS)] = 1
    model: str = "generic"
    password: Annotated[str, Field(min_length=1)] | None = None
    quirks: Annotated[list[str], OneOrMore] = []
    ramp: Ramp | None = None
    video: Video = Field(default_factory=Video)
    footage: FilePath | None = None
    nic: Nic = Field(default_factory=Nic)

    def names(self, group: str) -> list[str]:
        return [f"{group}-{number}" for number in range(1, self.count + 1)]

    def film(self) -> firmware.Footage:
        return firmware.Footage(self.video.settings(), str(self.footage or "") or None)

    def planned(self, number: int, **node: Any) -> Camera:
        """One of them, as yet without its clip. `node` has its name, zone and addresses."""
        return Camera(**node, nic=self.nic.shape(_PORT_RATE), number=number, clip="")
