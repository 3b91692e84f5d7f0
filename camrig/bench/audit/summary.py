"""Reads one recording into a summary that outlives the file. Nothing is decoded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from camrig.firmware_stubs import stamps

FORMAT = 1
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_LARGEST_PICTURE = 32 << 20
_OPTIONS = {
    # Playlists are left out: they would have other files, or the network, read in their name.
    "format_whitelist": "mov,matroska,mpegts,avi,flv,asf,nut,mpeg,h264,hevc,mjpeg,mpjpeg",
    # FFmpeg would otherwise decode the first frames, and read on for 5 s, to describe the streams.
    "codec_whitelist": "none",
    "analyzeduration": "1",
}


class Stretch(Struct, array_like=True):
    """Frames `start` up to `stop` of one stream, which follow one another in the file."""

    track: int
    run: int
    camera: int
    stream: str
    start: int
    stop: int


class Summary(Struct):
    name: str  # the path below the directory that was searched, which may name a camera
    stretches: list[Stretch] = []  # in the file's order
    unstamped: int = 0  # video frames
    problem: str | None = None  # why it could not be read, or not to its end
    format: int = FORMAT


def summarise(path: Path, name: str) -> Summary:
    import av

    summary = Summary(name)
    latest: dict[int, Stretch] = {}
    try:
        for track, frame in _frames(path):
            if not (stamp := stamps.read(frame)):
                summary.unstamped += 1
            elif (last := latest.get(track)) and stamp[:4] == (
                (last.run, last.camera, last.stream, last.stop)
            ):
                last.stop += 1
            else:
                latest[track] = Stretch(track, *stamp[:4], stamp.serial + 1)
                summary.stretches.append(latest[track])
    except (av.FFmpegError, OSError, EOFError) as error:
        summary.problem = getattr(error, "strerror", None) or str(error)
    return summary


def _frames(path: Path) -> Iterator[tuple[int, Any]]:
    """An empty file has none: recorders make the next file before they have a frame for it."""
    import av

    with open(path, "rb") as file:
        head = file.read(len(_JPEG_START))
        data = head + file.read(_LARGEST_PICTURE) if head == _JPEG_START else b""
    if data and data.count(stamps.MAGIC) <= 1:
        if _JPEG_END not in data[data.rfind(b"\xff\xda") :]:  # after the last scan's start
            raise EOFError("the picture is cut short")
        yield 0, data
    elif head:
        with av.open(
            f"file:{path}",
            format="mjpeg" if data else None,
            container_options=_OPTIONS,
            metadata_errors="replace",
        ) as container:
            if tracks := container.streams.video:
                for packet in container.demux(tracks):
                    if packet.size:
                        yield packet.stream_index, packet
