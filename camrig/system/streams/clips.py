"""An interval of a video channel as an MP4 file."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from camrig.system.service.files import replacing
from camrig.system.streams.blocking import Channel
from camrig.system.streams.errors import Refused, StorageError, StreamsError
from camrig.system.streams.times import SECOND, Time, format_time, lower_bound
from camrig.system.streams.video import CLOCK

if TYPE_CHECKING:
    from camrig.system.streams.demux import Picture

_LOOK_BACK = 30 * SECOND  # for a key frame; cameras' "smart" codecs go to 20 s and beyond
_LOOK_AHEAD = 5 * SECOND  # an item is stamped after its frames
_SLACK = 5 * CLOCK  # by which a camera's clock may outrun the channel's between two frames


class NoVideo(StreamsError):
    """The interval has no frame that could be played."""


@dataclass(frozen=True)
class Clip:
    frames: int
    start: int  # the first and last frame's times, on the channel's clock
    end: int


def export(channel: Channel, lower: Time, upper: Time, path: str | os.PathLike[str]) -> Clip:
    """Write the interval's video, copying its packets, to a file that appears whole or not at all.

    The clip starts at the last key frame at or before `lower`, or else at the first one after it.
    Where the recording has a gap the picture stands still. Raises `NoVideo` if there is none.
    """
    from camrig.system.streams.demux import pictures

    first, last = channel.resolve(lower_bound(lower)), channel.resolve(upper)
    if first >= last:
        raise Refused(f"the interval from {format_time(first)} to {format_time(last)} is empty")
    items = channel.items(first - _LOOK_BACK, last + _LOOK_AHEAD)
    chosen = _between(pictures(items), first, last)
    if (opening := next(chosen, None)) is None:
        info = channel.info()
        held = "nothing"
        if info.oldest is not None and info.newest is not None:
            held = f"items from {format_time(info.oldest)} to {format_time(info.newest)}"
        raise NoVideo(f'channel "{channel.name}" has no video in that interval; it holds {held}')
    try:
        with replacing(Path(path)) as file:
            return _mux(opening, chosen, file)
    except StreamsError:  # `Unreachable` is an OSError too
        raise
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error


def _between(pictures: Iterable["Picture"], lower: int, upper: int) -> Iterator["Picture"]:
    lead: list[Picture] | None = []  # from the last key frame, until the interval begins
    for picture in pictures:
        if picture.time >= upper:
            return
        if lead is None:
            yield picture
            continue
        if picture.key and (
            picture.time <= lower or (lead and picture.source is not lead[0].source)
        ):
            lead = []
        lead.append(picture)
        if picture.time >= lower:
            yield from lead
            lead = None


def _ticks(earlier: "Picture", later: "Picture") -> int:
    """By the camera's own clock, unless that is missing, was restarted or has jumped."""
    passed = max((later.time - earlier.time) * CLOCK // SECOND, 1)
    if earlier.source is later.source and earlier.dts is not None and later.dts is not None:
        claimed = later.dts - earlier.dts
        return claimed if 0 < claimed <= passed + _SLACK else passed
    return passed


def _mux(opening: "Picture", rest: Iterator["Picture"], file: BinaryIO) -> Clip:
    import av

    with av.open(file, "w", format="mp4") as output:
        stream = output.add_stream_from_template(opening.source)
        stream.time_base = Fraction(1, CLOCK)
        picture, codec = opening, opening.codec
        frames, dts, duration = 0, 0, CLOCK // 25
        for following in chain(rest, [None]):
            if following:
                if following.codec != codec:
                    raise Refused(
                        f"the video changes from {codec} to {following.codec} at "
                        f"{format_time(following.time)}: export the two parts separately"
                    )
                duration = _ticks(picture, following)
            packet = av.Packet(picture.data)
            packet.stream, packet.time_base = stream, Fraction(1, CLOCK)
            packet.dts, packet.pts, packet.duration = dts, dts + max(picture.delay, 0), duration
            packet.is_keyframe = picture.key
            output.mux(packet)
            frames, dts, picture = frames + 1, dts + duration, following or picture
    return Clip(frames, opening.time, picture.time)
