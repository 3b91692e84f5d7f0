"""Reads one recording into a summary that outlives the file."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from camrig.firmware_stubs import stamps

Frames = Iterator[tuple[int, stamps.Stamp | None]]  # each with its track
FORMAT = 1
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8\xff", b"\xff\xda", b"\xff\xd9"
_SEGMENT_BOXES = b"styp", b"sidx", b"moof"
_HEAD = 1 << 16  # most pictures are read in one call
_LARGEST_PICTURE = 32 << 20
_MAGIC = re.compile(stamps.MAGIC)
_OPTIONS = {
    # Playlists are left out: they would have other files, or the network, read in their name.
    "format_whitelist": "mov,matroska,mpegts,avi,flv,asf,nut,mpeg,h264,hevc,mjpeg,mpjpeg",
    # FFmpeg would otherwise decode the first frames, and read on for 5 s, to describe the streams.
    "codec_whitelist": "none",
    "analyzeduration": "1",
}


class Stretch(Struct, array_like=True, gc=False):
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
    archived: bool = False  # read during a soak; the file may be gone, or be read again
    format: int = FORMAT

    @property
    def reencoded(self) -> bool:
        return self.unstamped > 0 and (
            self.unstamped > sum(each.stop - each.start for each in self.stretches)
        )


def summarise(path: str | Path, name: str, decode: bool = False) -> Summary:
    """With `decode`, which is slow, a stamped frame is left out unless it gives a picture."""
    summary = Summary(name.encode(errors="replace").decode())
    latest: dict[int, Stretch] = {}
    try:
        for track, stamp in _frames(path, decode):
            if not stamp:
                summary.unstamped += 1
            elif (last := latest.get(track)) and stamp[:4] == (
                (last.run, last.camera, last.stream, last.stop)
            ):
                last.stop += 1
            else:
                latest[track] = Stretch(track, *stamp[:4], stamp.serial + 1)
                summary.stretches.append(latest[track])
    except (OSError, EOFError) as error:
        summary.problem = getattr(error, "strerror", None) or str(error)
    return summary


def _frames(path: str | Path, decode: bool) -> Frames:
    """An empty file has none: recorders make the next file before they have a frame for it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        data = os.read(descriptor, _HEAD)
        picture, segment = data.startswith(_JPEG_START), data[4:8] in _SEGMENT_BOXES
        if len(data) == _HEAD and (picture or segment):
            size = os.fstat(descriptor).st_size
            data += os.read(descriptor, size if segment else min(size, _LARGEST_PICTURE))
    finally:
        os.close(descriptor)
    if segment:  # of HLS or DASH. Its header is in another file, but each frame lies in one piece
        for found in _MAGIC.finditer(data):
            yield 0, stamps.read(data[found.start() : found.start() + stamps.SIZE])
    elif picture and data.count(stamps.MAGIC) <= 1:
        end = data.rfind(_JPEG_END)
        if end < 0 or data.find(_JPEG_SCAN, end) > 0:  # that end may be a thumbnail's
            raise EOFError("the picture is cut short")
        yield 0, stamps.read(data)
    elif data:
        yield from _demux(path, "mjpeg" if picture else None, decode)


def _demux(path: str | Path, form: str | None, decode: bool) -> Frames:
    import av

    try:
        with av.open(
            f"file:{path}", format=form, container_options=_OPTIONS, metadata_errors="replace"
        ) as container:
            if tracks := container.streams.video:
                packets = (packet for packet in container.demux(tracks) if packet.size)
                if decode:
                    yield from _decodable(packets)
                else:
                    for packet in packets:
                        yield packet.stream_index, stamps.read(packet)
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from None


def _decodable(packets: Iterator[Any]) -> Frames:
    import av

    frames = []
    shown: set[int] = set()
    decoders: dict[int, Any] = {}

    def decode(track: int, packet: Any) -> None:
        with suppress(av.FFmpegError):
            shown.update(frame.pts for frame in decoders[track].decode(packet))

    for number, packet in enumerate(packets):
        track, stamp = packet.stream_index, stamps.read(packet)
        frames.append((track, stamp))
        if track not in decoders:
            source = packet.stream.codec_context
            decoders[track] = decoder = av.CodecContext.create(source.name, "r")
            decoder.extradata, decoder.thread_count = source.extradata, 1
            decoder.options = {"err_detect": "explode"}  # or it would paper over a damaged frame
        packet.pts = number  # which the picture inherits, in whatever order it comes out
        decode(track, packet)
    for track in decoders:
        decode(track, None)
    return (frame for number, frame in enumerate(frames) if number in shown or not frame[1])
