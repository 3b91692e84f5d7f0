"""The pickling handlers that come with camrig."""

from collections.abc import Sequence
from io import BytesIO
from typing import cast

from PIL import Image

from camrig.system.streams.demux import pictures
from camrig.system.streams.items import GAP, Item
from camrig.system.streams.pickling import Handler
from camrig.system.streams.times import SECOND
from camrig.system.streams.video import (
    CLOCK,
    RAW_HEADER,
    Codec,
    Format,
    Frame,
    format_of,
    pack_frames,
)


class RawToJpeg(Handler):
    """Of every `count` raw pictures, keeps the first as a JPEG."""

    def __init__(self, count: int) -> None:
        self._count = count

    def joins(self, group: Sequence[Item], item: Item) -> bool:
        raw = format_of(item) == format_of(group[0]) == Format.RAW
        return raw and len(group) < self._count and not item.mark & GAP

    def reduce(self, group: Sequence[Item]) -> Item:
        first = group[0]
        if format_of(first) != Format.RAW:
            return first
        width, height, depth = RAW_HEADER.unpack_from(first.data)
        pixels = first.data[RAW_HEADER.size :]
        picture = Image.frombytes("L" if depth == 1 else "RGB", (width, height), pixels)
        picture.save(jpeg := BytesIO(), "JPEG", quality=85)
        return Item(first.timestamp, jpeg.getvalue(), Format.MJPEG | first.mark & GAP)


class KeyFramesOnly(Handler):
    """Of a run of compressed video, keeps the frames that decode by themselves."""

    def joins(self, group: Sequence[Item], item: Item) -> bool:
        return not item.mark & GAP and format_of(item) == format_of(group[0])

    def reduce(self, group: Sequence[Item]) -> Item:
        keys = []
        for picture in pictures(group):
            if picture.key:
                ticks = picture.time * CLOCK // SECOND
                keys.append(Frame(picture.data, ticks, ticks))
                codec, parameters = picture.codec, picture.source.codec_context.extradata or b""
        if not keys:
            raise ValueError("these items hold no key frame")
        packed = pack_frames(cast(Codec, codec), keys, parameters)
        return Item(group[0].timestamp, packed, Format.FRAMES | GAP)
