"""Listing and aborting a namespace's TCP sockets, through sock_diag(7)."""

import errno
import os
import socket
import struct
from collections.abc import Container, Iterator

from pyroute2.netlink import NLM_F_ACK, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR

from camrig.netns import namespace

_NETLINK_SOCK_DIAG, _BY_FAMILY, _DESTROY = 4, 20, 21
_REQUEST = struct.Struct("=IHH8x BBxxI 48s")  # nlmsghdr and inet_diag_req_v2
_REPLY = struct.Struct("=IH10x Bxxx 48s")  # nlmsghdr and the start of inet_diag_msg
_STATUS = struct.Struct("=IH10x i")
_TIME_WAIT, _LISTEN = 1 << 6, 1 << 10
OPEN = 0xFFF & ~_TIME_WAIT  # older kernels cannot end a socket in TIME-WAIT, which is silent anyway
CONNECTED = OPEN & ~_LISTEN


def _request(command: int, flags: int, family: int, states: int, which: bytes = b"") -> bytes:
    header = _REQUEST.size, command, NLM_F_REQUEST | flags
    return _REQUEST.pack(*header, family, socket.IPPROTO_TCP, states, which)


def _sockets(diag: socket.socket, family: int, states: int) -> Iterator[bytes]:
    diag.send(_request(_BY_FAMILY, NLM_F_DUMP, family, states))
    while True:
        data, at = diag.recv(1 << 16), 0
        while at < len(data):
            length, kind, _ = _STATUS.unpack_from(data, at)
            if kind in (NLMSG_DONE, NLMSG_ERROR):  # an error means that the family is not built in
                return
            yield _REPLY.unpack_from(data, at)[3]
            at += length


def abort(space: int, states: int, peers: Container[str] | None = None) -> int:
    """Ends the sockets in those states, or only those that lead away to `peers`, and counts them.

    The owner's next call fails with ECONNABORTED, and the peer is sent a reset.
    """
    with namespace.inside(space):
        diag = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)
    count = 0
    with diag:
        # A dual-stack socket has each IPv4 address at the end of an IPv6 address.
        for family, at in ((socket.AF_INET, 4), (socket.AF_INET6, 16)):
            for which in list(_sockets(diag, family, states)):
                own, peer = which[at : at + 4], which[at + 16 : at + 20]
                if peers is None or (peer != own and socket.inet_ntoa(peer) in peers):
                    diag.send(_request(_DESTROY, NLM_F_ACK, family, states, which))
                    code = -_STATUS.unpack_from(diag.recv(4096))[2]
                    count += not code
                    if code not in (0, errno.ENOENT, errno.ESTALE):
                        reason = f"{os.strerror(code)} (it takes CONFIG_INET_DIAG_DESTROY)"
                        raise OSError(code, f"the kernel cannot abort a connection: {reason}")
    return count
