"""Packet sockets, and reading them through a memory-mapped ring.

A ring, because a stock kernel caps a socket's buffer at three offloaded packets.
"""

import mmap
import socket
import struct
import time
from collections.abc import Iterator

SOL_PACKET, PACKET_VNET_HDR, PACKET_QDISC_BYPASS, PACKET_IGNORE_OUTGOING = 263, 15, 20, 23
_RX_RING, _STATISTICS, _VERSION, _TPACKET_V3, _ETH_P_ALL = 5, 6, 10, 2, 3
VNET_HEADER = 10  # carries a packet's offload state, so that 64 kB travel as one
# A block is handed over when full or after a millisecond, so this is 0.25 s of light traffic.
_BLOCK, _BLOCKS, _RETIRE_MS = 1 << 17, 256, 1
_BLOCK_HEADER = struct.Struct("8xIII")  # status, packets, offset of the first
_FRAME_HEADER = struct.Struct("IIII8xH26xi")  # next, s, ns, length, MAC's offset, interface


def inlet(interface: str | None = None) -> socket.socket:
    """Receives what arrives on one interface of this namespace, or on all, before any filter."""
    protocol = 0 if interface else socket.htons(_ETH_P_ALL)  # with 0, nothing comes until bound
    sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK, protocol)
    sock.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    if interface:
        sock.bind((interface, _ETH_P_ALL))
    return sock


class Ring:
    def __init__(self, source: socket.socket) -> None:
        self._socket = source
        self._socket.setsockopt(SOL_PACKET, _VERSION, _TPACKET_V3)
        self._socket.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
        request = struct.pack("7I", _BLOCK, _BLOCKS, _BLOCK, _BLOCKS, _RETIRE_MS, 0, 0)
        self._socket.setsockopt(SOL_PACKET, _RX_RING, request)
        self._memory = mmap.mmap(self._socket.fileno(), _BLOCK * _BLOCKS)
        self._block = 0

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self) -> Iterator[tuple[int, float, bytes]]:
        """One block's frames: the interface, the monotonic time of arrival, and the bytes."""
        memory, start = self._memory, self._block * _BLOCK
        ready, count, offset = _BLOCK_HEADER.unpack_from(memory, start)
        if not ready & 1:
            return
        epoch = time.time() - time.monotonic()
        offset += start
        unpack = _FRAME_HEADER.unpack_from
        for _ in range(count):
            step, seconds, nanoseconds, length, mac, index = unpack(memory, offset)
            mac += offset
            arrival = seconds - epoch + nanoseconds * 1e-9
            yield index, arrival, memory[mac - VNET_HEADER : mac + length]
            offset += step
        memory[start + 8 : start + 12] = b"\0\0\0\0"
        self._block = (self._block + 1) % _BLOCKS

    def overflowed(self) -> int:
        """Frames that found the ring full since the last call."""
        _, dropped, _ = struct.unpack("3I", self._socket.getsockopt(SOL_PACKET, _STATISTICS, 12))
        return int(dropped)


def outlet(interface: str) -> socket.socket:
    """Sends a ring's frames from an interface, past the filter that diverted them."""
    sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK, 0)
    sock.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    sock.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 24)
    sock.bind((interface, 0))
    return sock
