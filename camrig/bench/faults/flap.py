from random import Random
from typing import Annotated, Literal

from pydantic import Field

from camrig.bench.faults.base import SharedFault
from camrig.emulator.effects import AnyEffect, Isolate
from camrig.emulator.model import Duration
from camrig.emulator.targets import Targets

Beat = Annotated[Duration, Field(ge=0.05)]


class Flap(SharedFault):
    """The node is unplugged for `down`, plugged in for `up`, and so on until the fault ends."""

    fault: Literal["flap"] = "flap"
    down: Beat = 1
    """At least 50 ms."""
    up: Beat = 1
    """At least 50 ms."""

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        nodes = self.choose(targets.nodes(self.target), random)
        return [Isolate(node, pulse=(self.down, self.up)) for node in nodes]
