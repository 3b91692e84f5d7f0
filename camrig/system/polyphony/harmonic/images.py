"""Reads any image that libvips can, upright and in 8-bit grey or sRGB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyvips

from camrig.system.polyphony.errors import Hopeless
from camrig.system.polyphony.harmonic import small_jpeg
from camrig.system.polyphony.harmonic.cascade import Pixels
from camrig.system.polyphony.harmonic.layout import Size

_STRIP = 1 << 20  # bytes; small enough to stay in the processor's cache while it is halved
_WIDEST = 500_000  # the rows of tiles being filled then take 770 MB

# The cache goes by file name, so it would serve an image that has since changed.
pyvips.cache_set_max(0)


class Picture(Protocol):
    @property
    def size(self) -> Size: ...

    def strips(self, rows: range) -> Iterator[Pixels]: ...


class Streamed:
    """An image of libvips, which decodes rows as they are asked for."""

    def __init__(self, image: Any) -> None:
        self._image = image
        self.size = Size(image.width, image.height)

    def strips(self, rows: range) -> Iterator[Pixels]:
        width, channels = self.size.width, self._image.bands
        step = max(_STRIP // (width * channels) & ~15, 16)
        region = pyvips.Region.new(self._image)
        if self._image.get_typeof("vips-sequential"):
            # Asked to jump, libvips would hold all the rows that it passes over in memory.
            for top in range(0, rows.start, step):
                region.fetch(0, top, 1, 1)
        for top in range(rows.start, rows.stop, step):
            data = region.fetch(0, top, width, min(step, rows.stop - top))
            yield np.frombuffer(data, np.uint8).reshape(-1, width, channels)


class _Decoded(NamedTuple):
    pixels: Pixels

    @property
    def size(self) -> Size:
        return Size(self.pixels.shape[1], len(self.pixels))

    def strips(self, rows: range) -> Iterator[Pixels]:
        yield self.pixels[rows.start : rows.stop]


@contextmanager
def opened(path: str) -> Iterator[Picture]:
    """Raises Hopeless, on opening or later, for an image that is broken."""
    with open(path, "rb") as file:
        # By descriptor: libvips takes a name's "[...]" for options, and wants it in UTF-8.
        name = f"/proc/self/fd/{file.fileno()}"
        if not os.fstat(file.fileno()).st_size:
            raise Hopeless("the file is empty")
        if (pixels := small_jpeg.decode(file)) is not None:
            yield _Decoded(pixels)
            return
        try:
            image = pyvips.Image.new_from_file(name, access="sequential", fail_on="error")
            if image.get_typeof("orientation") and image.get("orientation") != 1:
                image = pyvips.Image.new_from_file(name, fail_on="error").autorot()
            if image.width > _WIDEST:
                raise Hopeless(f"it is {image.width} pixels wide, and the limit is {_WIDEST}")
            yield Streamed(_displayable(image))
        except pyvips.Error as error:
            lines = dict.fromkeys((error.detail or error.message).strip().splitlines())
            cause = "; ".join(lines).replace(f'"{name}"', "it").replace(name, "the file")
            # Turning a large image goes through a temporary file, and that can fail for a while.
            raise (OSError if "unix error" in cause else Hopeless)(cause) from error


def _displayable(image: Any) -> Any:
    if image.coding == "rad":
        image = image.rad2float()
    if image.interpretation in ("multiband", "matrix") or (
        image.format == "ushort" and image.interpretation in ("b-w", "srgb")
    ):
        spaces = ("grey16", "rgb16") if image.format == "ushort" else ("b-w", "srgb")
        image = image.copy(interpretation=spaces[image.bands >= 3])
    grey = image.interpretation in ("b-w", "grey16")
    if not grey and image.get_typeof("icc-profile-data"):
        # Tiles carry no profile. One that is unusable leaves the colours as they are.
        with suppress(pyvips.Error):
            image = image.icc_transform("srgb", embedded=True, depth=8)
    space, channels = ("b-w", 1) if grey else ("srgb", 3)
    if image.interpretation != space:
        image = image.colourspace(space)
    if image.bands > channels:
        image = image[: channels + 1].flatten(background=255)
    return image if image.format == "uchar" else image.cast("uchar")
