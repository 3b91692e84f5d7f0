"""Turns rows of pixels into tiles of every level, holding one row of tiles for each."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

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
    if channels == 1:
        # Two neighbours are one 16-bit number, so no step needs a stride or a widening.
        both = np.ascontiguousarray(flat).view(np.uint16)
        across = both & 255
        across += both >> 8
        return _quarter(across[0::2] + across[1::2]).astype(np.uint8)[..., None]
    pairs = np.add(flat[0::2], flat[1::2], dtype=np.uint16)
    # Adding every pixel to its neighbour is twice the work needed, but all of it is vectorised.
    sums = _quarter(pairs[:, :-channels] + pairs[:, channels:])
    half = np.empty((height // 2, (width + 1) // 2, channels), np.uint8)
    for channel in range(channels):
        half[:, :, channel] = sums[:, channel :: 2 * channels]
    return half


def _quarter(sums: NDArray[np.uint16]) -> NDArray[np.uint16]:
    sums += 2
    sums >>= 2
    return sums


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
    row = own.start
    buffer = None  # for rows of tiles that span several strips
    for strip in strips:
        below = y + len(strip)
        while row < own.stop:
            top, bottom = span(row, size.height)
            if top >= below:
                break
            start = max(top, y)
            rows = strip[start - y : bottom - y]
            if len(rows) < bottom - top:
                if buffer is None:
                    buffer = np.empty((TILE + 2 * OVERLAP, *strip.shape[1:]), np.uint8)
                buffer[start - top :][: len(rows)] = rows
                if below < bottom:
                    break
                rows = buffer[: bottom - top]
            _save_row(rows, size, row, save)
            row += 1
            if buffer is not None:
                shared = rows[span(row, size.height)[0] - top :]
                buffer[: len(shared)] = shared
        y = below
        yield strip


def _save_row(rows: Pixels, size: Size, row: int, save: Save) -> None:
    space, sampling = ("GRAY", "Gray") if rows.shape[2] == 1 else ("RGB", "420")
    for key, columns in _row_of_tiles(size, row):
        save(key, simplejpeg.encode_jpeg(rows[:, columns], QUALITY, space, sampling))


@lru_cache(64)  # images often come in one size
def _row_of_tiles(size: Size, row: int) -> list[tuple[str, slice]]:
    return [
        (tile_key(size.level, column, row), slice(*span(column, size.width)))
        for column in range(tiles_across(size.width))
    ]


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
