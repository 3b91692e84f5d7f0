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
    after: list[str] = []
    ready: Ready = Ready()
    stop_timeout: float = 10.0
    camera: str | None = None  # under `each`, the camera that it was started for

    @property
    def host(self) -> str:
        return self.name.partition("/")[0]


def group_of(process: str, camera: str | None) -> str:
    """A process's name in the scenario, which under `each` many share."""
    return process.removesuffix(f"-{camera}") if camera else process


class Host(Node, frozen=True, kw_only=True):
    mounts: dict[str, str] = {}  # path in the host -> directory under the host's own


class Zone(Struct, frozen=True):
    name: str
    subnet: str
    gateway: str
    mac: str


class Link(Struct, frozen=True):
    between: tuple[str, str]
    shape: Shape


class Plan(Struct, frozen=True):
    zones: list[Zone]
    links: list[Link]
    cameras: list[Camera]
    hosts: list[Host]
    processes: list[Process]

    @property
    def nodes(self) -> list[Node]:
        return [*self.hosts, *self.cameras]
