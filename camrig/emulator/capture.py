"""The frames on one of a rig's cables, as pcap."""

import select
import socket
import time
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import BinaryIO

from scapy.utils import RawPcapWriter

from camrig.emulator.client import Client
from camrig.emulator.protocol import Boot, Describe, OpenTaps
from camrig.errors import UsageError, suggest
from camrig.netns.ring import VNET_HEADER, Ring

_ETHERNET, _LONGEST = 1, 262_144
_SETTLED = 0.05  # seconds by which both directions' rings have handed a frame over


def _ends(client: Client, names: list[str]) -> tuple[str, str]:
    plan = client.call(Describe(), Boot).plan
    zones, nodes = [zone.name for zone in plan.zones], {n.name: n.zone for n in plan.nodes}
    if len(names) == 1 and names[0] in nodes:
        return names[0], nodes[names[0]]
    if len(names) == 2 == len(set(names) & set(zones)):
        return names[0], names[1]
    if unknown := [name for name in names if name not in nodes and name not in zones]:
        raise UsageError(f'no node or zone "{unknown[0]}"; {suggest(unknown[0], [*zones, *nodes])}')
    raise UsageError("name one node, or the two zones of a link")


class Capture:
    """Frames are kept from the moment that it is made."""

    def __init__(self, client: Client, names: list[str]) -> None:
        _, taps = client.call_for_descriptors(OpenTaps(_ends(client, names)))
        self._rings = [Ring(socket.socket(fileno=tap)) for tap in taps]
        self.written = self.missed = 0

    def write(self, output: BinaryIO, stopped: Callable[[], bool], most: int | None) -> None:
        """Both directions in the order of time, until told to stop or `most` have been written."""
        pcap = RawPcapWriter(output, linktype=_ETHERNET, snaplen=_LONGEST)
        pcap.write_header(None)
        held: list[tuple[float, int, bytes]] = []
        order, epoch, end = count(), time.time() - time.monotonic(), None
        while self.written != most and (end is None or held or time.monotonic() < end + _SETTLED):
            output.flush()
            end = end or (time.monotonic() if stopped() else None)
            settled = time.monotonic() - _SETTLED
            select.select(self._rings, [], [], _SETTLED)
            for ring in self._rings:
                while frames := list(ring.read()):
                    for _, at, frame in frames:
                        if end is None or at <= end:
                            heappush(held, (at, next(order), frame[VNET_HEADER:]))
                    if frames[-1][1] > settled:
                        break
            while held and held[0][0] <= settled and self.written != most:
                at, _, frame = heappop(held)
                seconds, micros = divmod(round((epoch + at) * 1e6), 10**6)
                pcap.write_packet(frame, sec=seconds, usec=micros)
                self.written += 1
        output.flush()
        self.missed = sum(ring.overflowed() for ring in self._rings)
