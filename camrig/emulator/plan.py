"""A topology with every choice made: what the init is told to build."""

from msgspec import Struct

from camrig.emulator.camera_plan import Camera as Camera
from camrig.emulator.node import Node as Node
from camrig.netns.shape import Shape


class Ready(Struct, frozen=True):
    """When a process counts as started. With no field set: at once."""

    port: int | None = None
    log: str | None = None
    command: str | None = None
    exit: int | None = None
    timeout: float = 60.0


class Process(Struct, frozen=True):
    name: str  # HOST/PROCESS
    command: str
    env: dict[str, str] = {}
    restart: bool = False
    after: list[str] = []  # each is one of the `names` of some process
    ready: Ready = Ready()
    stop_timeout: float = 10.0
    camera: str | None = None  # under `each`, the camera that it was started for

    @property
    def host(self) -> str:
        return self.name.partition("/")[0]

    @property
    def names(self) -> set[str]:
        return {self.name, group_of(self.name, self.camera)}


def group_of(process: str, camera: str | None) -> str:
    """A process's name in the scenario, which under `each` many share."""
    return process.removesuffix(f"-{camera}") if camera else process


class Host(Node, frozen=True, kw_only=True):
    mounts: dict[str, str] = {}  # path in the host -> directory under the host's own
    disk: int | None = None  # bytes


class Device(Node, frozen=True, kw_only=True):
    """Something real, on a cable. Its `mac` is its own."""

    cable: str  # `interface`, `tap`, `netns` or `machine`
    where: str  # an interface's name, or a namespace's path
    start: str | None = None
    stop: str | None = None
    off: str | None = None
    on: str | None = None


class Zone(Struct, frozen=True):
    name: str
    subnet: str
    gateway: str
    mac: str


class Link(Struct, frozen=True):
    between: tuple[str, str]
    shape: Shape
    back: Shape  # from the second zone to the first


class Plan(Struct, frozen=True):
    zones: list[Zone]
    links: list[Link]
    cameras: list[Camera]
    hosts: list[Host]
    processes: list[Process]
    devices: list[Device] = []

    @property
    def nodes(self) -> list[Node]:
        return [*self.hosts, *self.devices, *self.cameras]
