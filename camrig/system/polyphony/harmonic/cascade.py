"""Turns rows of pixels into tiles of every level, holding one row of tiles for each."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from camrig.system.polyphony.harmonic.layout import (
    OVERLAP,
    QUALITY,
    TILE,
    Size,
    span,
    tile_key,
    tile_rows,
    tiles_across,
)

Pixels = NDArray[np.uint8]  # rows, columns, and one or three channels
Save = Callable[[str, bytes], None]


def halve(rows: Pixels) -> Pixels:
    """The rounded mean of each square of four. An odd last row or column counts twice."""
    if len(rows) % 2:
        rows = np.concatenate([rows, rows[-1:]])
    height, width, channels = rows.shape
    if width % 2:
        rows = np.concatenate([rows, rows[:, -1:]], axis=1)
    flat = rows.reshape(height, -1)
    pairs = np.add(flat[0::2], flat[1::2], dtype=np.uint16)
    # Adding every pixel to its neighbour is twice the work needed, but all of it is vectorised.
    sums = pairs[:, :-channels] + pairs[:, channels:]
    sums += 2
    sums >>= 2
    half = np.empty((height // 2, (width + 1) // 2, channels), np.uint8)
    for channel in range(channels):
        half[:, :, channel] = sums[:, channel :: 2 * channels]
    return half


def _halved(strips: Iterable[Pixels]) -> Iterator[Pixels]:
    odd: Pixels | None = None
    for strip in strips:
        rows = strip if odd is None else np.concatenate([odd, strip])
        even = len(rows) & ~1
        odd = rows[even:] if even < len(rows) else None
        if even:
            yield halve(rows[:even])
    if odd is not None:
        yield halve(odd)


def _tiled(
    strips: Iterable[Pixels], size: Size, y: int, own: range, save: Save
) -> Iterator[Pixels]:
    """Passes on strips that start at row `y`, and saves the rows of tiles in `own`."""
    row, buffer = own.start, None
    for strip in strips:
        if buffer is None:
            buffer = np.empty((min(TILE + 2 * OVERLAP, size.height), *strip.shape[1:]), np.uint8)
        below = y + len(strip)
        while row < own.stop:
            top, bottom = span(row, size.height)
            start, end = max(top, y), min(bottom, below)
            if start < end:
                buffer[start - top : end - top] = strip[start - y : end - y]
            if below < bottom:
                break
            _save_row(buffer[: bottom - top], size, row, save)
            row += 1
            shared = buffer[span(row, size.height)[0] - top : bottom - top]
            buffer[: len(shared)] = shared
        y = below
        yield strip


def _save_row(rows: Pixels, size: Size, row: int, save: Save) -> None:
    space, sampling = ("GRAY", "Gray") if rows.shape[2] == 1 else ("RGB", "420")
    level = size.level
    for column in range(tiles_across(size.width)):
        tile = rows[:, slice(*span(column, size.width))]
        save(tile_key(level, column, row), simplejpeg.encode_jpeg(tile, QUALITY, space, sampling))


def needed(size: Size, band: range, levels: int) -> range:
    """The rows to give `cascade`: the band, and enough around it for its tiles' overlap."""
    margin = OVERLAP << levels
    return range(max(band.start - margin, 0), min(band.stop + margin, size.height))


def cascade(strips: Iterable[Pixels], size: Size, band: range, levels: int, save: Save) -> Pixels:
    """Saves a band's tiles of the largest `levels` levels, and returns its rows of the next.

    A band that is not the whole image must start and end between tiles on all of those levels.
    """
    first = needed(size, band, levels).start
    for depth in range(levels):
        own = tile_rows(band, depth)
        strips = _halved(_tiled(strips, size.halved(depth), first >> depth, own, save))
    # Kept in a list, the strips would pin the heap between the large ones that they came from.
    rest = bytearray()
    for strip in strips:
        rest += strip.data
    rows = np.frombuffer(rest, np.uint8).reshape(-1, *strip.shape[1:])
    return rows[(band.start - first) >> levels : -(-(band.stop - first) >> levels)]
