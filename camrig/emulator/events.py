"""The lines of `events.jsonl`. Changing what a field means needs a new FORMAT."""

from typing import Any

from msgspec import Struct, field

from camrig.emulator.effects import AnyEffect

FORMAT = 1


class Event(Struct, kw_only=True, tag=True, tag_field="event"):
    at: float = 0.0  # CLOCK_MONOTONIC, which every process in the rig shares; 0 means now


class NodeEntry(Struct):
    name: str
    kind: str  # camera or host
    zone: str
    address: str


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
    """A process and its descendants together. The emulator's own are named `rig/...`."""

    process: str
    cpu: float  # seconds so far
    memory: int  # resident bytes
    descriptors: int
    threads: int
    zombies: int


class Reported(Event):
    """A JSON line that a workload wrote to `$CAMRIG_EVENTS`."""

    process: str
    data: Any


class Taking(Event):
    """Between `since` and `at`, the client at this address consumed frames of these cameras."""

    since: float
    client: str
    cameras: str  # a hexadecimal bit mask of camera numbers


class FramesDropped(Event):
    """Frames that cameras have discarded for slow clients since their last such event."""

    frames: dict[str, int]


class IntruderShown(Event):
    """The first frame with the figure in it was captured."""

    cameras: list[str]


class Lag(Event):
    """How punctual one part of the emulator was between `since` and `at`."""

    since: float
    source: str  # `farm` counts frames, `wire` packets
    count: int
    worst: float  # seconds late
    late: dict[int, int] = field(default_factory=dict)  # whole milliseconds late -> how many
    dropped: int = 0  # that nobody asked for


AnyEvent = (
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
    | Reported
    | Taking
    | FramesDropped
    | IntruderShown
    | Lag
)
