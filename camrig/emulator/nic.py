"""A node's network card, as a scenario gives it."""

from typing import Annotated

from pydantic import Field

from camrig.emulator.model import Model, Rate, Size
from camrig.netns.shape import FRAME, Shape

Buffer = Annotated[Size, Field(ge=2 * FRAME, le=2**31)]


class Nic(Model):
    """A network card. Each direction has this rate and this buffer."""

    rate: Rate | None = None
    """Without it, `100mbit` for a camera and `1gbit` for anything else."""
    buffer: Buffer | None = None
    """Without it, 50 ms' worth, or ten frames if more."""

    def shape(self, default_rate: int) -> Shape:
        return Shape(self.rate or default_rate, self.buffer)
