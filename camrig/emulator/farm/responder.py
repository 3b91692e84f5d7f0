"""WS-Discovery's sockets.

A camera that joins the multicast group floods its zone with IGMP reports, which for a thousand is
millions of packets. So only a few scouts join, and they hear probes on behalf of all.
"""

import errno
import random
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from select import EPOLLIN

from camrig.emulator.farm.listener import Address
from camrig.emulator.farm.loop import Loop
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.onvif import discovery
from camrig.netns import namespace

SCOUTS = 8  # in each zone
_LONGEST_PROBE = 4096
_MOST_WAITING = 4  # answers; a probe that comes meanwhile is lost, as it may be anyway
_IP_MULTICAST_ALL = 49
_RETRY = 0.02


class _Ear:
    def __init__(
        self,
        netns: int,
        address: str,
        loop: Loop,
        on_probe: Callable[[discovery.Probe, Address], None],
    ) -> None:
        self._loop, self._on_probe = loop, on_probe
        with namespace.inside(netns):
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.setsockopt(socket.IPPROTO_IP, _IP_MULTICAST_ALL, 0)
        self._socket.bind((address, discovery.PORT))
        loop.watch(self._socket.fileno(), EPOLLIN, self._read)

    def close(self) -> None:
        self._loop.forget(self._socket.fileno())
        self._socket.close()

    def _read(self, events: int) -> None:
        with suppress(BlockingIOError):
            datagram, peer = self._socket.recvfrom(_LONGEST_PROBE)
            if probe := discovery.read_probe(datagram):
                self._on_probe(probe, peer)


class Responder(_Ear):
    """Answers for one camera, and hears the probes that are sent to it alone."""

    def __init__(self, netns: int, device: Device, loop: Loop) -> None:
        super().__init__(netns, "0.0.0.0", loop, self.hear)
        self._device = device
        self._waiting: set[tuple[str, Address]] = set()

    def hear(self, probe: discovery.Probe, peer: Address) -> None:
        if (probe.id, peer) not in self._waiting and len(self._waiting) < _MOST_WAITING:
            self._waiting.add((probe.id, peer))
            wait = random.uniform(_RETRY, discovery.LONGEST_WAIT)  # every scout has told by then
            self._loop.after(wait, lambda: self._answer(probe, peer))

    def _answer(self, probe: discovery.Probe, peer: Address) -> None:
        self._waiting.remove((probe.id, peer))
        if answer := discovery.answer(probe, self._device, time.time()):
            with suppress(OSError):  # the camera has shut down, or has no route
                self._socket.sendto(answer, peer)


class Scout(_Ear):
    """Listens at one camera's address, whether that is on or off."""

    def __init__(self, netns: int, address: str, loop: Loop, zone: Iterable[Responder]) -> None:
        super().__init__(netns, discovery.GROUP, loop, self._tell)
        self._address, self._zone = address, zone
        self._join()

    def _join(self) -> None:
        group = socket.inet_aton(discovery.GROUP) + socket.inet_aton(self._address)
        try:
            self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
        except OSError as error:
            if error.errno != errno.ENODEV:  # a farm starts while the network is being built
                raise
            self._loop.after(_RETRY, self._join)

    def _tell(self, probe: discovery.Probe, peer: Address) -> None:
        for responder in self._zone:
            responder.hear(probe, peer)
