"""The synthetic scene: a yard in front of a row of buildings, where only sensor noise moves."""

from collections.abc import Iterator

import numpy as np

from camrig.firmware_stubs.picture import Picture, from_rgb, planes

# Without noise an encoder has nothing to spend its bitrate on.
_SIGMA = 3
_NOISE_LIMIT = 4 * _SIGMA


def pictures(width: int, height: int, seed: int, count: int) -> Iterator[Picture]:
    random = np.random.default_rng(abs(seed))
    yard = _yard(width, height, random)
    luma = planes(yard)[0]
    luma.clip(_NOISE_LIMIT, 255 - _NOISE_LIMIT, out=luma)
    # Drawing noise costs more than encoding it, so each frame takes a slice of one long draw.
    # Negative values wrap, and the clipping above makes the sum wrap back.
    draw = random.standard_normal(3 * luma.size, np.float32) * _SIGMA
    noise = draw.round().clip(-_NOISE_LIMIT, _NOISE_LIMIT).astype(np.int8).view(np.uint8)
    for start in random.integers(2 * luma.size, size=count):
        picture = yard.copy()
        picture[:height] += noise[start : start + luma.size].reshape(luma.shape)
        yield picture


def _yard(width: int, height: int, random: np.random.Generator) -> Picture:
    horizon = 0.45
    rows = np.linspace(0, 1, height)[:, None, None]
    sky = np.array([140, 175, 220]) + rows * np.array([130, 90, 30])
    ground = np.array([118, 118, 112]) + rows * 45
    rgb = np.where(rows < horizon, sky, ground).astype(np.uint8).repeat(width, axis=1)

    def box(left: float, top: float, right: float, bottom: float, colour: object) -> None:
        down = slice(round(top * height), round(bottom * height))
        rgb[down, round(left * width) : round(right * width)] = colour

    left = 0.0
    while left < 1:
        right, top = left + random.uniform(0.15, 0.3), random.uniform(0.06, 0.25)
        wall = random.integers(135, 190) + random.integers(0, 18) * np.array([2, 0, -2])
        box(left, top, right, horizon, wall)
        box(left, top, right, top + 0.02, wall // 2)
        for x in np.arange(left + 0.025, right - 0.04, 0.055):
            for y in np.arange(top + 0.05, horizon - 0.07, 0.1):
                box(x, y, x + 0.028, y + 0.055, (70, 88, 108))
        left = right + random.uniform(0.01, 0.05)
    box(0, horizon, 1, horizon + 0.05, (96, 132, 80))
    for x in np.arange(random.uniform(0.03, 0.12), 1, 0.16):
        box(x, 0.74, x + 0.006, 0.95, (220, 220, 210))
    return from_rgb(rgb)
