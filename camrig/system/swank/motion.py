"""Swank's own detection routine: how much of a picture is new, noise and lighting set aside."""

from functools import cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from camrig.system.swank.alert import Region
from camrig.system.swank.judge import Look
from camrig.system.swank.pictures import Pixels
from camrig.system.swank.sighting import THRESHOLD

Levels = NDArray[np.float32]
Mask = NDArray[np.bool_]

CELLS = 160  # along the longer side: 4x4 pixels at 640x360, with a quarter of a pixel's noise
MIN_CHANGE = 12  # grey levels; above what an encoder does to a flat cell between key frames
_MIN_PIXEL_CHANGE = 16  # the same in a picture so small that no pixels are averaged
MIN_CELLS = 3  # a figure of about 4x12 pixels, which amounts to THRESHOLD
_NOISE_FACTOR = 8  # times the median change: over five standard deviations
_EDGE_SHARE = 0.2  # of the contrast around a cell, which coarse coding moves into it
_LIGHT_SHARE = 0.12  # of a change of light, by which its model may be off
_LIGHT_RADIUS = 6  # cells over which light is taken to be even
_WHITE = 233  # near the top of video's range, where brightness may have been cut off
_SETTLED = 15  # quiet looks in a row, after which the picture is the scene's background
_BLOCK = 6  # cells across the squares in which restlessness is kept
_RESTLESS = 170  # of 255: a place that changed in two of three recent looks is a clock or a tree


class _Memory(msgspec.Struct, array_like=True):
    shape: tuple[int, ...]
    last: bytes
    background: bytes
    quiet: int = 0
    restlessness: bytes = b""  # empty while there is none


_recall = msgspec.msgpack.Decoder(_Memory).decode


def detect(look: Look) -> tuple[float, Region | None]:
    """What differs both from the last look and from the background is a threat, by its area.

    So neither the place that a figure has left counts, nor a thing that has come to rest.
    """
    cells = _shrink(look.grey)
    now = cells.tobytes()
    memory = _recall(look.memory) if look.memory else None
    if memory is None or memory.shape != cells.shape:
        memory = _Memory(cells.shape, now, now)
    last, background = (
        np.frombuffer(one, np.uint8).reshape(cells.shape)
        for one in (memory.last, memory.background)
    )
    least = _MIN_PIXEL_CHANGE if cells is look.grey else MIN_CHANGE
    new = _changed(cells, last, least)
    if new is not None and memory.background != memory.last:
        also = _changed(cells, background, least)
        new = None if also is None else _clustered(new & also)
    new = _without_restless(new, memory)
    memory.quiet = memory.quiet + 1 if new is None else 0
    memory.last = now
    if memory.quiet >= _SETTLED:
        memory.background = now
    look.memory = msgspec.msgpack.encode(memory)
    if new is None:
        return 0.0, None
    area, (height, width) = np.count_nonzero(new), new.shape
    rows, columns = new.nonzero()
    left, top, right, bottom = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    region = left / width, top / height, right / width, bottom / height
    # The root keeps a near figure and a lorry apart at the top of the scale.
    size = float(np.sqrt(area / MIN_CELLS))
    return max(size / (size + 1 / THRESHOLD - 1), THRESHOLD), region


