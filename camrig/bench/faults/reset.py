from random import Random
from typing import Literal

from camrig.bench.faults.base import NoDuration, SharedFault
from camrig.emulator.effects import AbortConnections, AnyEffect
from camrig.emulator.targets import Targets


class Reset(SharedFault):
    """The node's open TCP connections with other nodes are reset, once. New ones work."""

    fault: Literal["reset"] = "reset"
    for_: NoDuration = None

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        return [AbortConnections(node) for node in self.choose(targets.nodes(self.target), random)]
