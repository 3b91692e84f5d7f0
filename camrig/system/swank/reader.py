"""The reader process: holds every camera's connection, and picks the pictures to judge."""

import asyncio
import gc
import socket
from contextlib import nullcontext, suppress

import msgspec

from camrig.system.service import serving
from camrig.system.streams.writer import Writer
from camrig.system.swank.cameras import Camera
from camrig.system.swank.dispatch import Dispatcher
from camrig.system.swank.guardian import Pulse
from camrig.system.swank.sampler import MAX_RUN_BYTES, Sampler
from camrig.system.swank.settings import Settings
from camrig.system.swank.watch import Watch

_ALL_RUNS = 512 << 20  # bytes of frames that are kept since key frames, for all cameras together
_STATUS_EVERY = 1.0
_STATUS_CAMERAS = 100  # in one message, which must fit a socket's buffer


async def reconnect(watch: Watch, wait: float) -> float:
    """Wait out the back-off, and read the camera again."""
    await asyncio.sleep(wait)
    return await watch.read()


async def _follow(watch: Watch) -> None:
    wait = await watch.read()
    while True:
        wait = await reconnect(watch, wait)


async def _tell(
    web: socket.socket, dispatcher: Dispatcher, watches: list[Watch], writer: Writer | None
) -> None:
    starts = range(0, len(watches), _STATUS_CAMERAS)
    while True:
        for start in starts:
            status = dispatcher.status()
            if writer:
                status.recording_problem, status.unrecorded = writer.error, writer.dropped
            status.cameras = [one.health for one in watches[start : start + _STATUS_CAMERAS]]
            with suppress(BlockingIOError):  # the web process is down, and will get the next
                web.send(msgspec.msgpack.encode(status), socket.MSG_DONTWAIT)
            await asyncio.sleep(_STATUS_EVERY / len(starts))


def run(
    cameras: list[Camera],
    settings: Settings,
    pulse: Pulse,
    offers: socket.socket,
    web: socket.socket,
) -> None:
    async def main() -> None:
        pulse.beat()
        # Closed while the loop still takes signals, so that a second one cannot cut that short.
        with settings.writer(settings.data / "spool") or nullcontext() as writer:
            await watch_all(writer)

    async def watch_all(writer: Writer | None) -> None:
        room = min(MAX_RUN_BYTES, _ALL_RUNS // len(cameras))
        async with asyncio.TaskGroup() as tasks:
            dispatcher = Dispatcher(tasks, offers, settings)
            loop = asyncio.get_running_loop()
            loop.add_reader(web.fileno(), lambda: dispatcher.confirm(web.recv(64).decode()))
            watches = [
                Watch(one, Sampler(one.name, settings.interval, room), dispatcher.submit, writer)
                for one in cameras
            ]
            for watch in watches:
                tasks.create_task(_follow(watch))
            await _tell(web, dispatcher, watches, writer)

    gc.set_threshold(20_000)  # frames come and go by the thousand, and form no cycles
    serving.run(main())
