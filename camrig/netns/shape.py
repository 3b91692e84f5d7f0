"""What one direction of a cable does to packets."""

import math

from msgspec import Struct

FRAME = 1514  # the largest Ethernet frame, as tc counts it


class Shape(Struct, frozen=True, omit_defaults=True):
    rate: int | None = None  # bits a second
    buffer: int | None = None  # bytes that may wait for the rate
    delay: float = 0.0
    jitter: float = 0.0  # the delay varies evenly by this much either way; order is kept
    loss: float = 0.0
    reorder: float = 0.0  # the share of packets that skip the delay
    duplicate: float = 0.0

    @property
    def per_packet(self) -> bool:
        """Whether chance is drawn for each packet, so that offloaded ones must be cut up."""
        return bool(self.loss or self.reorder or self.duplicate)

    @property
    def impaired(self) -> bool:
        """Whether it takes more than a token bucket."""
        return bool(self.delay or self.jitter or self.per_packet)

    def then(self, other: "Shape") -> "Shape":
        """Both, one after the other."""

        def either(first: float, second: float) -> float:
            return first + second - first * second

        narrowest = min(self, other, key=lambda shape: shape.rate or math.inf)
        return Shape(
            narrowest.rate,
            narrowest.buffer,
            self.delay + other.delay,
            self.jitter + other.jitter,
            either(self.loss, other.loss),
            either(self.reorder, other.reorder),
            either(self.duplicate, other.duplicate),
        )
