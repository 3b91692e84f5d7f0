"""How much of a picture is new, once noise and lighting are set aside."""

import numpy as np
from numpy.typing import NDArray

from camrig.system.swank.pictures import Grey

COLUMNS = 80  # cells of 8x8 pixels at 640x360, whose mean has an eighth of a pixel's noise
MIN_CHANGE = 12  # grey levels; above what a starved encoder does to a cell between key frames
NOISE_FACTOR = 8  # times the median change, which is over five standard deviations
MIN_CELLS = 4  # a figure of about 8x32 pixels
THRESHOLD = 0.1  # the threat that MIN_CELLS amount to, and the least that is reported


def shrink(grey: Grey) -> Grey:
    """The mean of each square cell."""
    side = max(min(grey.shape[1] // COLUMNS, grey.shape[0]), 1)
    rows, columns = grey.shape[0] // side, grey.shape[1] // side
    bands = grey[: rows * side, : columns * side].reshape(rows, side, -1).sum(1, dtype=np.uint16)
    cells = bands.reshape(rows, columns, side).astype(np.float32) @ np.ones(side, np.float32)
    return np.asarray(np.rint(cells / side**2), np.uint8)


def threat(cells: Grey, earlier: list[Grey]) -> float:
    """From 0 to 1, by the area that differs from every one of the earlier pictures.

    With two of them, the place that a figure has just left does not count.
    """
    new = np.ones(cells.shape, bool)
    for reference in earlier:
        new &= _changed(cells, reference)
        if np.count_nonzero(new) < MIN_CELLS:
            return 0.0
    area = np.count_nonzero(new & (_neighbours(new) >= 2)) if earlier else 0
    return float(area / (area + MIN_CELLS * (1 / THRESHOLD - 1)))


def _changed(cells: Grey, reference: Grey) -> NDArray[np.bool_]:
    now, then = cells.ravel().astype(np.float32), reference.ravel().astype(np.float32)
    error = _unexplained(now, then, np.ones_like(now))
    if error.max() > MIN_CHANGE:
        # A figure pulls the first fit towards itself; the second leaves it out.
        error = _unexplained(now, then, (error <= 3 * _median(error)).astype(np.float32))
        return (error > max(MIN_CHANGE, NOISE_FACTOR * _median(error))).reshape(cells.shape)
    return np.zeros(cells.shape, bool)


def _unexplained(
    now: NDArray[np.float32], then: NDArray[np.float32], weights: NDArray[np.float32]
) -> NDArray[np.float32]:
    """What is left of each cell's change after the best gain and offset for the whole picture."""
    total = weights.sum()
    now, then = now - now @ weights / total, then - then @ weights / total
    weighted = then * weights
    # The added term draws the gain to 1 in a picture too flat to measure it.
    gain = (weighted @ now + total) / (weighted @ then + total)
    error: NDArray[np.float32] = np.abs(now - gain * then)
    return error


def _median(values: NDArray[np.float32]) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _neighbours(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """How many of the eight cells around each one are set."""
    padded = np.pad(mask.astype(np.uint8), 1)
    columns = padded[:-2] + padded[1:-1] + padded[2:]
    return np.asarray(columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:] - mask, np.uint8)
