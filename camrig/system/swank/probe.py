"""Reads a camera as the server would, to tell whether it can be."""

import asyncio
from collections.abc import Callable

import av

from camrig.system.swank import pictures, sources
from camrig.system.swank.cameras import Camera
from camrig.system.swank.frames import Codec, Frame
from camrig.system.swank.recording import Recording
from camrig.system.swank.sink import describe

_MAX_DAMAGED = 5


class _Enough(Exception):
    pass


class _Probe:
    recording: Recording | None = None
    sparse = False

    def __init__(self, count: int, show: Callable[[Codec, av.VideoFrame], None]) -> None:
        self._left, self._show = count, show
        self._decoder: av.VideoCodecContext | None = None
        self.damaged = 0
        self.progress: Callable[[], None] = lambda: None

    def take(self, codec: Codec, frames: list[Frame]) -> None:
        for frame in frames:
            try:
                decoded = self._decode(codec, frame)
            except ValueError as error:
                self.damaged += 1
                if self.damaged >= _MAX_DAMAGED:
                    raise ValueError(f"its pictures do not decode: {describe(error)}") from None
                continue
            for picture in decoded:
                self._show(codec, picture)
                self.progress()
                self._left -= 1
                if not self._left:
                    raise _Enough

    def _decode(self, codec: Codec, frame: Frame) -> list[av.VideoFrame]:
        if codec == "mjpeg":
            return [pictures.decode(codec, [frame.data]).full()]
        if frame.key and not self._decoder:
            self._decoder = av.CodecContext.create(codec, "r")
        decoded = self._decoder.decode(av.Packet(frame.data)) if self._decoder else []
        if any(picture.is_corrupt for picture in decoded):
            raise ValueError("a frame is damaged")
        return decoded


async def probe(
    camera: Camera, count: int, patience: float, show: Callable[[Codec, av.VideoFrame], None]
) -> int:
    """Shows `count` pictures, and returns how many were damaged. Raises OSError or ValueError."""
    sink, loop = _Probe(count, show), asyncio.get_running_loop()
    try:
        async with asyncio.timeout(patience) as deadline:
            sink.progress = lambda: deadline.reschedule(loop.time() + patience)
            await sources.READ[camera.scheme](camera, sink)
    except _Enough:
        pass
    except TimeoutError:
        if deadline.expired():
            raise TimeoutError(f"no picture came in {patience:g} s: raise --patience") from None
        raise
    return sink.damaged
