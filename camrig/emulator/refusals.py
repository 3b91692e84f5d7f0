"""Tells senders that a partition refuses their packets, as a firewall set to reject would."""

import asyncio
import socket
import struct
from contextlib import suppress

from camrig.netns import bpf, namespace, ring

_ETHERNET = 14
_FIN, _SYN, _RST, _ACK = 1, 2, 4, 16
_UNREACHABLE, _PROHIBITED, _ECHO = 3, 13, 8  # ICMP, RFC 792 and 1812
_IP = struct.Struct("!BxH2xHBB2x4s4s")  # version and size, length, fragment, TTL, protocol, ends
_TCP = struct.Struct("!HHIIBB")  # ports, sequence, acknowledgement, size, flags


def _summed(data: bytes, at: int, covered: bytes = b"") -> bytes:
    """With RFC 1071's checksum filled in. scapy would take a millisecond a packet."""
    checksum = -int.from_bytes(covered + data + bytes(len(data) % 2)) % 0xFFFF
    return data[:at] + checksum.to_bytes(2) + data[at + 2 :]


def _reset(segment: bytes, length: int, ends: bytes) -> bytes | None:
    """RFC 9293, section 3.10.7.1."""
    source, destination, sequence, acknowledged, size, flags = _TCP.unpack_from(segment)
    if flags & _RST:
        return None
    end = (sequence + length - size // 16 * 4 + bool(flags & _SYN) + bool(flags & _FIN)) % 2**32
    numbers, answer = ((acknowledged, 0), _RST) if flags & _ACK else ((0, end), _RST | _ACK)
    reset = _TCP.pack(destination, source, *numbers, 5 << 4, answer) + bytes(6)
    return _summed(reset, 16, ends + struct.pack("!HH", socket.IPPROTO_TCP, len(reset)))


def refusal(frame: bytes) -> bytes | None:
    """The answer to a frame, if it may have one."""
    packet = frame[_ETHERNET:]
    size, length, fragment, _, protocol, source, destination = _IP.unpack_from(packet)
    size = size % 16 * 4
    if fragment & 0x1FFF or (protocol == socket.IPPROTO_ICMP and packet[size] != _ECHO):
        return None
    if protocol == socket.IPPROTO_TCP:
        body = _reset(packet[size:], length - size, destination + source)
    else:
        protocol = socket.IPPROTO_ICMP
        body = _summed(bytes([_UNREACHABLE, _PROHIBITED]) + bytes(6) + packet[: size + 8], 2)
    if body is None:
        return None
    header = _IP.pack(0x45, _IP.size + len(body), 0, 64, protocol, destination, source)
    return frame[6:12] + frame[:6] + frame[12:_ETHERNET] + _summed(header, 10) + body


class Refuser:
    """Answers at a zone's switch ports. The dropping is left to the filters."""

    def __init__(self, space: int, ports: set[str]) -> None:
        self._ports = ports
        with namespace.inside(space):
            self._socket = ring.inlet()
        # Past the filter that drops whatever seems to come from the other side.
        self._socket.setsockopt(ring.SOL_PACKET, ring.PACKET_QDISC_BYPASS, 1)
        self.refuse([])
        with suppress(BlockingIOError):
            while self._socket.recv(1):  # what came before the socket had its filter
                pass
        asyncio.get_running_loop().add_reader(self._socket, self._answer)

    def refuse(self, rules: list[bpf.Rule]) -> None:
        bpf.keep_headers(self._socket, rules)

    def _answer(self) -> None:
        with suppress(OSError, struct.error, IndexError):  # a device may send anything
            frame, (port, protocol, *_) = self._socket.recvfrom(256)
            if port in self._ports and (answer := refusal(frame)):
                self._socket.sendto(answer, (port, protocol))
