"""A picture before encoding: planar 4:2:0 in video range, as one array of 1.5 x height rows."""

from io import BytesIO

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Picture = NDArray[np.uint8]


def planes(picture: Picture) -> tuple[Picture, Picture, Picture]:
    """Views of Y, U and V."""
    height, width = picture.shape[0] * 2 // 3, picture.shape[1]
    u, v = picture[height:].reshape(2, height // 2, width // 2)
    return picture[:height], u, v


def from_rgb(rgb: NDArray[np.uint8]) -> Picture:
    frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
    return np.array(frame.to_ndarray(format="yuv420p"), np.uint8)


def to_frame(picture: Picture) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(picture, format="yuv420p")


def resized(picture: Picture, width: int, height: int) -> Picture:
    return np.array(to_frame(picture).reformat(width, height).to_ndarray(), np.uint8)


# JPEG uses all of 0 to 255, where video has luma from 16 to 235 and chroma from 16 to 240.
_FULL_LUMA = ((np.arange(256) - 16) * 255 / 219).round().clip(0, 255).astype(np.uint8)
_FULL_CHROMA = ((np.arange(256) - 128) * 255 / 224 + 128).round().clip(0, 255).astype(np.uint8)


def to_jpeg(picture: Picture, quality: int) -> bytes:
    y, *colours = planes(picture)
    bands = [Image.fromarray(_FULL_LUMA.take(y))]
    for colour in colours:  # Pillow wants it at full size, and halves it again without loss
        half = Image.fromarray(_FULL_CHROMA.take(colour))
        bands.append(half.resize(bands[0].size, Image.Resampling.NEAREST))
    Image.merge("YCbCr", bands).save(jpeg := BytesIO(), "JPEG", quality=quality)
    return jpeg.getvalue()
