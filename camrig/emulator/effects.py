"""The closed set of things that a fault can do to a rig, as plain data.

The init holds effects by owner and applies their union, so no effect needs an undo.
"""

from msgspec import Struct


class Effect(Struct, frozen=True, kw_only=True, tag=True, tag_field="effect", omit_defaults=True):
    lead: float = 0.0  # released this long before its fault ends


class CameraEffect(Effect, frozen=True):
    camera: str


class HoldFrames(CameraEffect, frozen=True):
    """The camera sends no video. Its connections stay open."""


class ShutDown(CameraEffect, frozen=True):
    """The camera's firmware is not running: it forgets its connections and refuses new ones."""


class ShowIntruder(CameraEffect, frozen=True):
    """A figure crosses the picture, from the next key frame."""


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


AnyCameraEffect = HoldFrames | ShutDown | ShowIntruder
AnyEffect = AnyCameraEffect | Isolate | Drop | Signal | Suspend | WritePipes
