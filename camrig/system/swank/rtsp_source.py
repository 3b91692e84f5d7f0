"""One RTSP session with a camera. PyAV blocks, so each has a thread."""

import asyncio
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import av

from camrig.system.swank import containers
from camrig.system.swank.cameras import Camera
from camrig.system.swank.frames import MAX_FRAME, Codec, Frame
from camrig.system.swank.passwords import Refused
from camrig.system.swank.sink import READ_EVERY, SILENCE, Sink

_Batch = tuple[Codec, list[Frame]]
_OPEN_TIMEOUT = 10.0
_OPTIONS = {
    "rtsp_transport": "tcp",  # a lost datagram would spoil every frame up to the next key frame
    "allowed_media_types": "video",
    "timeout": str(int(SILENCE * 1e6)),
    "probesize": "32",  # the SDP names the codec, and probing would decode in this process
    "fpsprobesize": "0",
}


async def read(camera: Camera, sink: Sink) -> None:
    """Hand frames to `sink` until the stream fails, and then raise OSError or ValueError."""
    loop, stop = asyncio.get_running_loop(), threading.Event()
    batches, thread = _batches(_frames(camera), stop), ThreadPoolExecutor(1)
    try:
        while True:
            coming = loop.run_in_executor(thread, next, batches, None)
            try:
                await asyncio.wait([coming])
            except asyncio.CancelledError:
                stop.set()  # the batch so far comes with the next frame, and is worth recording
                await asyncio.wait([coming], timeout=READ_EVERY / 2)
                if not coming.cancel() and not coming.exception():
                    _record(sink, coming.result())
                raise
            if not (batch := coming.result()):
                raise ConnectionError("it ended the stream")
            _record(sink, batch)
            sink.take(*batch)
    finally:
        stop.set()
        thread.shutdown(wait=False)


def _record(sink: Sink, batch: _Batch | None) -> None:
    if batch and sink.recording:
        sink.recording.put_frames(*batch)


def _batches(frames: Iterator[tuple[Codec, Frame]], stop: threading.Event) -> Iterator[_Batch]:
    """What came before a failure is handed over before that is raised."""
    batch, size, due = [], 0, 0.0
    try:
        for codec, frame in frames:
            batch.append(frame)
            size += len(frame.data)
            if stop.is_set() or time.monotonic() >= due or size > MAX_FRAME:
                yield codec, batch
                batch, size, due = [], 0, time.monotonic() + READ_EVERY / 2
    except (OSError, ValueError):
        if batch:
            yield codec, batch
        raise
    if batch:
        yield codec, batch


def _frames(camera: Camera) -> Iterator[tuple[Codec, Frame]]:
    login = f"{quote(camera.user, '')}:{quote(camera.password, '')}@" if camera.user else ""
    url = f"rtsp://{login}{camera.authority}{camera.target}"
    try:
        yield from containers.frames(url, options=_OPTIONS, timeout=(_OPEN_TIMEOUT, SILENCE))
    # The text of these errors quotes the URL, password and all.
    except av.HTTPUnauthorizedError:
        raise Refused(camera) from None
    except av.ExitError:
        raise TimeoutError(f"silent for {SILENCE:.0f} s") from None
    except av.FFmpegError as error:
        raise ConnectionError(error.strerror) from None
