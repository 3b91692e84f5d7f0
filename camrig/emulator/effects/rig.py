"""Effects that the init applies to the network, to hosts and to processes."""

from camrig.emulator.effects.base import Effect
from camrig.netns.shape import Shape


class Isolate(Effect, frozen=True):
    """No packet enters or leaves the node."""

    node: str


class Drop(Effect, frozen=True):
    """Packets from any of `sources` to any of `destinations` vanish."""

    sources: tuple[str, ...]
    destinations: tuple[str, ...]
    reject: bool = False  # the sender is told: by a reset for TCP, and otherwise by ICMP


class Degrade(Effect, frozen=True):
    """One direction of a cable gets this shape on top of its own.

    The ends are two zones, or a node and its zone.
    """

    source: str
    destination: str
    shape: Shape


class AbortConnections(Effect, frozen=True):
    """The node's TCP connections with other nodes are reset, once."""

    node: str


class FillDisk(Effect, frozen=True):
    """The host's disk has no room left."""

    host: str


class PowerOff(Effect, frozen=True):
    """The host or device has no power. It boots on release."""

    node: str


class ProcessEffect(Effect, frozen=True):
    process: str  # HOST/PROCESS
    title: str | None = None  # a glob: only the descendants with such a title
    share: float = 1.0  # of those descendants


class Signal(ProcessEffect, frozen=True):
    signal: str = "KILL"


class Suspend(ProcessEffect, frozen=True):
    """The processes are stopped, and continued on release."""


class WritePipes(ProcessEffect, frozen=True):
    """Random bytes are written into the pipes that the processes read."""

    size: int = 4096
    seed: int = 0
    fd: int | None = None


AnyRigEffect = (
    Isolate
    | Drop
    | Degrade
    | AbortConnections
    | FillDisk
    | PowerOff
    | Signal
    | Suspend
    | WritePipes
)
