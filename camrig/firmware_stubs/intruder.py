"""A figure that walks to and fro across the picture, and never leaves it."""

import math

import numpy as np

from camrig.firmware_stubs.picture import Picture, planes

# As Y, U and V. Light and dark parts together stand out against any background.
_SKIN, _JACKET, _TROUSERS, _VEST = (165, 108, 152), (42, 120, 165), (28, 138, 124), (215, 50, 138)
_STRIDE = 0.7  # in body heights, for a step with each leg

Point = tuple[float, float]


def draw(picture: Picture, lap: float) -> Picture:
    """A copy with the figure in it, `lap` of the way from the left edge to the right and back."""
    picture = picture.copy()
    height, width = planes(picture)[0].shape
    tall = min(0.55 * height, 0.9 * width)
    margin, top = 0.3 * tall, 0.9 * height - tall
    walked = (1 - abs(2 * (lap % 1) - 1)) * (width - 2 * margin)
    swing = math.sin(2 * math.pi * walked / (_STRIDE * tall))

    def limb(start: Point, end: Point, radius: float, colour: tuple[int, int, int]) -> None:
        """In body heights, from the top of the head."""
        a, b = (complex(margin + walked + x * tall, top + y * tall) for x, y in (start, end))
        for plane, value, scale in zip(planes(picture), colour, (1, 2, 2), strict=True):
            _capsule(plane, a / scale, b / scale, radius * tall / scale, value)

    limb((0, 0.24), (-0.17 * swing, 0.52), 0.035, _JACKET)
    for side in (swing, -swing):
        limb((0, 0.54), (0.18 * side, 0.95), 0.05, _TROUSERS)
    limb((0, 0.26), (0, 0.48), 0.1, _JACKET)
    limb((-0.06, 0.38), (0.06, 0.38), 0.035, _VEST)
    limb((0, 0.24), (0.17 * swing, 0.52), 0.035, _JACKET)
    limb((0, 0.06), (0, 0.075), 0.066, _TROUSERS)
    limb((0, 0.085), (0, 0.11), 0.055, _SKIN)
    return picture


def _capsule(plane: Picture, a: complex, b: complex, radius: float, value: int) -> None:
    """Paints all within `radius` of the line from `a` to `b`, given as x + yj."""

    def extent(one: float, other: float, size: int) -> slice:
        low, high = sorted((one, other))
        return slice(max(0, int(low - radius)), min(size, int(high + radius) + 1))

    window = extent(a.imag, b.imag, plane.shape[0]), extent(a.real, b.real, plane.shape[1])
    y, x = np.ogrid[window]
    offset = x + 1j * y - a
    along = (offset / (b - a)).real.clip(0, 1)
    plane[window][abs(offset - along * (b - a)) <= radius] = value
