"""Faults with their targets spelt out, which mean the same wherever they stand in a schedule."""

from random import Random

from camrig.bench.faults.base import CameraFault, Fault, ProcessFault, SharedFault
from camrig.emulator.targets import Targets
from camrig.errors import UsageError


def candidates(fault: Fault, targets: Targets) -> list[str]:
    """The single things that its target stands for. A device counts only if it is named."""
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
    devices = {name for name, node in targets.entries.items() if node.kind == "device"}
    return [name for name in dict.fromkeys(found) if name not in devices or name in patterns]


def _units(fault: Fault, pattern: str, targets: Targets) -> list[str]:
    if isinstance(fault, CameraFault):
        return targets.cameras([pattern])
    return targets.nodes([pattern]) if isinstance(fault, SharedFault) else targets.zones([pattern])


def changed(fault: Fault, **changes: object) -> Fault:
    """Validated anew, so that a change that the fault cannot take raises ValueError."""
    return type(fault).model_validate(fault.model_dump(by_alias=False, exclude_none=True) | changes)


def pinned(fault: Fault, targets: Targets, random: Random) -> Fault:
    """With its share drawn, as `random` would draw it."""
    if not isinstance(fault, SharedFault) or fault.share == 1:
        return fault
    names = candidates(fault, targets)
    if any(name.count("/") > 1 for name in names):  # a share of titles is taken when it strikes
        return fault
    return changed(fault, target=fault.choose(names, random), share="100%")
