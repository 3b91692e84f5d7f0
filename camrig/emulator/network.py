"""Cables, switches and routers between a plan's namespaces.

A zone's namespace is both its switch and its router. Routers form a full mesh.
"""

from ipaddress import IPv4Network
from itertools import count
from typing import NamedTuple

from camrig.emulator.plan import Camera, Device, Link, Node, Plan, Zone
from camrig.netns import bpf, links, netlink, tc
from camrig.netns.shape import Shape

ETH0 = 50  # clear of the tunnel devices that some kernels put in every namespace
# A device's namespace is a bridge between its eth0 and its cable, so it is shaped like any node.
CABLE, CABLE_NAME, _ADAPTER = 51, "cable", 52
_PORTS = 250  # a bridge takes 1023, but adding a port takes longer the more it has
# Above this many permanent neighbours in a zone, its nodes talk through the router instead.
_MOST_NEIGHBOURS = 50_000


class Interface(NamedTuple):
    space: int
    number: int
    name: str


class Network:
    def __init__(self, plan: Plan, spaces: dict[str, int]) -> None:
        self.spaces = spaces
        self.nodes = {node.name: node for node in plan.nodes}
        self.ports: dict[str, Interface] = {}  # each node's port on the switch
        self.uplinks: dict[tuple[str, str], Interface] = {}  # from one zone towards another
        self.shapes: dict[Interface, Shape] = {}  # what the plan asks of packets that leave each
        self._zones = {zone.name: zone for zone in plan.zones}
        self._indexes = count(100)
        members: dict[str, list[Node]] = {zone.name: [] for zone in plan.zones}
        for node in plan.nodes:
            members[node.zone].append(node)
        for zone in plan.zones:
            self._build_switch(zone, members[zone.name])
            self._configure_nodes(zone, members[zone.name])
        for link in plan.links:
            self._build_link(link)

    def new_interface(self, space: int, prefix: str) -> Interface:
        number = next(self._indexes)
        return Interface(space, number, f"{prefix}{number}")

    def new_veth(self, near: Interface, far: Interface, far_mac: str | None = None) -> bytes:
        mac = far_mac or (b"\x06\0" + far.number.to_bytes(4)).hex(":")
        return links.veth(near.number, near.name, far.number, far.name, mac, far.space)

    def eth0(self, node: str) -> Interface:
        return Interface(self.spaces[node], ETH0, "eth0")

    def leaving(self, source: str, destination: str) -> Interface:
        """Where packets set out along the cable between two zones, or a node and its zone."""
        if source in self.nodes:
            return self.eth0(source)
        return self.ports.get(destination) or self.uplinks[source, destination]

    def join_cable(self, device: Device) -> None:
        """Whoever else is on the cable is kept out of the rig."""
        requests = [
            tc.hooks(CABLE),
            tc.gate(CABLE, tc.INGRESS, bpf.drop_unless_from(device.mac)),
            tc.bucket(ETH0, device.nic),
            links.bridge(_ADAPTER, "adapter"),
            *(links.set_master(index, _ADAPTER) for index in (ETH0, CABLE)),
            links.up(ETH0),
        ]
        netlink.do(self.spaces[device.name], requests)

    def _build_switch(self, zone: Zone, members: list[Node]) -> None:
        space, subnet = self.spaces[zone.name], IPv4Network(zone.subnet)
        core = bridge = self.new_interface(space, "lan")
        requests = [
            links.up(links.LOOPBACK),
            links.bridge(core.number, core.name),
            links.set_mac(core.number, zone.mac),
            links.address(
                core.number, zone.gateway, subnet.prefixlen, str(subnet.broadcast_address)
            ),
        ]
        trunk = None
        hosts = [node.mac for node in members[:_PORTS] if not isinstance(node, Camera)]
        for place, node in enumerate(members):
            if place and place % _PORTS == 0:
                bridge, trunk, uplink = (self.new_interface(space, p) for p in ("lan", "dn", "up"))
                requests += [
                    links.bridge(bridge.number, bridge.name),
                    self.new_veth(trunk, uplink),
                    links.up(uplink.number),
                    links.set_master(trunk.number, core.number),
                    links.set_master(uplink.number, bridge.number),
                    *(links.forwarding(uplink.number, mac) for mac in [zone.mac, *hosts]),
                ]
            port = self.ports[node.name] = self.new_interface(space, "port")
            self.shapes[port] = self.shapes[self.eth0(node.name)] = node.nic
            requests += [
                self.new_veth(
                    port, self.eth0(node.name), None if isinstance(node, Device) else node.mac
                ),
                links.set_master(port.number, bridge.number),
                tc.bucket(port.number, node.nic),
                links.forwarding(port.number, node.mac),
                links.neighbour(core.number, node.address, node.mac),
            ]
            if trunk:
                requests.append(links.forwarding(trunk.number, node.mac))
        netlink.do(space, requests)

    def _configure_nodes(self, zone: Zone, members: list[Node]) -> None:
        subnet = IPv4Network(zone.subnet)
        broadcast = str(subnet.broadcast_address)
        hosts = [node for node in members if not isinstance(node, Camera)]
        direct = 2 * len(hosts) * len(members) <= _MOST_NEIGHBOURS
        common = [
            links.neighbour(ETH0, zone.gateway, zone.mac),
            links.route(ETH0, "0.0.0.0/0", zone.gateway),
        ]
        without_ipv6 = links.without_ipv6(ETH0)
        for node in members:
            if isinstance(node, Device):
                continue
            # Cameras seldom talk to each other, and find one another by ARP when they do.
            known = (hosts if isinstance(node, Camera) else members) if direct else []
            requests = [
                tc.bucket(ETH0, node.nic),
                *without_ipv6,
                links.up(links.LOOPBACK),
                links.up(ETH0),
                links.address(ETH0, node.address, subnet.prefixlen, broadcast, direct),
                *common,
                *(links.neighbour(ETH0, n.address, n.mac) for n in known if n is not node),
            ]
            netlink.do(self.spaces[node.name], requests)

    def _build_link(self, link: Link) -> None:
        first, second = (self._zones[name] for name in link.between)
        near, far = (self.new_interface(self.spaces[name], "wan") for name in link.between)
        netlink.do(near.space, [self.new_veth(near, far)])
        ends = (near, first, second, link.shape), (far, second, first, link.back)
        for end, here, there, shape in ends:
            self.uplinks[here.name, there.name] = end
            self.shapes[end] = shape
            # Unnumbered: each router goes by its zone's gateway address and MAC.
            requests = [
                links.set_mac(end.number, here.mac),
                tc.bucket(end.number, shape),
                links.up(end.number),
                links.neighbour(end.number, there.gateway, there.mac),
                links.route(end.number, there.subnet, there.gateway),
            ]
            netlink.do(end.space, requests)
