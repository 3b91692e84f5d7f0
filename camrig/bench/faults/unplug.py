from random import Random
from typing import Literal

from camrig.bench.faults.base import SharedFault
from camrig.emulator.effects import AnyEffect, Isolate
from camrig.emulator.targets import Targets


class Unplug(SharedFault):
    """No packet enters or leaves the node. It keeps running, and keeps its connections."""

    fault: Literal["unplug"] = "unplug"

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        return [Isolate(node) for node in self.choose(targets.nodes(self.target), random)]
