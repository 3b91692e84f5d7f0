"""Numbered datagrams, and what a rig's network did to them."""

import select
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from scapy.fields import IntField
from scapy.packet import Packet

from camrig.bench.nodes import Node

_SO_TIMESTAMPNS, _TIMESPEC = 35, struct.Struct("qq")
_HEADERS = 14 + 20 + 8  # Ethernet, IP and UDP, which count towards a rate


class Probe(Packet):  # type: ignore[misc]
    fields_desc = [IntField("number", 0)]


class Arrival(NamedTuple):
    number: int
    sent: float
    at: float  # by the kernel's stamp, so that a busy reader adds nothing

    @property
    def delay(self) -> float:
        return self.at - self.sent


def probe(
    source: Node,
    destination: Node,
    count: int,
    interval: float = 0.002,
    size: int = 0,
    patience: float = 1.0,
    midway: Callable[[], object] | None = None,
) -> list[Arrival]:
    """The arrivals in order, until none has come for `patience` seconds."""
    probes = [bytes(Probe(number=number)).ljust(size, b"\0") for number in range(count)]
    sent: list[float] = []
    received: list[tuple[bytes, bytes]] = []
    with (
        source.socket(socket.SOCK_DGRAM) as sender,
        destination.socket(socket.SOCK_DGRAM) as receiver,
    ):
        receiver.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        receiver.bind((destination.address, 0))
        receiver.setblocking(False)
        address = receiver.getsockname()

        def collect() -> None:
            with suppress(BlockingIOError):
                while True:
                    data, (stamp,), *_ = receiver.recvmsg(4, 64)
                    received.append((data, stamp[2]))

        for number, payload in enumerate(probes):
            if midway and number == count // 2:
                midway()
            sent.append(time.time())
            sender.sendto(payload, address)
            collect()
            time.sleep(interval)
        while select.select([receiver], [], [], patience)[0]:
            collect()
    arrivals = []
    for data, stamp in received:
        number, (seconds, nanoseconds) = Probe(data).number, _TIMESPEC.unpack(stamp)
        arrivals.append(Arrival(number, sent[number], seconds + nanoseconds * 1e-9))
    return arrivals


def round_trips(first: Node, second: Node, count: int, interval: float = 0.005) -> list[float]:
    """Each the sum of a delay there and a delay back. Lost probes are left out."""
    there = probe(first, second, count, interval, patience=0.5)
    back = probe(second, first, count, interval, patience=0.5)
    return [one.delay + other.delay for one, other in zip(there, back, strict=False)]


def rate_of(arrivals: list[Arrival], size: int) -> float:
    """Bits a second on the cable, leaving out the first fifth, which a bucket lets by at once."""
    steady = arrivals[len(arrivals) // 5 :]
    return (len(steady) - 1) * (size + _HEADERS) * 8 / (steady[-1].at - steady[0].at)
