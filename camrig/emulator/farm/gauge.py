"""How many of a connection's bytes the program at the far end has really read.

An acknowledgement shows only that the far kernel has them. For a client on one of the rig's hosts,
sock_diag(7) tells how many of those still wait in its receive queue.
"""

import errno
import os
import socket
import struct
from typing import NamedTuple

from camrig.emulator.farm.listener import Address
from camrig.netns import namespace

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _NLMSG_ERROR = 4, 20, 1, 2
_INET_DIAG_INFO, _TCP_LISTEN = 2, 10
# These follow linux/netlink.h, linux/inet_diag.h and linux/tcp.h.
_REQUEST = struct.Struct("=IHH8x BBBxi")  # nlmsghdr, and inet_diag_req_v2 up to the socket's id
_SOCKET_ID = struct.Struct("!HH16s16s4xq")
_STATUS = struct.Struct("=4xH10xi")  # the message's type, and its code if it is an error
_REPLY = struct.Struct("=16x xB54xI8xI")  # inet_diag_msg: state, rqueue, inode
_ATTRIBUTE = struct.Struct("=HH")
_TCP_INFO = struct.Struct("=120xQQ")  # bytes_acked, bytes_received


class Reading(NamedTuple):
    """Bounds, since the two ends cannot be looked at in the same instant."""

    least: int
    most: int


class Gauge:
    def __init__(self, sock: socket.socket, peer: Address, diag: socket.socket | None) -> None:
        """`diag` is from `open_diag` for the client's host. Without one, acknowledged is read."""
        self._socket, self._diag = sock, diag
        address, port = sock.getsockname()
        near, far = (port, socket.inet_aton(address)), (peer[1], socket.inet_aton(peer[0]))
        udp = sock.type == socket.SOCK_DGRAM
        source, target = (
            (near, far) if udp else (far, near)
        )  # udp_diag has them the other way round
        ends = source[0], target[0], source[1], target[1]
        kind = _REQUEST.size + _SOCKET_ID.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST
        protocol = socket.IPPROTO_UDP if udp else socket.IPPROTO_TCP
        wanted = socket.AF_INET, protocol, 1 << _INET_DIAG_INFO - 1, -1
        # One socket is asked for, not a dump: that walks a table shared by the whole machine.
        self._request = _REQUEST.pack(*kind, *wanted) + _SOCKET_ID.pack(*ends, -1)

    def read(self) -> Reading | None:
        """None if the client's socket is gone."""
        info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        acknowledged, _ = _TCP_INFO.unpack(info)
        if self._diag is None:
            return Reading(acknowledged, acknowledged)
        if not (reply := self._ask(self._diag)):
            return None
        state, unread, inode = _REPLY.unpack_from(reply)
        if state == _TCP_LISTEN:  # the kernel falls back on a listener at the same port
            return None
        if not inode:
            # Closed, yet still there. Had anything been unread, closing would have reset it.
            return Reading(acknowledged, acknowledged)
        return Reading(acknowledged - unread, _received(reply) - unread)

    def queued(self) -> int | None:
        """For UDP: the memory that unread datagrams take. None if the client's socket is gone."""
        if self._diag is None:
            return 0
        reply = self._ask(self._diag)
        return int(_REPLY.unpack_from(reply)[1]) if reply else None

    def _ask(self, diag: socket.socket) -> bytes | None:
        diag.send(self._request)
        reply = diag.recv(4096)
        kind, code = _STATUS.unpack_from(reply)
        if kind != _NLMSG_ERROR:
            return reply
        if -code == errno.ENOENT:
            return None
        raise OSError(-code, f"sock_diag: {os.strerror(-code)}")


def open_diag(netns: int) -> socket.socket:
    with namespace.inside(netns):
        return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)


def _received(reply: bytes) -> int:
    at = _REPLY.size
    while True:
        length, kind = _ATTRIBUTE.unpack_from(reply, at)
        if kind == _INET_DIAG_INFO:
            return int(_TCP_INFO.unpack_from(reply, at + _ATTRIBUTE.size)[1])
        at += (length + 3) & ~3
