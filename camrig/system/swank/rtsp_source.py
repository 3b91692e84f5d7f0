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
    batches, thread = _batches(camera, stop), ThreadPoolExecutor(1)
    try:
        while batch := await loop.run_in_executor(thread, next, batches, None):
            if sink.recording:
                sink.recording.put_frames(*batch)
            sink.take(*batch)
        raise ConnectionError("it ended the stream")
    finally:
        stop.set()
        thread.shutdown(wait=False)


def _batches(camera: Camera, stop: threading.Event) -> Iterator[tuple[Codec, list[Frame]]]:
    login = f"{quote(camera.user, '')}:{quote(camera.password, '')}@" if camera.user else ""
    url = f"rtsp://{login}{camera.authority}{camera.target}"
    batch, size, due = [], 0, 0.0
    try:
        with av.open(url, options=_OPTIONS, timeout=(_OPEN_TIMEOUT, SILENCE)) as container:
            for codec, frame in containers.frames(container):
                if stop.is_set():
                    return
                batch.append(frame)
                size += len(frame.data)
                if time.monotonic() >= due or size > MAX_FRAME:
                    yield codec, batch
                    batch, size, due = [], 0, time.monotonic() + READ_EVERY / 2
    # The text of these errors quotes the URL, password and all.
    except av.HTTPUnauthorizedError:
        raise Refused(camera) from None
    except av.ExitError:
        raise TimeoutError(f"silent for {SILENCE:.0f} s") from None
    except av.FFmpegError as error:
        raise ConnectionError(error.strerror) from None
