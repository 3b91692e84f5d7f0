"""One running camera: its ports, its clients, and what effects do to them."""

import socket
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from camrig.emulator import plan
from camrig.emulator.effects import AnyCameraEffect, HoldFrames, ShowIntruder, ShutDown
from camrig.emulator.farm.connection import Connection
from camrig.emulator.farm.feed import Feed
from camrig.emulator.farm.listener import Address, Listener
from camrig.emulator.farm.responder import Responder
from camrig.emulator.farm.shared import Shared
from camrig.firmware_stubs import stamps
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.onvif.pull_points import PullPoints
from camrig.firmware_stubs.quirk import Quirks
from camrig.firmware_stubs.quirks import quirks_of

# More than real cameras allow, and few enough that a client which leaks connections to one camera
# cannot use up the descriptors of all.
MOST_CLIENTS = 64

E = TypeVar("E", bound=AnyCameraEffect)


class Client(Protocol):
    connection: Connection

    def notice(self, began: Sequence[AnyCameraEffect]) -> None:
        """The camera's effects have changed, and these are new."""


Service = Callable[["Camera", socket.socket, Address], Client]


class Leftover(NamedTuple):
    """An RTSP session that lost its connection, and may play on into another."""

    haunt: Callable[[Connection], Callable[[], None]]  # returns what stops it
    until: float


class Camera:
    def __init__(
        self, camera: plan.Camera, netns: int, ports: Mapping[int, Service], shared: Shared
    ) -> None:
        self.number, self.netns, self.shared = camera.number, netns, shared
        self.feeds = {
            stream: Feed(camera, stream, shared.clip(path), shared.loop, shared.reporter)
            for stream, path in zip(stamps.STREAMS, camera.clips, strict=False)
        }
        self.clients: set[Client] = set()  # each takes itself out when it closes
        self.exercised = partial(shared.reporter.exercised, camera.name)
        self._plan, self._ports = camera, ports
        self._effects: Sequence[AnyCameraEffect] = ()
        self._listeners: list[Listener | Responder] = []
        self._boot()

    @property
    def held(self) -> bool:
        return bool(self.under(HoldFrames))

    def under(self, kind: type[E]) -> list[E]:
        return [effect for effect in self._effects if isinstance(effect, kind)]

    def apply(self, effects: Sequence[AnyCameraEffect]) -> None:
        began = list(effects)
        for old in self._effects:
            if old in began:
                began.remove(old)
        self._effects = effects
        for effect in began:
            self.shared.reporter.renew(self._plan.name, effect.name)
        off = bool(self.under(ShutDown))
        if off == bool(self._listeners):
            self._switch(on=not off)
        for feed in self.feeds.values():
            feed.show([] if off else [effect.name for effect in effects])
            feed.hold(self.held)
        self.pull_points.see(bool(self.under(ShowIntruder)), time.time())
        for client in list(self.clients):
            client.notice(began)

    def shut_down(self) -> None:
        while self._listeners:
            self._listeners.pop().close()
        for client in list(self.clients):
            client.connection.abort(silently=True)

    def _switch(self, on: bool) -> None:
        self.shared.reporter.powered(self._plan.name, on)
        if self.device.streams:
            self.exercised(ShutDown.name)
        (self._boot if on else self.shut_down)()

    def _boot(self) -> None:
        its, loop = self._plan, self.shared.loop
        model = CameraModel.named(its.model)
        videos = {stream: feed.clip.video for stream, feed in self.feeds.items()}
        quirks = Quirks(quirks_of(model, its.quirks), self.exercised)
        self.device = Device(
            its.name, its.address, its.mac, model, videos, quirks, its.password, its.auth, its.audio
        )
        self.pull_points = PullPoints()
        self.leftovers: dict[str, Leftover] = {}  # by client address
        self._listeners = [
            Listener(self.netns, port, loop, partial(self._admit, service))
            for port, service in self._ports.items()
        ]
        if model.rtsp_paths:
            responder = Responder(self.netns, self.device, loop)
            self.shared.responders[its.zone][its.name] = responder
            self._listeners.append(responder)

    def _admit(self, service: Service, sock: socket.socket, peer: Address) -> None:
        if len(self.clients) < MOST_CLIENTS:
            self.clients.add(service(self, sock, peer))
        else:
            sock.close()
