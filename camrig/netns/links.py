"""Netlink requests for interfaces, addresses, routes and neighbours."""

import os
from functools import cache
from socket import AF_BRIDGE, AF_INET
from typing import Any

from pyroute2.netlink import rtnl
from pyroute2.netlink.rtnl.ifaddrmsg import IFA_F_NOPREFIXROUTE, ifaddrmsg
from pyroute2.netlink.rtnl.ifinfmsg import IFF_UP, ifinfmsg
from pyroute2.netlink.rtnl.ndmsg import NTF_MASTER, NUD_NOARP, NUD_PERMANENT, ndmsg
from pyroute2.netlink.rtnl.rtmsg import rtmsg

from camrig.netns.netlink import CREATE, Address, Mac, Name, Number, encode, nested, stencil

LOOPBACK = 1
_MAIN_TABLE, _STATIC, _UNICAST, _ON_LINK = 254, 4, 1, 4


def _new_link(
    index: int, name: str, kind: str, data: Any = None, flags: int = IFF_UP, **attributes: Any
) -> bytes:
    info = nested(IFLA_INFO_KIND=kind, **({"IFLA_INFO_DATA": data} if data else {}))
    return encode(
        ifinfmsg,
        rtnl.RTM_NEWLINK,
        CREATE,
        index=index,
        flags=flags,
        change=IFF_UP,
        IFLA_IFNAME=name,
        IFLA_NUM_TX_QUEUES=1,  # a veth otherwise gets a queue, with its sysfs files, for each CPU
        IFLA_NUM_RX_QUEUES=1,
        IFLA_LINKINFO=info,
        **attributes,
    )


def _peer(index: int, name: str, where: int, **attributes: Any) -> dict[str, Any]:
    peer = nested(
        IFLA_IFNAME=name,
        IFLA_NET_NS_FD=where,
        IFLA_NUM_TX_QUEUES=1,
        IFLA_NUM_RX_QUEUES=1,
        **attributes,
    )
    return nested(VETH_INFO_PEER={"index": index, **peer})


@stencil
def veth(
    index: Number, name: Name, peer: Number, peer_name: Name, peer_mac: Mac, where: Number
) -> bytes:
    """This end comes up; the peer, in namespace `where`, stays down.

    The two indexes must differ, or the kernel waits up to a second to notice the carrier.
    """
    return _new_link(index, name, "veth", _peer(peer, peer_name, where, IFLA_ADDRESS=peer_mac))


@stencil
def bridge(index: Number, name: Name) -> bytes:
    return _new_link(index, name, "bridge", nested(IFLA_BR_MCAST_SNOOPING=0))


@stencil
def ifb(index: Number, name: Name) -> bytes:
    """It stays down."""
    # Its default queue of 32 packets would stall the qdisc above it.
    return _new_link(index, name, "ifb", flags=0, IFLA_TXQLEN=1000)


def passthru(index: int, name: str, lower: int, where: int) -> bytes:
    """A macvlan, made in namespace `where`, that has all of the interface `lower`'s traffic."""
    info = nested(IFLA_INFO_KIND="macvlan", IFLA_INFO_DATA=nested(IFLA_MACVLAN_MODE="passthru"))
    attributes = {"IFLA_LINK": lower, "IFLA_NET_NS_FD": where, "IFLA_LINKINFO": info}
    return encode(ifinfmsg, rtnl.RTM_NEWLINK, CREATE, index=index, IFLA_IFNAME=name, **attributes)


def delete(index: int) -> bytes:
    return encode(ifinfmsg, rtnl.RTM_DELLINK, index=index)


@stencil
def up(index: Number) -> bytes:
    return encode(ifinfmsg, rtnl.RTM_SETLINK, index=index, flags=IFF_UP, change=IFF_UP)


@stencil
def _no_link_local(index: Number) -> bytes:
    mode = nested(AF_INET6=nested(IFLA_INET6_ADDR_GEN_MODE=1))
    return encode(ifinfmsg, rtnl.RTM_SETLINK, index=index, IFLA_AF_SPEC=mode)


def without_ipv6(index: int) -> list[bytes]:
    """No link-local address, and so no chatter to fill the machine's neighbour table."""
    return [_no_link_local(index)] if os.path.exists("/proc/sys/net/ipv6") else []


@stencil
def set_mac(index: Number, mac: Mac) -> bytes:
    return encode(ifinfmsg, rtnl.RTM_SETLINK, index=index, IFLA_ADDRESS=mac)


@stencil
def set_master(index: Number, master: Number) -> bytes:
    return encode(ifinfmsg, rtnl.RTM_SETLINK, index=index, IFLA_MASTER=master)


@stencil
def set_segments(index: Number, most: Number) -> bytes:
    """With 1, offloaded packets are cut to their size on a real cable before they leave."""
    return encode(ifinfmsg, rtnl.RTM_SETLINK, index=index, IFLA_GSO_MAX_SEGS=most)


@cache
def _address_stencil(prefix: int, on_link: bool) -> Any:
    @stencil
    def build(index: Number, local: Address, broadcast: Address) -> bytes:
        return encode(
            ifaddrmsg,
            rtnl.RTM_NEWADDR,
            CREATE,
            family=AF_INET,
            prefixlen=prefix,
            index=index,
            IFA_LOCAL=local,
            IFA_ADDRESS=local,
            IFA_BROADCAST=broadcast,
            IFA_FLAGS=0 if on_link else IFA_F_NOPREFIXROUTE,
        )

    return build


def address(index: int, local: str, prefix: int, broadcast: str, on_link: bool = True) -> bytes:
    """Without `on_link`, the subnet gets no route of its own."""
    request: bytes = _address_stencil(prefix, on_link)(index, local, broadcast)
    return request


@cache
def _route_stencil(prefix: int) -> Any:
    @stencil
    def build(index: Number, network: Address, gateway: Address) -> bytes:
        return encode(
            rtmsg,
            rtnl.RTM_NEWROUTE,
            CREATE,
            family=AF_INET,
            dst_len=prefix,
            table=_MAIN_TABLE,
            proto=_STATIC,
            type=_UNICAST,
            flags=_ON_LINK,
            RTA_DST=network,
            RTA_GATEWAY=gateway,
            RTA_OIF=index,
        )

    return build


def route(index: int, subnet: str, gateway: str) -> bytes:
    network, prefix = subnet.split("/")
    request: bytes = _route_stencil(int(prefix))(index, network, gateway)
    return request


@stencil
def neighbour(index: Number, address: Address, mac: Mac) -> bytes:
    """Permanent, and so exempt from the machine-wide limit of 1024 learnt neighbours."""
    return encode(
        ndmsg,
        rtnl.RTM_NEWNEIGH,
        CREATE,
        family=AF_INET,
        ifindex=index,
        state=NUD_PERMANENT,
        NDA_DST=address,
        NDA_LLADDR=mac,
    )


@stencil
def forwarding(port: Number, mac: Mac) -> bytes:
    """A static entry in the port's bridge: a flood to every port would overrun the backlog."""
    return encode(
        ndmsg,
        rtnl.RTM_NEWNEIGH,
        CREATE,
        family=AF_BRIDGE,
        ifindex=port,
        state=NUD_NOARP,
        flags=NTF_MASTER,
        NDA_LLADDR=mac,
    )