def _shrink(grey: Pixels) -> Pixels:
    """The mean of each square cell."""
    side = min(max(round(max(grey.shape) / CELLS), 1), *grey.shape)
    if side == 1:
        return grey
    height, width = (length // side * side for length in grey.shape)
    wide = np.uint16 if side <= 16 else np.uint32
    bands = grey[:height, :width].reshape(-1, side, width).sum(1, dtype=wide)
    sums = bands[:, ::side] + bands[:, 1::side]
    for offset in range(2, side):
        sums += bands[:, offset::side]
    return np.asarray(sums // (side * side), np.uint8)


def _changed(cells: Pixels, reference: Pixels, least: int) -> Mask | None:
    """The cells whose change neither noise nor light explains, if there are enough."""
    # Nearly every look ends here, for a fiftieth of the cost of the rest.
    if _clustered(np.maximum(cells, reference) - np.minimum(cells, reference) > least) is None:
        return None
    now, then = cells.astype(np.float32), reference.astype(np.float32)
    exposed = _exposed(now, then)
    lit = exposed * (_blur(now) + 8) / (_blur(exposed) + 8)
    error = np.minimum(np.abs(now - exposed), np.abs(now - lit))
    edges = (_EDGE_SHARE + 1.5 * _shake(now, exposed)) * _contrast(exposed)
    allowed = max(least, _NOISE_FACTOR * _median(error)) + edges
    return _clustered(error > allowed + _LIGHT_SHARE * np.abs(exposed - then))


def _exposed(now: Levels, then: Levels) -> Levels:
    """The earlier picture under the tone curve that best gives the present one."""
    x, y = then.ravel()[::7] / 128 - 1, (now - then).ravel()[::7]
    terms = np.stack([np.ones_like(x), x, x * x]).astype(np.float64)
    error, white = np.abs(y - _median(y)), float(now.max())
    usable = now.ravel()[::7] < max(white - 4, _WHITE)
    if not usable.any():
        return now
    for _ in range(3):  # a figure would pull the curve towards itself, so it is left out
        kept = terms * (usable & (error <= 3 * _median(error[usable]) + 2))
        # The added term keeps the curve straight in a picture too flat to measure it.
        curve = np.linalg.solve(kept @ terms.T + np.diag([1e-3, 0.05, 0.5]), kept @ y)
        error = np.abs(y - curve @ terms)
    (constant, linear, square), level = curve.tolist(), then / 128 - 1
    return np.asarray(np.clip(then + constant + level * (linear + square * level), 0, white))


def _shake(now: Levels, then: Levels) -> float:
    """By how much of a cell the whole picture has moved, as when wind rocks the camera."""
    change = (now - then)[1:-1, 1:-1]
    slopes = then[2:, 1:-1] - then[:-2, 1:-1], then[1:-1, 2:] - then[1:-1, :-2]
    # The added term keeps a figure from passing for a shake in a picture without edges.
    shifts = (2 * np.vdot(one, change) / (np.vdot(one, one) + change.size + 1) for one in slopes)
    return min(float(sum(map(abs, shifts))), 1)


def _blur(levels: Levels) -> Levels:
    down, across = (_window(length) for length in levels.shape)
    return down @ levels @ across.T


@cache
def _window(length: int) -> Levels:
    """The matrix that takes the mean of each cell's neighbours along one side."""
    places = np.arange(length)
    near = np.abs(places[:, None] - places) <= _LIGHT_RADIUS
    return np.asarray(near / near.sum(1, keepdims=True), np.float32)


def _contrast(levels: Levels) -> Levels:
    """The greatest step from each cell to one beside it."""
    steps = np.zeros_like(levels)
    for these, its in ((levels, steps), (levels.T, steps.T)):
        step = np.abs(these[1:] - these[:-1])
        np.maximum(its[1:], step, out=its[1:])
        np.maximum(its[:-1], step, out=its[:-1])
    return steps


def _median(values: Levels) -> float:
    sample = values.ravel()[:: max(values.size // 1000, 1) | 1]
    return float(np.partition(sample, len(sample) // 2)[len(sample) // 2])


def _around(mask: Mask) -> Pixels:
    """How many of the nine cells around each are set."""
    ones = mask.view(np.uint8)
    rows = ones.copy()
    rows[1:] += ones[:-1]
    rows[:-1] += ones[1:]
    counts = rows.copy()
    counts[:, 1:] += rows[:, :-1]
    counts[:, :-1] += rows[:, 1:]
    return counts


def _clustered(mask: Mask) -> Mask | None:
    """Without specks; None if nothing else is left."""
    if np.count_nonzero(mask) < MIN_CELLS:
        return None
    cores = mask & (_around(mask) >= MIN_CELLS)
    return mask & (_around(cores) > 0) if cores.any() else None


def _without_restless(new: Mask | None, memory: _Memory) -> Mask | None:
    """Leaves out the places that change at nearly every look, and notes this one's."""
    if new is None and not memory.restlessness:
        return None
    height, width = memory.shape
    stirred = np.zeros((height // _BLOCK + 1, width // _BLOCK + 1), bool)
    before = np.frombuffer(memory.restlessness or bytes(stirred.size), np.uint8)
    before = before.reshape(stirred.shape)
    if new is not None:
        rows, columns = new.nonzero()
        stirred[rows // _BLOCK, columns // _BLOCK] = True
    after = (before * 0.85 + (_around(stirred) > 0) * 38).astype(np.uint8)
    memory.restlessness = after.tobytes() if after.any() else b""
    if new is None:
        return None
    ignored = (_around(before > _RESTLESS) > 0).repeat(_BLOCK, 0).repeat(_BLOCK, 1)
    # What fills much of the picture is no clock, however long it keeps moving.
    if np.count_nonzero(new) > new.size // 100:
        return new
    return _clustered(new & ~ignored[:height, :width])
