"""Faults with their targets spelt out, which mean the same wherever they stand in a schedule."""

from contextlib import suppress
from itertools import permutations
from random import Random
from typing import TypeGuard

from msgspec.structs import replace

from camrig.bench.faults.base import CameraFault, Fault, ProcessFault, SharedFault
from camrig.emulator.effects import AnyEffect, WritePipes
from camrig.emulator.targets import Targets
from camrig.errors import UsageError


def candidates(fault: Fault, targets: Targets) -> list[str]:
    """The single things that its target stands for. A device, or a zone that has one, counts only
    if it is named."""
    patterns = [
        name for side in fault.target for name in ([side] if isinstance(side, str) else side)
    ]
    if isinstance(fault, ProcessFault):
        return ["/".join(filter(None, each)) for each in targets.titled(patterns)]
    found: list[str] = []
    for pattern in patterns:
        try:
            found += _units(fault, pattern, targets)
        except UsageError:
            found += targets.nodes([pattern])
    devices = (node for node in targets.entries.values() if node.kind == "device")
    real = {name for device in devices for name in (device.name, device.zone)}
    return [name for name in dict.fromkeys(found) if name not in real or name in patterns]


def _units(fault: Fault, pattern: str, targets: Targets) -> list[str]:
    if isinstance(fault, CameraFault):
        return targets.cameras([pattern])
    return targets.nodes([pattern]) if isinstance(fault, SharedFault) else targets.zones([pattern])


def changed(fault: Fault, **changes: object) -> Fault:
    """Validated anew, so that a change that the fault cannot take raises ValueError."""
    return type(fault).model_validate(fault.model_dump(by_alias=False, exclude_none=True) | changes)


def _reach(fault: Fault, targets: Targets, random: Random) -> set[AnyEffect]:
    """What it does, but for the choice of random bytes."""
    return {
        replace(effect, seed=0) if isinstance(effect, WritePipes) else effect
        for effect in fault.effects(targets, random)
    }


def _aimed(fault: Fault, names: list[str], targets: Targets) -> tuple[Fault, set[AnyEffect]]:
    whole = changed(fault, target=names, share="100%")
    return whole, _reach(whole, targets, Random(0))


def _has_share(fault: Fault, targets: Targets) -> TypeGuard[SharedFault]:
    """One that chance decides. A share of titles is taken when the fault strikes."""
    titled = isinstance(fault, ProcessFault) and any(t for _, t in targets.titled(fault.target))
    return isinstance(fault, SharedFault) and fault.share < 1 and not titled


def with_share_drawn(fault: Fault, targets: Targets, random: Random) -> Fault:
    """For a soak, which spares the devices that are not named."""
    if not _has_share(fault, targets) or not (names := candidates(fault, targets)):
        return fault
    drawn, its = _aimed(fault, fault.choose(names, random), targets)
    # Otherwise the share is not one of nodes, but of links for instance.
    return drawn if its <= _aimed(fault, fault.target, targets)[1] else fault


def as_it_struck(fault: Fault, targets: Targets, random: Random) -> list[Fault]:
    """Faults without a share that together do just what this one did with `random`."""
    if not _has_share(fault, targets):
        return [fault]
    left = _reach(fault, targets, random)

    def accounts_for(names: list[str]) -> bool:
        with suppress(ValueError):  # the fault does not take such a target
            if (its := _aimed(fault, names, targets)[1]) and its <= left:
                left.difference_update(its)
                return True
        return False

    singles = targets.camera_of if isinstance(fault, ProcessFault) else targets.entries
    hit = [name for name in singles if accounts_for([name])]
    links = [[*pair] for pair in permutations(targets.zones(["*"]), 2) if accounts_for([*pair])]
    if left:  # a user's fault, whose parts do not add up
        return [fault]
    return [_aimed(fault, names, targets)[0] for names in (hit, *links) if names]
