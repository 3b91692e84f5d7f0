"""The geometry of a pyramid, as `vips dzsave` lays it out by default."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TILE, OVERLAP, QUALITY, SUFFIX = 254, 1, 75, "jpeg"


class Size(NamedTuple):
    width: int
    height: int

    @property
    def level(self) -> int:
        """The level of a picture this size. Level 0 is one pixel, and each is twice the last."""
        return (max(self) - 1).bit_length()

    def halved(self, times: int = 1) -> "Size":
        return Size(-(-self.width >> times), -(-self.height >> times))


def tiles_across(pixels: int) -> int:
    return -(-pixels // TILE)


def span(number: int, pixels: int) -> tuple[int, int]:
    """Where a row or column of tiles starts and ends."""
    return max(number * TILE - OVERLAP, 0), min((number + 1) * TILE + OVERLAP, pixels)


def tile_key(level: int, column: int, row: int) -> str:
    return f"{level}/{column}_{row}.{SUFFIX}"


def tile_rows(band: range, depth: int) -> range:
    """The rows of tiles that a band of the full image has, `depth` halvings down."""
    return range((band.start >> depth) // TILE, tiles_across(-(-band.stop >> depth)))


def tile_keys(size: Size, band: range, levels: int) -> Iterator[str]:
    """Of a band's tiles on the largest `levels` levels."""
    for depth in range(levels):
        for row in tile_rows(band, depth):
            for column in range(tiles_across(size.halved(depth).width)):
                yield tile_key(size.level - depth, column, row)


def all_tile_keys(size: Size) -> Iterator[str]:
    return tile_keys(size, range(size.height), size.level + 1)


def descriptor(size: Size) -> bytes:
    return f"""\
<?xml version="1.0" encoding="UTF-8"?>
<Image xmlns="http://schemas.microsoft.com/deepzoom/2008"
  Format="{SUFFIX}"
  Overlap="{OVERLAP}"
  TileSize="{TILE}"
  >
  <Size{" "}
    Height="{size.height}"
    Width="{size.width}"
  />
</Image>
""".encode()


def described_size(text: bytes) -> Size | None:
    """The inverse of `descriptor`."""
    match = re.search(rb'Height="(\d+)"\s+Width="(\d+)"', text)
    return Size(int(match[2]), int(match[1])) if match else None
