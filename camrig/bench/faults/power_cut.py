from random import Random
from typing import Literal

from camrig.bench.faults.base import SharedFault
from camrig.emulator.effects import AnyEffect, Isolate, PowerOff, ShutDown
from camrig.emulator.targets import Targets
from camrig.errors import UsageError


class PowerCut(SharedFault):
    """The node goes silent, with no FIN or RST, and boots when the fault ends.

    Writes that were never synced survive, which on a real machine they might not.
    """

    fault: Literal["power-cut"] = "power-cut"

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        switched, entries = targets.switched(self.target), targets.entries
        nodes = [
            node
            for node in targets.nodes(self.target)
            if entries[node].kind != "device" or node in switched
        ]
        if not nodes:
            raise UsageError("a real device's power is cut only by its own name: write that")
        return [
            effect
            for node in self.choose(nodes, random)
            for effect in (
                Isolate(node),
                ShutDown(node) if entries[node].kind == "camera" else PowerOff(node),
            )
        ]
