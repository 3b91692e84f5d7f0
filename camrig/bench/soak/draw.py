"""Draws a soak's schedule. A pure function of the scenario and its seed."""

from collections.abc import Iterator
from itertools import takewhile
from random import Random
from typing import TYPE_CHECKING

from camrig.bench.faults import Fault
from camrig.bench.soak.aim import candidates, changed, with_share_drawn
from camrig.bench.soak.chaos import Choice
from camrig.emulator.effects import CameraEffect, PowerOff, ProcessEffect
from camrig.emulator.layout import lay_out
from camrig.emulator.plan import Plan
from camrig.emulator.targets import Targets
from camrig.errors import UsageError

if TYPE_CHECKING:
    from camrig.bench.scenario import Scenario

_LEAD_IN = 3.0
_REST = 4.0  # a camera or process is left alone this long, so that the next fault finds it there
_LENGTHS = (2, 25)  # on both sides of recorders' usual time-outs: 5, 10 and 20 s


def calm(scenario: "Scenario") -> float:
    patience = (getattr(check, "within", 0) for check in scenario.checks)
    return scenario.chaos.calm or max([10, *patience]) + 5


def calm_ends(scenario: "Scenario") -> list[float]:
    cycle = scenario.chaos.storm + calm(scenario)
    return [_LEAD_IN + cycle * n for n in range(1, int((scenario.duration - _LEAD_IN) / cycle) + 1)]


def _default_menu(scenario: "Scenario", plan: Plan) -> Iterator[Choice]:
    """The scenario's own faults, and what any system ought to come back from."""
    for fault in scenario.faults:
        lasting = fault.for_ and (fault.for_, fault.for_)
        yield Choice(fault=changed(fault, for_=None, at=0), for_=lasting or None)
    zones = list(dict.fromkeys(node.zone for node in plan.nodes))
    # A real device is cut off only by a fault that the user has written.
    emulated = [zone for zone in zones if all(device.zone != zone for device in plan.devices)]
    lasting_processes = [each for each in plan.processes if each.ready.exit is None]
    menu = [
        ("reboot", [camera.name for camera in plan.cameras], 5),
        ("stall", [camera.name for camera in plan.cameras], 5),
        ("unplug", [node.name for node in [*plan.cameras, *plan.hosts]], 5),
        ("unplug", [host.name for host in plan.hosts], 1),
        ("partition", emulated if len(zones) > 1 else [], 1),
        ("zone-outage", emulated, 1),
        ("kill", [each.name for each in lasting_processes if each.restart], 1),
        ("pause", [each.name for each in lasting_processes], 1),
    ]
    for name, target, most in menu:
        if target:
            yield Choice(fault=Fault.named(name)(target=target), pick=(1, most))


def _subjects(fault: Fault, targets: Targets) -> set[str]:
    """The cameras and processes that it needs to find in working order, or puts out of it."""
    found = set()
    for effect in fault.effects(targets, Random(0)):
        if isinstance(effect, CameraEffect):
            found.add(effect.camera)
        elif isinstance(effect, ProcessEffect):
            found.add(effect.process)
        elif isinstance(effect, PowerOff):
            found |= {
                effect.node,
                *(n for n in targets.camera_of if n.startswith(f"{effect.node}/")),
            }
    return found


def sample(
    choice: Choice, pool: list[str], targets: Targets, random: Random
) -> tuple[Fault, float]:
    """One fault of that choice, and how long it lasts."""
    fault = choice.fault
    if choice.pick:
        if not pool:
            raise UsageError("this matches only real devices or their zones: name those in full")
        count = min(random.randint(*choice.pick), len(pool))
        fault = changed(fault, target=sorted(random.sample(pool, count)))
    fault = with_share_drawn(fault, targets, random)
    if fault.request(targets, Random(0)).momentary and choice.for_ is None:
        return fault, 0
    length = round(random.uniform(*(choice.for_ or _LENGTHS)), 2)
    return changed(fault, for_=length), length


def draw(scenario: "Scenario") -> list[Fault]:
    """Storms of overlapping faults with calms between. A longer soak begins as a shorter one."""
    chaos, plan, random = scenario.chaos, lay_out(scenario), Random(scenario.seed)
    targets = Targets.of(plan)
    menu = chaos.faults or list(_default_menu(scenario, plan))
    if not menu:
        raise UsageError("this scenario has nothing to break: give it cameras or hosts")
    pools = [candidates(choice.fault, targets) if choice.pick else [] for choice in menu]
    weights = [choice.weight for choice in menu]
    faults: list[Fault] = []
    for start in (_LEAD_IN, *calm_ends(scenario)):
        end, at = start + chaos.storm, start
        held: list[tuple[float, set[str]]] = []
        while at < end:
            (place,) = random.choices(range(len(menu)), weights)
            fault, length = sample(menu[place], pools[place], targets, random)
            subjects = _subjects(fault, targets)
            crowded = sum(until > at for until, _ in held) >= chaos.overlap
            taken = any(until + _REST > at and its & subjects for until, its in held)
            # One that is longer than any storm still gets its turn, cut short by the calm.
            fits = at + length <= end or (length > chaos.storm and at < start + chaos.storm / 2)
            if fits and not crowded and not taken:
                length = round(min(length, end - at), 2)
                held.append((at + length, subjects))
                faults.append(changed(fault, at=round(at, 2), for_=length or None))
            at += random.expovariate(1 / chaos.every)
    # None is cut short by the end: an intruder who leaves at once could not have been seen.
    return list(takewhile(lambda f: f.at + max(f.for_ or 0, _REST) <= scenario.duration, faults))
