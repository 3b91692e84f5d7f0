"""Reports which clients are consuming which cameras' video, and errs only towards "not"."""

import socket
import time

from camrig.emulator.channel import Channel
from camrig.emulator.events import Taking
from camrig.emulator.farm.gauge import Gauge, open_diag
from camrig.emulator.farm.listener import Address
from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.meters import Meter

_PERIOD = 0.5
_BATCH = 100  # meters read in one go: about a millisecond, so frames are not held up


class Takings:
    def __init__(self, hosts: dict[str, int], loop: Loop, channel: Channel) -> None:
        self._loop, self._channel = loop, channel
        self._diags = {address: open_diag(netns) for address, netns in hosts.items()}
        self._streams: dict[Meter, tuple[str, int]] = {}  # the client, and the camera
        self._masks: dict[str, int] = {}
        self._unswept: list[Meter] = []
        self._since = self._sweep_began = time.monotonic()
        loop.after(_PERIOD, self._begin_sweep)

    def gauge(self, sock: socket.socket, peer: Address) -> Gauge:
        return Gauge(sock, peer, self._diags.get(peer[0]))

    def follow(self, meter: Meter, client: str, camera: int) -> None:
        self._streams[meter] = client, camera

    def unfollow(self, meter: Meter | None) -> None:
        if meter:
            self._streams.pop(meter, None)

    def credit(self, client: str, camera: int) -> None:
        self._masks[client] = self._masks.get(client, 0) | 1 << camera

    def close(self) -> None:
        for diag in self._diags.values():
            diag.close()

    def _begin_sweep(self) -> None:
        self._sweep_began = time.monotonic()
        self._unswept = list(self._streams)
        self._sweep()

    def _sweep(self) -> None:
        for meter in self._unswept[:_BATCH]:
            if stream := self._streams.get(meter):
                self._masks.setdefault(stream[0], 0)
                if meter.took():
                    self.credit(*stream)
        del self._unswept[:_BATCH]
        if self._unswept:
            self._loop.after(0, self._sweep)
            return
        now = time.monotonic()
        for client, mask in self._masks.items():
            self._channel.send(Taking(self._since, client, f"{mask:x}", at=now))
        self._masks = {}
        self._since = self._sweep_began
        self._loop.at(self._sweep_began + _PERIOD, self._begin_sweep)
