"""Cables from the machine's own network into a rig. Only the steward can lay them.

Nothing of the user's is moved or changed. A macvlan or a veth ends with the rig's namespace.
"""

import fcntl
import os
import socket
import struct
from contextlib import ExitStack
from ipaddress import IPv4Network, ip_address

from pyroute2 import IPRoute
from pyroute2.netlink.rtnl.ifinfmsg import IFF_UP

from camrig.emulator.hardware.offers import rival_server
from camrig.emulator.network import CABLE, CABLE_NAME
from camrig.emulator.plan import Device, Zone
from camrig.errors import RigError
from camrig.netns import links, namespace, netlink

_TUNSETIFF, _TUNSETPERSIST, _IFF_TAP, _IFF_NO_PI = 0x400454CA, 0x400454CB, 0x2, 0x1000
_KERNEL = 2  # the protocol of routes that the kernel makes by itself
_IN_A_CONTAINER = "camrig0"


def _uses(name: str) -> list[str]:
    """Why the machine may need this interface. IPv6 gives every one a link-local address."""
    with IPRoute() as route:
        if not (found := route.link_lookup(ifname=name)):
            names = ", ".join(name for _, name in socket.if_nameindex())
            raise RigError(f'this machine has no interface "{name}", only {names}')
        (link,) = route.get_links(found[0])
        addresses = [each.get("address") for each in route.get_addr(index=found[0])]
        uses = [f"has the address {a}" for a in addresses if not _automatic(a)]
        for each in route.get_routes():
            hops = [each.get("oif"), *(hop["oif"] for hop in each.get("multipath") or [])]
            if found[0] in hops and each["proto"] != _KERNEL:
                uses.append("carries a route")
        if link.get("master"):
            uses.append("belongs to a bridge or a bond")
        uses += [
            f"carries {other.get('ifname')}"
            for other in route.get_links()
            if other.get("link") == found[0]
            and other.get("link_netnsid") is None
            and other.get(("linkinfo", "kind")) != "veth"
        ]
        if not uses and not link["flags"] & IFF_UP:
            raise RigError(f"{name} is down: bring it up with `ip link set {name} up`")
    return uses


def _automatic(address: str) -> bool:
    return ip_address(address).version == 6 and ip_address(address).is_link_local


def _pass_through(name: str, space: int) -> None:
    if uses := _uses(name):
        raise RigError(f"{name} {uses[0]}, so this machine may need it: use a spare interface")
    request = links.passthru(CABLE, CABLE_NAME, socket.if_nametoindex(name), space)
    try:
        netlink.do_here([request])
    except OSError as error:
        raise RigError(f"cannot share {name}: {error.strerror}. Is another rig on it?") from None
    netlink.do(space, [links.up(CABLE)])


def _make_tap(name: str, cleanup: ExitStack) -> None:
    """A tap must be let go of for a virtual machine to open it, so it has to persist."""
    with open("/dev/net/tun", "r+b", 0) as tun:
        fcntl.ioctl(tun, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TAP | _IFF_NO_PI))
        fcntl.ioctl(tun, _TUNSETPERSIST, 1)
    index = socket.if_nametoindex(name)
    cleanup.callback(netlink.do_here, [links.delete(index)])
    netlink.do_here([*links.without_ipv6(index), links.up(index)])


def _refuse_overlap(zones: list[Zone], whose: str) -> None:
    with IPRoute() as route:
        routes = [each for each in route.get_routes(family=socket.AF_INET) if each["dst_len"]]
    for each in routes:
        taken = IPv4Network((each.get("dst"), each["dst_len"]))
        for zone in zones:
            if taken.overlaps(IPv4Network(zone.subnet)):
                raise RigError(
                    f"{whose} already has a route to {taken}, which overlaps {zone.subnet}: "
                    f"give the zone {zone.name} another `subnet`"
                )


def _plug_in(device: Device, name: str, space: int, zones: list[Zone]) -> None:
    """Gives this thread's namespace a card of the rig's, with routes to the rig and no others."""
    _refuse_overlap(zones, "this machine" if device.cable == "machine" else device.where)
    taken = dict(socket.if_nameindex())
    if name in taken.values():
        raise RigError(f"there is already an interface {name}: is another rig attached?")
    index, here = max(*taken, CABLE) + 1, namespace.current()
    netlink.do(space, [links.veth(CABLE, CABLE_NAME, index, name, device.mac, here)])
    os.close(here)
    zone = next(zone for zone in zones if zone.name == device.zone)
    subnet = IPv4Network(zone.subnet)
    netlink.do_here(
        [
            *links.without_ipv6(index),
            links.up(index),
            links.address(
                index, device.address, subnet.prefixlen, str(subnet.broadcast_address), False
            ),
            # By way of the router, or a thousand cameras would fill the machine's neighbour table.
            links.neighbour(index, zone.gateway, zone.mac),
            *(links.route(index, each.subnet, zone.gateway) for each in zones),
        ]
    )


def lay(device: Device, space: int, zones: list[Zone], cleanup: ExitStack) -> None:
    """Afterwards the namespace `space` has the interface CABLE, which leads to the device."""
    if device.cable == "machine":
        _plug_in(device, device.where, space, zones)
    elif device.cable == "netns":
        with open(device.where) as theirs:
            if os.path.samestat(os.fstat(theirs.fileno()), os.stat("/proc/self/ns/net")):
                raise RigError(f"{device.where} is this machine's own network: use `machine`")
            with namespace.inside(theirs.fileno()):
                _plug_in(device, _IN_A_CONTAINER, space, zones)
    elif device.cable == "tap" and device.where not in dict(socket.if_nameindex()).values():
        _make_tap(device.where, cleanup)
        _pass_through(device.where, space)
    else:
        _pass_through(device.where, space)
    if device.cable == "interface":
        with namespace.inside(space):
            rival = rival_server(CABLE_NAME)
        if rival:
            raise RigError(
                f"a DHCP server at {rival} answers on {device.where}, so that cable leads to "
                "another network: connect the device directly, or through a switch of its own"
            )
