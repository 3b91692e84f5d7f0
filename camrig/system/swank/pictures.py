"""From a chunk's bytes to pixels, and from pixels to a JPEG for spotters."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from io import BytesIO
from types import ModuleType
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from camrig.extras import need
from camrig.system.swank.frames import Codec, is_idr

Pixels = NDArray[np.uint8]
_MAX_WIDTH = 1280  # enough for a spotter, and keeps a record far below its limit
_MAX_PIXELS = 8192 * 4320
_PLANAR_8_BIT = {"gray", "yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}


class Picture(NamedTuple):
    grey: Pixels  # decoded as cheaply as possible
    full: Callable[[], av.VideoFrame]  # put off, because few pictures are ever shown


def decode(codec: Codec, frames: list[bytes], to_show: bool = False) -> Picture:
    """The last of these frames. Raises ValueError if it is damaged."""
    if codec == "mjpeg":
        return _decode_jpeg(frames[-1])
    # Deblocking is a seventh of the work, and no use unless a person or a later frame needs it.
    rough = len(frames) == 1 and not to_show
    frame = _decode_video(codec, frames, rough)
    planar = frame if frame.format.name in _PLANAR_8_BIT else frame.reformat(format="gray")
    luma = planar.planes[0]
    rows = np.frombuffer(memoryview(luma), np.uint8).reshape(-1, luma.line_size)
    grey = rows[: frame.height, : frame.width]
    return Picture(grey, lambda: _decode_video(codec, frames, False) if rough else frame)


@cache
def _decoder(codec: Codec, rough: bool, only_idr: bool) -> av.VideoCodecContext:
    """Serves every camera: a key frame brings its own parameter sets."""
    decoder = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(_MAX_PIXELS), "skip_loop_filter": "all" if rough else "0"}
    return decoder


def _decode_video(codec: Codec, frames: list[bytes], rough: bool) -> av.VideoFrame:
    only_idr = len(frames) == 1 and is_idr(codec, frames[0])
    decoder, last, damaged = _decoder(codec, rough, only_idr), None, False
    # It is drained and reset, so that no picture is held back and taken for another camera's.
    # That frees all its tables, and is needless once an IDR picture has come straight out.
    try:
        for packet in [*map(av.Packet, frames), None]:
            for last in decoder.decode(packet):
                damaged |= last.is_corrupt
            if only_idr and packet and last and not damaged:
                return last
    except av.FFmpegError as error:
        decoder.flush_buffers()
        raise ValueError(error.strerror) from error
    decoder.flush_buffers()
    if last is None or damaged:
        raise ValueError("a frame is damaged")
    return last


@cache
def _simplejpeg() -> ModuleType:
    """Pillow passes over damage, and FFmpeg would lend one camera's tables to the next."""
    need("simplejpeg")
    return import_module("simplejpeg")


def _decode_jpeg(data: bytes) -> Picture:
    simplejpeg = _simplejpeg()
    height, width, _, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    if height * width > _MAX_PIXELS:
        raise ValueError(f"{width}x{height} is too large")

    def pixels(colours: str, least: int) -> Pixels:
        try:
            return np.asarray(simplejpeg.decode_jpeg(data, colours, min_width=least))
        except ValueError as error:
            if "extraneous bytes before marker 0xd9" not in str(error):  # padding, not damage
                raise
            return np.asarray(simplejpeg.decode_jpeg(data, colours, min_width=least, strict=False))

    # libjpeg shrinks as it decodes, for little more than the cost of parsing.
    return Picture(
        pixels("gray", 160)[..., 0], lambda: av.VideoFrame.from_ndarray(pixels("rgb", width))
    )


def encode(frame: av.VideoFrame, quality: int = 80, longest: int = _MAX_WIDTH) -> bytes:
    scale = min(longest / max(frame.width, frame.height), 1)
    width, height = (max(round(side * scale), 1) for side in (frame.width, frame.height))
    # Starting the scaler's threads would take several times as long as its work.
    rgb = frame.to_ndarray(width=width, height=height, format="rgb24", threads=1)
    Image.fromarray(rgb).save(jpeg := BytesIO(), "JPEG", quality=quality)
    return jpeg.getvalue()
