"""A farm process: many cameras on one thread, taking orders from the init."""

import gc
import math
from contextlib import ExitStack, closing, suppress
from select import EPOLLIN

from camrig.emulator import plan
from camrig.emulator.channel import Channel, Done
from camrig.emulator.farm.camera import Camera, Service
from camrig.emulator.farm.http_client import HttpClient
from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.messages import SetEffects
from camrig.emulator.farm.reporter import Reporter
from camrig.emulator.farm.responder import SCOUTS, Scout
from camrig.emulator.farm.rtsp_client import RtspClient
from camrig.emulator.farm.shared import Shared
from camrig.emulator.farm.taking import Takings
from camrig.firmware_stubs import catalogue, rtsp
from camrig.firmware_stubs.models import CameraModel


def serve(cameras: list[tuple[plan.Camera, int]], hosts: dict[str, int], channel: Channel) -> None:
    """Runs the cameras until the channel closes.

    Each camera, and each host's address, comes with the descriptor of its network namespace.
    """
    with ExitStack() as stack:
        loop = stack.enter_context(closing(Loop()))
        takings = stack.enter_context(closing(Takings(hosts, loop, channel)))
        reporter = Reporter(loop, channel)
        shared = Shared(loop, reporter, takings)
        running: dict[str, Camera] = {}
        for camera, netns in cameras:
            catalogue.load(camera.plugins)
            ports: dict[int, Service] = {camera.port: HttpClient}
            if CameraModel.named(camera.model).rtsp_paths:
                ports[rtsp.PORT] = RtspClient
            running[camera.name] = Camera(camera, netns, ports, shared)
            stack.callback(running[camera.name].shut_down)
        for zone, responders in shared.responders.items():
            members = [(camera, netns) for camera, netns in cameras if camera.zone == zone]
            for camera, netns in members[:: math.ceil(len(members) / SCOUTS)]:
                stack.callback(Scout(netns, camera.address, loop, responders.values()).close)

        def obey(events: int) -> None:
            for name, effects in channel.receive(SetEffects).cameras.items():
                running[name].apply(effects)
            reporter.flush()
            channel.send(Done())

        loop.watch(channel.socket.fileno(), EPOLLIN, obey)
        gc.freeze()  # a full collection of all that came with the fork would make frames late
        with suppress(EOFError, ConnectionError):
            reporter.start([feed.timeline for it in running.values() for feed in it.feeds.values()])
            channel.send(Done())
            loop.run()
