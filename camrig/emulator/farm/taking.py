"""Reports which clients are consuming which cameras' video, and errs only towards "not"."""

import socket
import time
from dataclasses import dataclass

from camrig.emulator.channel import Channel
from camrig.emulator.events import Taking
from camrig.emulator.farm.gauge import Gauge, open_diag
from camrig.emulator.farm.listener import Address
from camrig.emulator.farm.loop import Loop

_PERIOD = 0.5
_BATCH = 100  # gauges read in one go: about a millisecond, so frames are not held up


@dataclass(slots=True)
class _Stream:
    client: str
    camera: int
    mark: int  # the client cannot have read beyond this when it was last looked at


class Takings:
    def __init__(self, hosts: dict[str, int], loop: Loop, channel: Channel) -> None:
        self._loop, self._channel = loop, channel
        self._diags = {address: open_diag(netns) for address, netns in hosts.items()}
        self._streams: dict[Gauge, _Stream] = {}
        self._masks: dict[str, int] = {}
        self._unswept: list[Gauge] = []
        self._since = self._sweep_began = time.monotonic()
        loop.after(_PERIOD, self._begin_sweep)

    def gauge(self, sock: socket.socket, peer: Address) -> Gauge:
        return Gauge(sock, peer, self._diags.get(peer[0]))

    def follow(self, gauge: Gauge, client: str, camera: int, preamble: int) -> None:
        """The connection carries video after its first `preamble` bytes."""
        self._streams[gauge] = _Stream(client, camera, preamble)

    def unfollow(self, gauge: Gauge) -> None:
        self._streams.pop(gauge, None)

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
        for gauge in self._unswept[:_BATCH]:
            if stream := self._streams.get(gauge):
                self._masks.setdefault(stream.client, 0)
                if reading := gauge.read():
                    if reading.least > stream.mark:
                        self.credit(stream.client, stream.camera)
                    stream.mark = max(stream.mark, reading.most)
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
