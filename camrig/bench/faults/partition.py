from itertools import permutations
from random import Random
from typing import Annotated, Literal

from pydantic import Field

from camrig.bench.faults.base import Fault
from camrig.emulator.effects import AnyEffect, Drop
from camrig.emulator.model import OneOrMore, Target
from camrig.emulator.targets import Targets
from camrig.errors import UsageError


class Partition(Fault):
    """Packets between the sides vanish. Nodes that are not named reach every side.

    Each element of the target is one side. A single side is cut off from all else. A node on two
    sides, such as a host and its zone, belongs to the smaller one. With `reject`, the sender is
    told at once, as by a firewall.
    """

    fault: Literal["partition"] = "partition"
    target: Annotated[list[Target], Field(min_length=1, max_length=100), OneOrMore]  # type: ignore[assignment]
    """The sides, as in `[db-1, [db-2, db-3]]`."""
    one_way: bool = False
    """Drops only from the first side to the second."""
    reject: bool = False
    """TCP gets a reset, and the rest ICMP "prohibited"."""

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        sides = [targets.nodes(side) for side in self.target]
        if len(sides) == 1:
            sides.append(list(targets.entries))
        side_of = {
            node: n
            for n, side in sorted(enumerate(sides), key=lambda s: -len(s[1]))
            for node in side
        }
        apart = [tuple(node for node in side if side_of[node] == n) for n, side in enumerate(sides)]
        if not all(apart):
            raise UsageError("this partition has a side with no node of its own, so cuts nothing")
        if not self.one_way:
            return [Drop(one, other, self.reject) for one, other in permutations(apart, 2)]
        if len(apart) != 2:
            raise UsageError("a one-way partition drops from a first side to a second: name two")
        return [Drop(apart[0], apart[1], reject=self.reject)]
