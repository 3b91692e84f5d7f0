"""The frames in a video channel's items, each with its time, without decoding them."""

import warnings
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, groupby
from typing import Any

import av
import msgspec

from camrig.system.streams.errors import DamageWarning
from camrig.system.streams.items import GAP, Item
from camrig.system.streams.times import SECOND, format_time
from camrig.system.streams.transport import ends_whole
from camrig.system.streams.video import CLOCK, Format, Frames, format_of

_DEMUXERS: dict[int, str | None] = {
    Format.UNMARKED: None,
    Format.MPEGTS: "mpegts",
    Format.H264: "h264",
    Format.H265: "hevc",
    Format.MJPEG: "mjpeg",
}
_OPTIONS = {
    # A playlist among the items must not make FFmpeg open anything.
    "format_whitelist": "mpegts,h264,hevc,mjpeg,jpeg_pipe",
    "analyzeduration": "60000000",  # microseconds in which to meet a key frame
    "probesize": "50000000",
    "fpsprobesize": "0",
}
_UNTIMED = SECOND // 10  # the most between frames of one item, where nothing says more
_UNREADABLE = (av.InvalidDataError, av.EOFError, av.ArgumentError)
_END = -1  # closes the last item's frames while their stream is still open
_decode_frames = msgspec.msgpack.Decoder(Frames).decode


@dataclass
class Picture:
    data: bytes
    key: bool
    codec: str
    source: Any  # PyAV's stream, which is another after each gap
    dts: int | None  # on the camera's clock, if the format has one
    delay: int  # from decoding to showing
    time: int = 0  # on the channel's clock


class _Run:
    """An unbroken run of items, as the file that a demuxer reads."""

    def __init__(self, first: Item, rest: Iterator[Item]) -> None:
        self._items, self._left = chain([first], rest), memoryview(b"")
        self.framed = format_of(first) == Format.FRAMES
        self.demuxer = (
            _decode_frames(first.data).codec if self.framed else _DEMUXERS[format_of(first)]
        )
        self.ends: list[int] = []  # each item's, as an offset
        self.times: list[int] = []
        self.stamps: dict[int, tuple[Any, Any]] = {}  # DTS and PTS, by the frame's end
        self.failure: BaseException | None = None
        self._kept: deque[memoryview] = deque()  # the last items, from the offset `_kept_from`
        self._kept_from = 0

    def forget(self, before: int) -> None:
        while self._kept and self._kept_from + len(self._kept[0]) <= before:
            self._kept_from += len(self._kept.popleft())

    def tail(self, start: int) -> bytes:
        return b"".join(self._kept)[start - self._kept_from :]

    def read(self, size: int) -> bytes:
        while not self._left:
            try:
                item = next(self._items)
            except StopIteration:
                return b""
            except BaseException as error:  # FFmpeg would take it for the end of the file
                self.failure = error
                return b""
            start = self.ends[-1] if self.ends else 0
            self._left = memoryview(self._unpack(item, start) if self.framed else item.data)
            self._kept.append(self._left)
            self.ends.append(start + len(self._left))
            self.times.append(item.timestamp + item.span)
        data, self._left = self._left[:size], self._left[size:]
        return bytes(data)

    def _unpack(self, item: Item, start: int) -> bytes:
        packed = _decode_frames(item.data)
        data = bytearray(b"" if start else packed.parameters)
        for frame in packed.frames:
            data += frame.data
            self.stamps[start + len(data)] = frame.dts, frame.pts
        return bytes(data)


def _packets(container: Any, stream: Any) -> Iterator[Any]:
    with suppress(*_UNREADABLE):
        yield from (packet for packet in container.demux(stream) if packet.size)


def _cut(run: _Run) -> Iterator[tuple[int, Picture]]:
    """The run's whole frames, each after the number of its item."""
    with (
        suppress(*_UNREADABLE),
        av.open(run, "r", format=run.demuxer, options=_OPTIONS) as container,
    ):
        if not container.streams.video or not (stream := container.streams.video[0]).width:
            return
        codec = stream.codec_context.name
        timed, jpeg = container.format.name == "mpegts", codec == "mjpeg"
        held, at = None, 0
        for packet in _packets(container, stream):
            data = bytes(packet)
            dts, pts = (packet.dts, packet.pts) if timed else (None, None)
            at = (packet.pos or at) if timed else at + len(data)
            run.forget(at)
            if run.framed:
                # A parser may count a start code's leading zero to the frame before.
                dts, pts = run.stamps.pop(at if at in run.stamps else at - 1, (None, None))
            end = at
            if jpeg:  # without the multipart framing around it
                first, last = data.find(b"\xff\xd8\xff"), data.rfind(b"\xff\xd9") + 2
                if not 0 <= first < last - 2:
                    continue
                data, end = data[first:last], at - len(data) + last
            delay = pts - dts if pts is not None and dts is not None else 0
            if held:
                yield held
            number = min(bisect_right(run.ends, end if timed else end - 1), len(run.ends) - 1)
            held = number, Picture(data, packet.is_keyframe or jpeg, codec, stream, dts, delay)
        # Otherwise nothing shows whether the run ended in the middle of its last frame.
        if held and (jpeg or run.framed or (timed and ends_whole(run.tail(at), stream.id))):
            yield held
        yield _END, Picture(b"", False, codec, None, None, 0)


def _timed(run: _Run) -> Iterator[Picture]:
    """An item's last frame has the item's time, and the others lead up to it."""
    for number, group in groupby(_cut(run), key=lambda numbered: numbered[0]):
        if number == _END:
            continue
        found = [picture for _, picture in group]
        end, last = run.times[number], found[-1].dts
        since = end - run.times[number - 1] if number else SECOND
        step = min(since // len(found), max(_UNTIMED, SECOND // len(found)))
        for index, picture in enumerate(found, 1 - len(found)):
            picture.time = end + index * step
            if (
                last is not None
                and picture.dts is not None
                and 0 <= last - picture.dts < 60 * CLOCK
            ):
                picture.time = end - (last - picture.dts) * SECOND // CLOCK
            yield picture
    if run.failure:
        raise run.failure


def _kind(item: Item) -> int | None:
    """None for an item that is marked as frames and is something else."""
    if (kind := format_of(item)) == Format.FRAMES:
        try:
            _decode_frames(item.data)
        except (msgspec.DecodeError, UnicodeError):
            message = f"the item of {format_time(item.timestamp)} is marked as frames, but has none"
            warnings.warn(message, DamageWarning, stacklevel=1)
            return None
    return kind


def pictures(items: Iterable[Item]) -> Iterator[Picture]:
    """In decoding order. After each gap they begin again at a key frame."""
    gaps = 0

    def run_of(item: Item) -> tuple[int, int | None]:
        nonlocal gaps
        gaps += bool(item.mark & GAP)
        return gaps, _kind(item)

    for (_, kind), run in groupby(items, run_of):
        if kind == Format.FRAMES or kind in _DEMUXERS:
            for first in run:  # more than once if the demuxer gives up on some rubbish
                yield from dropwhile(lambda picture: not picture.key, _timed(_Run(first, run)))  # noqa: B031
