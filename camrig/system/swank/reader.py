"""The reader process: holds every camera's connection, and picks the pictures to judge."""

import asyncio
import logging
import secrets
import socket
import time
from collections.abc import Callable

import uvloop

from camrig.system.swank import stream
from camrig.system.swank.backoff import Backoff
from camrig.system.swank.cameras import Camera
from camrig.system.swank.dispatch import Dispatcher
from camrig.system.swank.messages import Chunk
from camrig.system.swank.splitters import Splitter, choose_splitter

log = logging.getLogger(__name__)


class Watch:
    """One camera, across all its connections."""

    def __init__(self, camera: Camera, interval: float, submit: Callable[[Chunk], None]) -> None:
        self.camera = camera
        self.backoff = Backoff(first=0.25, cap=3, steady=10)
        self._interval = interval
        self._submit = submit
        self._due = 0.0
        self._lost = False

    async def read(self) -> float:
        """Read one connection to its end. Returns the seconds for which it carried video."""
        began = None
        try:
            with await stream.connect(self.camera) as sock:
                content_type, first = await stream.request(sock, self.camera)
                splitter = choose_splitter(content_type, first)
                began = time.monotonic()
                self._take(splitter, first)
                await stream.pump(sock, lambda data: self._take(splitter, data))
        except (OSError, ValueError) as error:
            if not self._lost:
                log.warning("lost camera %s: %s", self.camera.name, str(error) or "timed out")
            self._lost = True
        return 0 if began is None else time.monotonic() - began

    def _take(self, splitter: Splitter, data: bytes) -> None:
        now = time.monotonic()
        if now < self._due:
            splitter.skip(data)
        elif picture := splitter.feed(data):
            # Counting from when it was due keeps the wait for a key frame out of the mean.
            self._due = max(self._due + self._interval, now + self._interval / 4)
            name = self.camera.name
            self._submit(Chunk(secrets.token_hex(8), name, time.time(), splitter.packing, picture))
            if self._lost:
                log.info("camera %s is back", name)
                self._lost = False


async def reconnect(watch: Watch, lasted: float) -> float:
    """Wait out the back-off, and read the camera again."""
    await asyncio.sleep(watch.backoff.after(lasted))
    return await watch.read()


async def _follow(watch: Watch) -> None:
    lasted = await watch.read()
    while True:
        lasted = await reconnect(watch, lasted)


def run(
    cameras: list[Camera], interval: float, offers: socket.socket, receipts: socket.socket
) -> None:
    async def main() -> None:
        async with asyncio.TaskGroup() as tasks:
            dispatcher = Dispatcher(tasks, offers, receipts)
            for camera in cameras:
                tasks.create_task(_follow(Watch(camera, interval, dispatcher.submit)))

    uvloop.run(main())
