from random import Random
from typing import Literal

from camrig.bench.faults.base import Fault
from camrig.emulator.effects import AnyEffect, Isolate
from camrig.emulator.targets import Targets


class ZoneOutage(Fault):
    """The zone's network goes dark: its nodes keep running, but reach nobody, even each other."""

    fault: Literal["zone-outage"] = "zone-outage"

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        return [Isolate(node) for node in targets.nodes(targets.zones(self.target))]
