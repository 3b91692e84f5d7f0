from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field

from camrig.bench.faults.base import NoDuration, ProcessFault
from camrig.emulator.effects import AnyEffect, WritePipes
from camrig.emulator.model import Size


class CorruptPipe(ProcessFault):
    """Random bytes are written, once, into each pipe that a process reads, or only into `fd`."""

    fault: Literal["corrupt-pipe"] = "corrupt-pipe"
    for_: NoDuration = None
    size: Annotated[Size, Field(ge=1, le=1 << 20)] = 4000
    """How much each pipe gets."""
    fd: Annotated[int, Field(ge=0)] | None = None
    """Only this descriptor."""

    def on(self, random: Random, **victim: Any) -> AnyEffect:
        return WritePipes(**victim, size=self.size, seed=random.getrandbits(32), fd=self.fd)
