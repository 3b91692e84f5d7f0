"""A user's video or picture, turned into pictures of a camera's size and frame rate."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import numpy as np

from camrig.firmware_stubs.picture import Picture, from_rgb
from camrig.firmware_stubs.video import Video

_LONGEST = 300.0  # seconds used; it bounds the wait for encoding and the size of the cache
_SHORTEST_DISSOLVE = 1.0
# FFmpeg draws text files as terminal art, and calls that video.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}


def decode(path: Path) -> Iterator[av.VideoFrame]:
    """Yields a frame at least, or raises ValueError. Damaged packets are passed over."""
    if not path.is_file():
        reason = "it is not a regular file" if path.exists() else "there is no such file"
        raise ValueError(f'cannot read "{path}": {reason}')
    found, reason = False, "it holds no picture that can be decoded"
    try:
        with av.open(str(path.absolute()), metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if stream and stream.codec_context and stream.codec_context.name not in _TEXT_CODECS:
                for packet in container.demux(stream):
                    try:
                        frames = packet.decode()
                    except av.InvalidDataError:
                        continue
                    for frame in frames:
                        if isinstance(frame, av.VideoFrame):
                            found = True
                            yield frame
    except av.FFmpegError as error:
        if isinstance(error, OSError) and not found:
            raise ValueError(f'cannot read "{path}": {error.strerror}') from None
        reason = "its format is unknown, or it is damaged"
    if not found:
        raise ValueError(
            f'"{path}" is not a video or a picture: {reason}; use a file such as MP4, MKV or JPEG'
        )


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
    frames = decode(path)
    shown, clock, count = next(frames), 0.0, 0
    for frame in frames:
        clock += _gap(shown, frame) or 1 / video.fps
        if count < (due := round(clock * video.fps)):
            picture = _fitted(shown, video)
            for _ in range(count, due):
                yield picture
            count = due
        shown = frame
    yield _fitted(shown, video)


def _gap(frame: av.VideoFrame, following: av.VideoFrame) -> float:
    """Seconds, or 0 if unknown. A raw stream has no times, and a spliced one's may step back."""
    if frame.pts is not None and following.pts is not None and following.pts > frame.pts:
        ticks = following.pts - frame.pts
    else:
        ticks = frame.duration
    return float(ticks * (frame.time_base or 0))


def _fitted(frame: av.VideoFrame, video: Video) -> Picture:
    """Upright and in proportion, between black bars if need be."""
    turns = round(frame.rotation / 90)
    room = (video.height, video.width) if turns % 2 else (video.width, video.height)
    scale = min(room[0] / frame.width, room[1] / frame.height)
    width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
    scaled = frame.reformat(width, height, "rgb24", interpolation="AREA")
    upright = np.rot90(scaled.to_ndarray(), turns)
    height, width = upright.shape[:2]
    top, left = (video.height - height) // 2, (video.width - width) // 2
    canvas = np.zeros((video.height, video.width, 3), np.uint8)
    canvas[top : top + height, left : left + width] = upright
    return from_rgb(canvas)
