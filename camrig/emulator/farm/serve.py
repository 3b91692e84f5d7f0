"""A farm process: many cameras on one thread, taking orders from the init."""

import gc
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from select import EPOLLIN

from camrig.emulator import plan
from camrig.emulator.channel import Channel, Done
from camrig.emulator.farm.camera import Camera
from camrig.emulator.farm.feed import Feed
from camrig.emulator.farm.http_client import HttpClient
from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.messages import SetEffects
from camrig.emulator.farm.reporter import Reporter
from camrig.emulator.farm.taking import Takings
from camrig.firmware_stubs import containers
from camrig.firmware_stubs.clip import Clip

_HTTP_PORT = 80


def serve(cameras: list[tuple[plan.Camera, int]], hosts: dict[str, int], channel: Channel) -> None:
    """Runs the cameras until the channel closes.

    Each camera, and each host's address, comes with the descriptor of its network namespace.
    """
    with ExitStack() as stack:
        loop = stack.enter_context(closing(Loop()))
        takings = stack.enter_context(closing(Takings(hosts, loop, channel)))
        reporter = Reporter(loop, channel)
        clips = {path: Clip(Path(path)) for path in {camera.clip for camera, _ in cameras}}
        ports = {
            path: {_HTTP_PORT: partial(HttpClient, containers.for_http(clip), takings, loop)}
            for path, clip in clips.items()
        }
        running: dict[str, Camera] = {}
        for camera, netns in cameras:
            feed = Feed(camera, clips[camera.clip], loop, reporter)
            running[camera.name] = Camera(camera, netns, feed, ports[camera.clip], loop)
            stack.callback(running[camera.name].shut_down)

        def obey(events: int) -> None:
            for name, effects in channel.receive(SetEffects).cameras.items():
                running[name].apply(effects)
            channel.send(Done())

        loop.watch(channel.socket.fileno(), EPOLLIN, obey)
        gc.freeze()  # a full collection of all that came with the fork would make frames late
        with suppress(EOFError, ConnectionError):
            channel.send(Done())
            reporter.start()
            loop.run()
