"""Effects that the init applies to the network and to processes."""

from camrig.emulator.effects.base import Effect


class Isolate(Effect, frozen=True):
    """No packet enters or leaves the node."""

    node: str


class Drop(Effect, frozen=True):
    """Packets from any of `sources` to any of `destinations` vanish."""

    sources: tuple[str, ...]
    destinations: tuple[str, ...]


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


AnyRigEffect = Isolate | Drop | Signal | Suspend | WritePipes
