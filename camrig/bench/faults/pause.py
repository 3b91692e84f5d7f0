from random import Random
from typing import Any, Literal

from camrig.bench.faults.base import ProcessFault
from camrig.emulator.effects import AnyEffect, Suspend


class Pause(ProcessFault):
    """A process and its descendants stand still. The kernel keeps their connections open."""

    fault: Literal["pause"] = "pause"

    def on(self, random: Random, **victim: Any) -> AnyEffect:
        return Suspend(**victim)
