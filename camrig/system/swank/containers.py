"""Frames from what PyAV can open: RTSP cameras and video files."""

from collections.abc import Iterator
from typing import Any

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from camrig.system.swank import pictures
from camrig.system.swank.frames import CODECS, SYNTAX, Codec, Frame


def frames(location: str, **options: Any) -> Iterator[tuple[Codec, Frame]]:
    """A codec that cameras do not use is turned into JPEGs. The options are `av.open`'s."""
    # A file's title, or a camera's in its SDP, need not be UTF-8.
    with av.open(location, "r", metadata_errors="replace", **options) as container:
        yield from _frames(container)


def _frames(container: InputContainer) -> Iterator[tuple[Codec, Frame]]:
    if not container.streams.video:
        raise ValueError("it holds no video")
    stream = container.streams.video[0]
    step = 1 / float(stream.guessed_rate or 25)
    if (codec := CODECS.get(stream.codec_context.name)) is None:
        for count, picture in enumerate(container.decode(stream)):
            at = count * step if picture.pts is None else picture.time
            yield "mjpeg", Frame(pictures.encode(picture, quality=92), True, at, at)
        return
    parameters = stream.codec_context.extradata or b""
    packets = (packet for packet in container.demux(stream) if packet.size)
    if codec in SYNTAX and parameters.startswith(b"\1"):  # MP4's framing, by lengths
        recast = BitStreamFilterContext(f"{codec}_mp4toannexb", stream)
        packets = (one for packet in packets for one in recast.filter(packet))
        parameters = b""
    at, tick = -step, float(stream.time_base or 0)
    for packet in packets:
        data, key = bytes(packet), packet.is_keyframe or codec == "mjpeg"
        if key and codec in SYNTAX:
            # Some cameras send their parameter sets once, or only in the SDP.
            if not (found := SYNTAX[codec].sequence.search(data)):
                data = parameters + data
            elif first := SYNTAX[codec].slice.search(data, found.end()):
                parameters = data[found.start() : first.start()]
        step = packet.duration * tick if packet.duration else step  # raw streams guess 25 fps
        at = at + step if packet.pts is None else packet.pts * tick
        lead = 0 if packet.pts is None or packet.dts is None else packet.pts - packet.dts
        yield codec, Frame(data, key, at, at - lead * tick)
