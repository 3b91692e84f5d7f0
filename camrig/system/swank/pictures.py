"""From a chunk's bytes to pixels, and from pixels to a JPEG for spotters."""

from collections.abc import Callable
from typing import NamedTuple

import av
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from camrig.system.swank import mpegts
from camrig.system.swank.messages import Packing

Grey = NDArray[np.uint8]
_MAX_WIDTH = 1280  # enough for a spotter, and keeps a record far below its limit
_MAX_PIXELS = 8192 * 4320
_PASS_THROUGH = 512 << 10  # a camera's own JPEG is served as it is up to this size
_PLANAR_8_BIT = {"gray", "yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}


class Picture(NamedTuple):
    grey: Grey
    jpeg: Callable[[], bytes]  # put off, because few pictures are ever shown


class Decoder:
    """Serves every camera: a key frame brings its own parameter sets."""

    def __init__(self) -> None:
        self._h264 = av.CodecContext.create("h264", "r")
        self._h264.thread_count = 1
        self._h264.options = {"max_pixels": str(_MAX_PIXELS)}

    def decode(self, packing: Packing, data: bytes) -> Picture:
        """Raises ValueError unless `data` is one undamaged picture."""
        if packing == "jpeg":
            return _decode_jpeg(data)
        stream = mpegts.unpack(data) if packing == "mpegts" else data
        try:
            # Drained each time, so that no picture is held back and taken for another camera's.
            frames = self._h264.decode(av.Packet(stream)) + self._h264.decode(None)
        except av.FFmpegError as error:
            raise ValueError(error.strerror) from error
        finally:
            self._h264.flush_buffers()
        if not frames or frames[0].is_corrupt:
            raise ValueError("the key frame is damaged")
        frame = frames[0]
        luma = (
            frame if frame.format.name in _PLANAR_8_BIT else frame.reformat(format="gray")
        ).planes[0]
        rows = np.frombuffer(memoryview(luma), np.uint8).reshape(-1, luma.line_size)
        return Picture(rows[: frame.height, : frame.width], lambda: _encode(frame))


def _decode_jpeg(data: bytes) -> Picture:
    height, width, _, _ = simplejpeg.decode_jpeg_header(data)
    if height * width > _MAX_PIXELS:
        raise ValueError(f"{width}x{height} is too large")

    def jpeg() -> bytes:
        if len(data) <= _PASS_THROUGH:
            return data
        return _encode(av.VideoFrame.from_ndarray(simplejpeg.decode_jpeg(data), format="rgb24"))

    # The smallest scale that libjpeg offers above this size costs little more than parsing.
    return Picture(simplejpeg.decode_jpeg(data, "gray", min_width=80, min_height=45)[..., 0], jpeg)


def _encode(frame: av.VideoFrame) -> bytes:
    scale = min(_MAX_WIDTH / max(frame.width, frame.height), 1)
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24")
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 80, colorsubsampling="420"))
