from itertools import combinations
from random import Random
from typing import Literal, Self

from pydantic import model_validator

from camrig.bench.faults.base import SharedFault
from camrig.emulator.effects import AnyEffect, Degrade
from camrig.emulator.targets import Targets
from camrig.emulator.topology import NEEDS_DELAY, Direction
from camrig.errors import UsageError
from camrig.netns.shape import Shape


class Impair(SharedFault, Direction):
    """A node's cable, or the links between zones, get worse by these figures in each direction.

    A single zone means all its links. `direction` is seen from the node, or from the first zone.
    """

    fault: Literal["impair"] = "impair"
    direction: Literal["both", "in", "out"] = "both"
    """Which packets it acts on."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.shape() == Shape(buffer=self.buffer):
            raise ValueError("impair needs delay, jitter, loss, rate, reorder or duplicate")
        if self.reorder and not self.delay:
            raise ValueError(NEEDS_DELAY)
        if self.buffer and not self.rate:
            raise ValueError("a buffer is where packets wait for a rate: give a `rate` too")
        return self

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        zones = targets.zones(filter(targets.is_zone, self.target))
        nodes = targets.nodes(name for name in self.target if not targets.is_zone(name))
        cables = [(node, targets.entries[node].zone) for node in nodes]
        if len(zones) == 1:
            cables += [(zones[0], other) for other in targets.zones(["*"]) if other != zones[0]]
        cables += combinations(zones, 2)
        if not cables:
            raise UsageError(f"{zones[0]} has no link to another zone: name its nodes instead")
        shape, chosen = self.shape(), self.choose(cables, random)
        outward = [Degrade(near, far, shape) for near, far in chosen if self.direction != "in"]
        inward = [Degrade(far, near, shape) for near, far in chosen if self.direction != "out"]
        return [*outward, *inward]
