"""Sends what cameras say to Streams, one channel a camera, and never waits for it."""

from camrig.system.streams import video
from camrig.system.streams.items import GAP
from camrig.system.streams.writer import Writer
from camrig.system.swank.frames import Codec, Frame


class Recording:
    """Of one connection."""

    def __init__(self, writer: Writer, camera: str) -> None:
        self._writer, self._camera = writer, camera
        self._gap = GAP

    def put(self, format: video.Format, data: bytes) -> None:
        if data:
            self._writer.put(self._camera, data, mark=format | self._gap)
            self._gap = 0

    def put_frames(self, codec: Codec, frames: list[Frame]) -> None:
        timed = [
            video.Frame(one.data, round(one.pts * video.CLOCK), round(one.dts * video.CLOCK))
            for one in frames
        ]
        self.put(video.Format.FRAMES, video.pack_frames(codec, timed))
