"""A user's video or picture, turned into pictures of a camera's size and frame rate."""

import errno
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from camrig.firmware_stubs.picture import Picture, from_rgb
from camrig.firmware_stubs.video import Video

_LONGEST = 300.0  # seconds used; it bounds the wait for encoding and the size of the cache
_SHORTEST_DISSOLVE = 1.0
_LONGEST_GAP = 10.0  # seconds; beyond it, ffmpeg too takes a jump in time for a splice
# FFmpeg draws text files as terminal art, and calls that video.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
# A playlist names other files: the cache would miss their changes, and a live one never ends.
_ONE_FILE = {"protocol_whitelist": "none"}


class Shot(NamedTuple):
    frame: av.VideoFrame
    stretch: float  # a pixel's width over its height
    matrix: tuple[int, ...]  # a, b, c and d, which take (x, y) to (ax + cy, bx + dy)


def decode(path: Path) -> Iterator[Shot]:
    """Yields a frame at least, or raises ValueError. Damaged packets are passed over."""
    if not path.is_file():
        reason = "it is not a regular file" if path.exists() else "there is no such file"
        raise ValueError(f'cannot read "{path}": {reason}')
    found, reason = False, "it holds no picture that can be decoded"
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=_ONE_FILE, metadata_errors="ignore") as container,
        ):
            stream = container.streams.best("video")
            if isinstance(stream, av.VideoStream) and _is_footage(stream):
                stretch = float(stream.sample_aspect_ratio or 1)
                for packet in container.demux(stream):
                    try:
                        frames = packet.decode()
                    except av.InvalidDataError:
                        continue
                    for frame in frames:
                        if not found:
                            found, matrix = True, _matrix(frame)
                        yield Shot(frame, stretch, matrix)
    except av.FFmpegError:
        reason = "it is damaged, a playlist, or of an unknown format"
    except OSError as error:
        if error.errno != errno.EINVAL:  # which comes of seeking in an empty file
            raise ValueError(f'cannot read "{path}": {error.strerror}') from None
    if not found:
        raise ValueError(
            f'"{path}" is not a video or a picture: {reason}; use a file such as MP4, MKV or JPEG'
        )


def _is_footage(stream: av.VideoStream) -> bool:
    cover = stream.disposition & av.stream.Disposition.attached_pic
    return not cover and bool(codec := stream.codec_context) and codec.name not in _TEXT_CODECS


def _matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """Unlike `frame.rotation`, it tells of mirroring. Reading it puts the frame in a reference
    cycle, so it is read once."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return struct.unpack_from("2i4x2i", bytes(data)) if data else (1, 0, 0, 1)


def pictures(path: Path, video: Video, multiple: int) -> Iterator[Picture]:
    """The file, then a dissolve back to its start that rounds the count up to a `multiple`."""
    paced = islice(_paced(path, video), round(_LONGEST * video.fps))
    first = last = next(paced)
    yield first
    count = 1
    for last in paced:
        count += 1
        yield last
    steps = round(_SHORTEST_DISSOLVE * video.fps)
    steps += -(count + steps) % multiple
    change = first.astype(np.float32) - last
    for step in range(1, steps + 1):
        yield (last + change * (step / (steps + 1))).round().astype(np.uint8)


def _paced(path: Path, video: Video) -> Iterator[Picture]:
    """Repeats or skips frames by their times, so that a variable frame rate plays true."""
    shots = decode(path)
    shown, clock, count, shuffled = next(shots), 0.0, 0, False
    for shot in shots:
        by_pts = _step(shown.frame.pts, shot.frame.pts)
        by_dts = _step(shown.frame.dts, shot.frame.dts)
        # AVI has no times of showing, and with B-frames FFmpeg's guesses come out of order.
        shuffled = shuffled or by_pts < 0 < by_dts
        clock += _gap(shown.frame, by_dts if shuffled else by_pts) or 1 / video.fps
        if count < (due := round(clock * video.fps)):
            picture = _fitted(shown, video)
            for _ in range(count, due):
                yield picture
            count = due
        shown = shot
    yield _fitted(shown, video)


def _step(time: int | None, following: int | None) -> int:
    return 0 if time is None or following is None else following - time


def _gap(frame: av.VideoFrame, ticks: int) -> float:
    """Seconds, or 0 if unknown. A raw stream has no times, and a spliced one's jump."""
    tick = float(frame.time_base or 0)
    return tick * (ticks if 0 < ticks * tick <= _LONGEST_GAP else frame.duration)


def _fitted(shot: Shot, video: Video) -> Picture:
    """Upright and in proportion, between black bars if need be."""
    frame, size = shot.frame, (shot.frame.width * shot.stretch, shot.frame.height)
    a, b, c, d = shot.matrix
    sideways = abs(b) > abs(a)
    room = (video.height, video.width) if sideways else (video.width, video.height)
    scale = min(room[0] / size[0], room[1] / size[1])
    width, height = (max(1, round(side * scale)) for side in size)
    rgb = frame.reformat(width, height, "rgb24", interpolation="AREA").to_ndarray()
    turned, down, across = (rgb.swapaxes(0, 1), b, c) if sideways else (rgb, d, a)
    upright = turned[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    height, width = upright.shape[:2]
    top, left = (video.height - height) // 2, (video.width - width) // 2
    canvas = np.zeros((video.height, video.width, 3), np.uint8)
    canvas[top : top + height, left : left + width] = upright
    return from_rgb(canvas)
