"""Makes every choice that a topology leaves open. Addresses follow from the file alone."""

import math
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network
from itertools import combinations
from typing import Any

from msgspec.structs import replace

from camrig.emulator import plan, topology
from camrig.emulator.camera_group import MOST_CAMERAS
from camrig.emulator.model import Mistake, below
from camrig.emulator.processes import planned_processes
from camrig.errors import suggest
from camrig.netns.shape import Shape

_GIGABIT = 10**9
_EARTH_RADIUS = 6371.0  # km
_FIBRE_SPEED = 200_000 / 1.5  # km a second: light in glass, on a route half as long again


def _mac(address: IPv4Address) -> str:
    return (b"\x02\x00" + address.packed).hex(":")


def _subnets(zones: dict[str, topology.Zone]) -> dict[str, IPv4Network]:
    chosen = {name: zone.subnet for name, zone in zones.items() if zone.subnet}
    for (first, ours), (second, theirs) in combinations(chosen.items(), 2):
        if ours.overlaps(theirs):
            raise Mistake(f"{theirs} overlaps {ours} of {first}", "zones", second, "subnet")
    spare = [IPv4Network(f"10.{n}.0.0/16") for n in range(1, 256)]
    spare += [IPv4Network(f"172.{n}.0.0/16") for n in range(16, 32)]
    free = (net for net in spare if not any(net.overlaps(taken) for taken in chosen.values()))
    subnets = {}
    for name in zones:
        if (subnet := chosen.get(name) or next(free, None)) is None:
            raise Mistake("no subnet is left for this zone: give it one", "zones", name)
        subnets[name] = subnet
    return subnets


def _delay(first: topology.Zone, second: topology.Zone) -> float:
    if not (first.at and second.at):
        return 0.0
    lat1, lon1, lat2, lon2 = map(math.radians, (*first.at, *second.at))
    cosine = math.sin(lat1) * math.sin(lat2) + math.cos(lat1) * math.cos(lat2) * math.cos(
        lon1 - lon2
    )
    return round(_EARTH_RADIUS * math.acos(max(-1, min(cosine, 1))) / _FIBRE_SPEED, 4)


def _links(world: topology.Topology) -> Iterator[plan.Link]:
    listed: dict[frozenset[str], topology.Link] = {}
    for place, link in enumerate(world.links):
        with below("links", place, "between"):
            for name in link.between:
                if name not in world.zones:
                    raise ValueError(f'no zone "{name}"; {suggest(name, world.zones)}')
            if len(pair := frozenset(link.between)) < 2:
                raise ValueError("a link needs two different zones")
            if listed.setdefault(pair, link) is not link:
                raise ValueError(f"{' and '.join(link.between)} already have a link: keep one")
    for first, second in combinations(world.zones, 2):
        link = listed.get(frozenset((first, second))) or topology.Link(between=(first, second))
        distance = _delay(world.zones[first], world.zones[second])
        shapes = [_shape(way, distance) for way in link.directions()]
        if any(shape.reorder and not shape.delay for shape in shapes):
            raise Mistake(topology.NEEDS_DELAY, "links", world.links.index(link))
        yield plan.Link(link.between, *shapes)


def _shape(way: topology.Direction, distance: float) -> Shape:
    delay = distance if way.delay is None else way.delay
    return replace(way.shape(), rate=way.rate or _GIGABIT, delay=delay)


def _node(name: str, zone: str, address: IPv4Address) -> dict[str, Any]:
    return {"name": name, "zone": zone, "address": str(address), "mac": _mac(address)}


def _populate(result: plan.Plan, name: str, zone: topology.Zone, subnet: IPv4Network) -> None:
    wanted = sum(group.count for group in zone.cameras.values())
    if len(result.cameras) + wanted > MOST_CAMERAS:
        raise Mistake(f"a rig takes {MOST_CAMERAS} cameras at most", "cameras")
    if (needed := len(zone.hosts) + len(zone.devices) + wanted + 3) > subnet.num_addresses:
        raise Mistake(f"{subnet} is too small: use a /{32 - (needed - 1).bit_length()}", "subnet")
    gateway, fixed = subnet[1], _fixed_addresses(zone, subnet)
    addresses = (each for each in subnet.hosts() if each != gateway and each not in fixed)
    result.zones.append(plan.Zone(name, str(subnet), str(gateway), _mac(gateway)))
    for host_name, host in zone.hosts.items():
        fields = _node(host_name, name, next(addresses))
        nic = host.nic.shape(_GIGABIT)
        result.hosts.append(plan.Host(**fields, nic=nic, mounts=host.mounts, disk=host.disk))
    for group_name, group in zone.cameras.items():
        for camera in group.names(group_name):
            fields = _node(camera, name, next(addresses))
            result.cameras.append(group.planned(len(result.cameras), **fields))
    for device_name, device in zone.devices.items():
        fields = _node(device_name, name, device.address or next(addresses))
        planned = device.planned(_GIGABIT, **fields)
        for other in result.devices:
            if other.where == planned.where or (other.zone, other.mac) == (name, planned.mac):
                what = "cable" if other.where == planned.where else "`mac`"
                message = f"{other.name} has the same {what}: give each device its own"
                raise Mistake(message, "devices", device_name)
        result.devices.append(planned)


def _fixed_addresses(zone: topology.Zone, subnet: IPv4Network) -> set[IPv4Address]:
    fixed: set[IPv4Address] = set()
    for name, device in zone.devices.items():
        if (address := device.address) is not None:
            if address in fixed or not subnet[1] < address < subnet[-1]:
                free = f"{subnet[2]} to {subnet[-2]}"
                message = f"use a free address from {free}, or give the zone another `subnet`"
                raise Mistake(message, "devices", name, "address")
            fixed.add(address)
    return fixed


def _check_names(world: topology.Topology) -> None:
    """Letter case does not tell names apart, since it does not when they resolve."""
    taken = {name.lower(): "a zone" for name in world.zones}
    for zone_name, zone in world.zones.items():
        entries = [("hosts", name, [name]) for name in zone.hosts]
        entries += [("devices", name, [name]) for name in zone.devices]
        entries += [("cameras", name, group.names(name)) for name, group in zone.cameras.items()]
        for section, key, names in entries:
            for name in names:
                if owner := taken.get(name.lower()):
                    message = f'"{name}" is already the name of {owner}; try "{zone_name}-{key}"'
                    raise Mistake(message, "zones", zone_name, section, key)
                taken[name.lower()] = f"a {section[:-1]} in {zone_name}"


def lay_out(world: topology.Topology) -> plan.Plan:
    """Raises a Mistake if the parts do not fit together. The cameras have no clips yet."""
    result = plan.Plan([], list(_links(world)), [], [], [])
    for name, subnet in _subnets(world.zones).items():
        with below("zones", name):
            _populate(result, name, world.zones[name], subnet)
    _check_names(world)
    return replace(result, processes=planned_processes(world, result))
