"""Gives each planned camera its encoded footage."""

from collections.abc import Callable
from itertools import chain

from msgspec.structs import replace

from camrig.emulator import layout
from camrig.emulator.plan import Plan
from camrig.emulator.topology import Topology
from camrig.errors import RigError, UsageError
from camrig.firmware_stubs import footage


def filmed(topology: Topology, progress: Callable[[int, int], None] | None) -> Plan:
    plan = layout.lay_out(topology)
    groups = [group for zone in topology.zones.values() for group in zone.cameras.values()]
    films = [film for group in groups for film in [group.films()] * group.count]
    wanted = list(dict.fromkeys(chain.from_iterable(films)))
    try:
        clips = dict(zip(wanted, map(str, footage.prepare(wanted, progress)), strict=True))
    except ValueError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise RigError(
            f"cannot cache footage: {error}. Set XDG_CACHE_HOME to a place for it."
        ) from None
    cameras = [replace(it, clips=[clips[film] for film in films[it.number]]) for it in plan.cameras]
    return replace(plan, cameras=cameras)
