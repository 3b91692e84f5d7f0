"""A ramp holds a group's later cameras off, and lets them on step by step."""

from collections.abc import Iterator
from typing import NamedTuple

from camrig.emulator.effects import ShutDown
from camrig.emulator.model import Location
from camrig.emulator.protocol import Inject
from camrig.emulator.topology import Topology

RAMP = "ramp"  # the record shows each step as a fault of this name


class Step(NamedTuple):
    at: float  # when its cameras come on
    hold: Inject
    where: Location


def steps(topology: Topology) -> Iterator[Step]:
    for zone_name, zone in topology.zones.items():
        for name, group in zone.cameras.items():
            if group.ramp:
                cameras, size = group.names(name), group.ramp.step
                for first in range(size, len(cameras), size):
                    its = cameras[first : first + size]
                    hold = Inject(RAMP, f"{RAMP} to {its[-1]}", [*map(ShutDown, its)])
                    where = ("zones", zone_name, "cameras", name, "ramp")
                    yield Step(first // size * group.ramp.every, hold, where)
