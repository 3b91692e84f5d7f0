"""Gives each planned camera its encoded footage."""

from collections.abc import Callable

from msgspec.structs import replace

from camrig.emulator import layout
from camrig.emulator.plan import Plan
from camrig.emulator.topology import Topology
from camrig.errors import RigError, UsageError
from camrig.firmware_stubs import footage


def filmed(topology: Topology, progress: Callable[[int, int], None] | None) -> Plan:
    plan = layout.lay_out(topology)
    groups = [group for zone in topology.zones.values() for group in zone.cameras.values()]
    films = [film for group in groups for film in [group.film()] * group.count]
    try:
        clips = footage.prepare(films, progress)
    except ValueError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise RigError(
            f"cannot cache footage: {error}. Set XDG_CACHE_HOME to a place for it."
        ) from None
    cameras = [replace(camera, clip=str(clips[camera.number])) for camera in plan.cameras]
    return replace(plan, cameras=cameras)
