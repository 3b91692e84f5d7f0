"""What a caller may ask of a rig's init, and the answers."""

import msgspec
from msgspec import Raw, Struct

from camrig.emulator.effects import AbortConnections, AnyEffect, Signal, WritePipes
from camrig.emulator.plan import Plan, Process


class Boot(Struct):
    """The first message, from the caller that started the init."""

    plan: Plan
    seed: int
    directory: str  # the run's
    visible: list[str]  # directories that hosts see even under their private /tmp or /run
    control: str  # the control socket's path
    env: dict[str, str]  # the rig's variables; its PATH goes before the one that is inherited


class Request(Struct, tag=True):
    pass


class Start(Request):
    """Starts the processes. The answer, at time zero, is its monotonic time."""


class Detach(Request):
    """The rig is to outlive its caller."""


class Describe(Request):
    """Answered with the Boot that made the rig."""


class GetStatus(Request):
    pass


class Inject(Request):
    fault: str
    label: str
    effects: list[AnyEffect]
    duration: float | None = None

    @property
    def momentary(self) -> bool:
        """Whether it is over as soon as it has happened, and leaves nothing to heal."""
        return all(isinstance(e, Signal | WritePipes | AbortConnections) for e in self.effects)


class Heal(Request):
    """Ends one fault, or all. Answered with the labels of those that were in force."""

    id: int | None = None


class Enter(Request):
    """Answered with an Entered, and a pidfd whose namespaces are the node's."""

    node: str


class OpenSocket(Request):
    node: str
    family: int
    kind: int
    protocol: int = 0


class OpenTaps(Request):
    """Answered with a packet socket for each direction of the cable between these ends."""

    ends: tuple[str, str]  # two zones, or a node and its zone


class Mark(Request):
    phase: str


class Launch(Request):
    """Starts one more process, and answers once it is ready."""

    process: Process


class Stop(Request):
    """Heals, and stops the processes."""


class Down(Request):
    """Stops, and ends the rig. The answer comes with a pidfd of the init."""


AnyRequest = (
    Start
    | Describe
    | GetStatus
    | Inject
    | Heal
    | Enter
    | OpenSocket
    | OpenTaps
    | Mark
    | Launch
    | Stop
    | Down
)


class Reply(Struct):
    value: Raw = Raw(b"\xc0")
    error: str | None = None
    status: int = 0  # of the CamrigError that the caller is to raise

    @classmethod
    def of(cls, value: object) -> "Reply":
        return cls(Raw(msgspec.msgpack.encode(value)))


class Entered(Struct):
    env: dict[str, str]
    directory: str  # the run's


class Injected(Struct):
    id: int
    evidence: list[str]
    missed: list[str]


class ProcessStatus(Struct):
    name: str
    state: str
    restarts: int
    cpu: float
    memory: int


class FaultStatus(Struct):
    id: int
    label: str
    remaining: float | None


class Status(Struct):
    name: str
    directory: str
    uptime: float
    backend: str  # what delays packets: `netem` or `wire`
    zones: int
    cameras: int
    watched: int  # cameras whose frames a client took in the last few seconds
    hosts: int
    processes: list[ProcessStatus]
    faults: list[FaultStatus]
