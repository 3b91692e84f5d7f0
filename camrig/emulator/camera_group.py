"""A group of cameras, as a scenario gives it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from camrig.emulator.camera_plan import Camera
from camrig.emulator.model import (
    Duration,
    FilePath,
    Mistake,
    Model,
    OneOrMore,
    Rate,
    below,
)
from camrig.emulator.nic import Nic
from camrig.errors import suggest
from camrig.firmware_stubs import catalogue
from camrig.firmware_stubs import video as firmware
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirk import Quirk, Quirks
from camrig.firmware_stubs.quirks import quirks_of

MOST_CAMERAS = 20_000
_PORT_RATE = 10**8


class Video(Model):
    """A camera's main stream. Its model may have other defaults."""

    codec: str = "h264"
    """`h264`, `h265` or `mjpeg`."""
    size: str = "640x360"
    """Width and height: even, from 64 to 4096."""
    fps: Annotated[float, Field(ge=0.1, le=120)] = 15
    """Frames a second."""
    bitrate: Rate | None = None
    """Without it, one that suits the codec, size and frame rate. One that the codec cannot meet is
    refused."""
    gop: int | None = None
    """Frames from one key frame to the next. Without it, two seconds' worth."""
    vbr: bool = False
    """Variable bitrate."""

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
    """Cameras in each step."""
    every: Annotated[Duration, Field(gt=0)]
    """From one step to the next."""


class Cameras(Model):
    """A group of like cameras, named GROUP-1, GROUP-2 and so on."""

    count: Annotated[int, Field(ge=1, le=MOST_CAMERAS)] = 1
    """How many."""
    model: str = "generic"
    """Whose paths, defaults and habits they have."""
    password: Annotated[str, Field(min_length=1)] | None = None
    """The user is `admin`. The inventory's URLs include both."""
    auth: Literal["basic", "digest", "digest-sha256"] | None = None
    """The only scheme offered and accepted. Without it, `digest`, which is MD5."""
    quirks: Annotated[list[str], OneOrMore] = []
    """Standing bad habits."""
    ramp: Ramp | None = None
    """Switches the cameras on in steps."""
    video: Video = Field(default_factory=Video)
    """Overrides the model's."""
    audio: Literal["aac", "g711", "g711a"] | None = None
    """A quiet tone, over RTSP. `g711` is µ-law."""
    footage: FilePath | None = None
    """A video file or a still. Without it, a synthetic scene."""
    nic: Nic = Field(default_factory=Nic)
    """Each camera's network card."""

    @model_validator(mode="before")
    @classmethod
    def _video_of_model(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("model"), str):
            return data
        with below("model"):
            usual = dict(CameraModel.named(data["model"]).video)
        given = data.get("video") or {}
        given = given.model_dump(exclude_unset=True) if isinstance(given, Video) else given
        if not isinstance(given, dict):
            return data
        if given.keys() & {"codec", "size", "fps"}:
            usual.pop("bitrate", None)
        if "fps" in given:
            usual.pop("gop", None)
        return data | {"video": usual | given}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model, video = CameraModel.named(self.model), self.video.settings()
        for place, name in enumerate(self.quirks):
            with below("quirks", place):
                self._check_quirk(Quirk.named(name))
        with below("quirks"):
            firmware.check(self.films()[0].video)
            catalogue.sources([model, *quirks_of(model, self.quirks)])
        if self.password and not model.auth:
            raise Mistake(f"the model {self.model} takes no password: remove it", "password")
        if self.auth and not self.password:
            raise Mistake("`auth` says how to ask for a password: give a `password` too", "auth")
        if self.audio and not model.rtsp_paths:
            raise Mistake(f"audio needs RTSP, which the model {self.model} lacks", "audio")
        if video.codec not in model.codecs:
            raise Mistake(f"use {' or '.join(model.codecs)} with {self.model}", "video", "codec")
        return self

    def _check_quirk(self, quirk: type[Quirk]) -> None:
        if self.video.settings().codec not in quirk.codecs:
            raise ValueError(f"{quirk.name} needs the codec {' or '.join(quirk.codecs)}")
        if quirk.needs_password and not self.password:
            raise ValueError(f"{quirk.name} needs a `password`")
        if "http" not in quirk.protocols and not CameraModel.named(self.model).rtsp_paths:
            raise ValueError(f"{quirk.name} needs a model with RTSP and ONVIF, not {self.model}")

    def names(self, group: str) -> list[str]:
        return [f"{group}-{number}" for number in range(1, self.count + 1)]

    def films(self) -> list[firmware.Footage]:
        """For the main stream, and the sub stream if there is one."""
        model, videos = CameraModel.named(self.model), [self.video.settings()]
        if "sub" in model.rtsp_paths:
            fps = min(model.sub_fps, self.video.fps)
            videos.append(firmware.smaller(videos[0], fps, max(1, round(model.sub_gop * fps))))
        quirks, source = Quirks(quirks_of(model, self.quirks)), str(self.footage or "") or None
        return [firmware.Footage(quirks.apply("video", video), source) for video in videos]

    def planned(self, number: int, **node: Any) -> Camera:
        """One of them, as yet without its clips. `node` has its name, zone and addresses."""
        model = CameraModel.named(self.model)
        return Camera(
            **node,
            nic=self.nic.shape(_PORT_RATE),
            number=number,
            port=model.http_port,
            model=self.model,
            password=self.password,
            auth=self.auth,
            audio=self.audio,
            quirks=self.quirks,
            plugins=catalogue.sources([model, *quirks_of(model, self.quirks)]),
        )
