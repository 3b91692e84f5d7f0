"""One running camera: its ports, its clients, and what effects do to them."""

import socket
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Protocol

from camrig.emulator import plan
from camrig.emulator.effects import AnyCameraEffect, HoldFrames, ShowIntruder, ShutDown
from camrig.emulator.farm.connection import Connection
from camrig.emulator.farm.feed import Feed
from camrig.emulator.farm.listener import Address, Listener
from camrig.emulator.farm.loop import Loop

# More than real cameras allow, and few enough that a client which leaks connections to one camera
# cannot use up the descriptors of all.
MOST_CLIENTS = 64


class Client(Protocol):
    connection: Connection

    def resume(self) -> None:
        """The camera's frames are no longer held."""


Service = Callable[["Camera", socket.socket, Address], Client]


class Camera:
    def __init__(
        self, camera: plan.Camera, netns: int, feed: Feed, ports: Mapping[int, Service], loop: Loop
    ) -> None:
        self.number = camera.number
        self.feed = feed
        self.held = False
        self.clients: set[Client] = set()  # each takes itself out when it closes
        self._netns, self._ports, self._loop = netns, ports, loop
        self._listeners: list[Listener] = []
        self._boot()

    def apply(self, effects: Sequence[AnyCameraEffect]) -> None:
        kinds = [type(effect) for effect in effects]
        if ShutDown in kinds:
            self.shut_down()
        elif not self._listeners:
            self._boot()
        self.feed.show_intruders(0 if ShutDown in kinds else kinds.count(ShowIntruder))
        self.held = HoldFrames in kinds
        self.feed.hold(self.held)
        if not self.held:
            for client in list(self.clients):
                client.resume()

    def shut_down(self) -> None:
        while self._listeners:
            self._listeners.pop().close()
        for client in list(self.clients):
            client.connection.abort(silently=True)

    def _boot(self) -> None:
        self._listeners = [
            Listener(self._netns, port, self._loop, partial(self._admit, service))
            for port, service in self._ports.items()
        ]

    def _admit(self, service: Service, sock: socket.socket, peer: Address) -> None:
        if len(self.clients) < MOST_CLIENTS:
            self.clients.add(service(self, sock, peer))
        else:
            sock.close()
