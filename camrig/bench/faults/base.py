"""What every fault has. A fault runs in the caller, and only describes its effects."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, Field

from camrig.bench.kinds import Kind
from camrig.emulator.effects import AnyEffect, CameraEffect, Isolate, PowerOff, ShutDown
from camrig.emulator.model import Duration, Share, Target
from camrig.emulator.protocol import Inject
from camrig.emulator.targets import Targets
from camrig.errors import UsageError
from camrig.units import share_of

T = TypeVar("T")

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass

    class _KeepsInit(ModelMetaclass):
        """Type checkers make up a keyword-only `__init__` for each class of pydantic's metaclass,
        which would hide ours. PEP 681 does not extend that to a subclass of the metaclass."""

else:
    _KeepsInit = type(Kind)


def _refuse_duration(duration: object) -> None:
    if duration is not None:
        raise ValueError("this fault acts once and has no duration: drop `for`")


NoDuration = Annotated[None, BeforeValidator(_refuse_duration)]


class Fault(Kind, metaclass=_KeepsInit):
    """Something that befalls a target, at a time and for a time."""

    key: ClassVar[str] = "fault"
    family: ClassVar[dict[str, Any]] = {}

    fault: str
    """Which fault."""
    target: Target
    """What it acts on."""
    at: Duration = 0
    """After time zero, and before `duration`."""
    for_: Annotated[Duration, Field(gt=0)] | None = None
    """Without it, the fault lasts until it is healed, as all are at the end of a run."""

    def __init__(self, /, *target: Any, **options: Any) -> None:
        """`Stall("gate-1", "gate-2", for_="5s")`."""
        if target:
            options["target"] = target[0] if len(target) == 1 else list(target)
        super().__init__(**options)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # files need not call it

    def effects(self, targets: Targets, random: Random) -> Sequence[AnyEffect]:
        raise NotImplementedError("a fault needs an effects() method")

    @property
    def label(self) -> str:
        sides = (side if isinstance(side, str) else ",".join(side) for side in self.target)
        return " ".join([self.fault, *sides])

    def request(self, targets: Targets, random: Random) -> Inject:
        effects = list(self.effects(targets, random))
        for effect in effects:
            if isinstance(effect, CameraEffect):  # a plugin's may name anything
                node = targets.entries.get(effect.camera)
                if node is None or node.kind != "camera":
                    raise UsageError(
                        f'{type(effect).__name__} needs a camera, not "{effect.camera}"'
                    )
        return Inject(self.fault, self.label, effects, self.for_)


class SharedFault(Fault):
    """A fault that can pick a share of its targets at random, rounded up."""

    share: Annotated[Share, Field(gt=0)] = 1
    """Picks that many of the targets, rounded up. Not for `partition` and `zone-outage`."""

    def choose(self, candidates: list[T], random: Random) -> list[T]:
        count = share_of(len(candidates), self.share)
        return [candidates[n] for n in sorted(random.sample(range(len(candidates)), count))]


class CameraFault(SharedFault):
    def on(self, camera: str) -> Sequence[AnyEffect]:
        raise NotImplementedError

    def effects(self, targets: Targets, random: Random) -> Sequence[AnyEffect]:
        devices = targets.switched(self.target) if self._cycles_power(targets) else []
        cameras = targets.cameras(name for name in self.target if name not in devices)
        return [
            effect
            for name in self.choose(cameras + devices, random)
            for effect in ([PowerOff(name)] if name in devices else self.on(name))
        ]

    def _cycles_power(self, targets: Targets) -> bool:
        """What silences a camera and shuts it down can be done to a real one, at its socket."""
        named = (targets.entries[name] for name in self.target if name in targets.entries)
        device = next((node.name for node in named if node.kind == "device"), None)
        return device is not None and {Isolate, ShutDown} <= set(map(type, self.on(device)))


class ProcessFault(SharedFault):
    """With a title, the share is of each process's matching descendants."""

    def on(self, random: Random, **victim: Any) -> AnyEffect:
        raise NotImplementedError

    def effects(self, targets: Targets, random: Random) -> Sequence[AnyEffect]:
        found = targets.titled(self.target)
        whole = self.choose([process for process, title in found if title is None], random)
        return [self.on(random, process=process) for process in whole] + [
            self.on(random, process=process, title=title, share=self.share)
            for process, title in found
            if title is not None
        ]
