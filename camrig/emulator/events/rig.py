"""What is recorded of the rig, its faults and its processes."""

from typing import Any

from msgspec import Struct, field

from camrig.emulator.effects import AnyEffect
from camrig.emulator.events.base import Event


class NodeEntry(Struct, omit_defaults=True):
    name: str
    kind: str  # camera, host or device
    zone: str
    address: str
    disk: bool = False  # a host whose disk has a size
    switched: bool = False  # a device with commands for its power


class RigBegan(Event):
    format: int
    wall: float  # the time of day at `at`, in seconds since 1970
    nodes: list[NodeEntry]  # the cameras among them are in the order of their numbers
    processes: dict[str, str | None]  # each with its camera, if it was started under `each`


class Phase(Event):
    """`zero` when all is ready, perhaps `interrupted`, `healed`, and `end` before the stop."""

    name: str


class RigBroke(Event):
    """A part of the emulator itself failed."""

    reason: str


class FaultBegan(Event):
    id: int
    fault: str
    label: str
    effects: list[AnyEffect]


class FaultProved(Event):
    """Evidence that some of a fault's effects, given by position, did what they should."""

    id: int
    effects: list[int]
    evidence: str
    networked: bool = False  # a process that it hit had an IP socket open


class FaultMissed(Event):
    id: int
    reason: str


class FaultEnded(Event):
    id: int


class ProcessStarted(Event):
    process: str
    pid: int


class ProcessReady(Event):
    process: str


class ProcessNeverReady(Event):
    process: str
    reason: str
    timed_out: bool


class ProcessExited(Event):
    process: str
    status: int  # negative for a signal
    cause: str  # `itself`, `fault`, `stop`, or `done` for the exit that readiness waited for


class Usage(Event):
    """A process and its descendants together. The emulator's own are named `(rig)/...`."""

    process: str
    cpu: float  # seconds so far
    memory: int  # resident bytes
    descriptors: int
    threads: int
    zombies: int
    logged: int = 0  # bytes in its log


class Traffic(Event):
    """Bytes so far through a host's network card, Ethernet headers included."""

    node: str
    received: int
    sent: int


class Reported(Event):
    """A JSON line that a workload wrote to `$CAMRIG_EVENTS`."""

    process: str
    data: Any


class Lag(Event):
    """How punctual one part of the emulator was between `since` and `at`."""

    since: float
    source: str  # `farm` counts frames, `wire` and `kernel` packets, `machine` starved programs
    count: int
    worst: float  # seconds late
    late: dict[int, int] = field(default_factory=dict)  # whole milliseconds late -> how many
    dropped: int = 0  # that nobody asked for


AnyRigEvent = (
    RigBegan
    | Phase
    | RigBroke
    | FaultBegan
    | FaultProved
    | FaultMissed
    | FaultEnded
    | ProcessStarted
    | ProcessReady
    | ProcessNeverReady
    | ProcessExited
    | Usage
    | Traffic
    | Reported
    | Lag
)
