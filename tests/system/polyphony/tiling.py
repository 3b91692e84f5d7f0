"""Images for Harmonic's tests, and a way to tile them without a queue."""

import numpy as np
import pyvips

from camrig.system.polyphony.harmonic import handler
from camrig.system.polyphony.harmonic.tiling import Tiling

RED, BLUE = [200, 40, 30], [40, 60, 160]


def blocks(width, height, bands=3):
    """Sharp edges everywhere, so that a tile one pixel out of place is far from right."""
    random, shape = np.random.default_rng(1), (height // 5 + 1, width // 5 + 1)
    coarse = random.integers(0, 200, (*shape, 1)) + np.array([50, 20, 0][:bands])
    pixels = coarse.astype(np.uint8).repeat(5, 0).repeat(5, 1)[:height, :width]
    return pyvips.Image.new_from_array(pixels, interpretation="srgb" if bands == 3 else "b-w")


def halves():
    """Red on the left and blue on the right."""
    pixels = np.array([[RED] * 40 + [BLUE] * 40] * 40, np.uint8)
    return pyvips.Image.new_from_array(pixels, interpretation="srgb")


def work(tasks):
    while tasks:
        tasks += handler.handle(tasks.pop(0)).result()


def tile(source, out, region=128):
    work([job.text for job in Tiling([str(source)], str(out), region).jobs])


def tiles(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*.jpeg")}
