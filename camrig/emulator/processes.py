"""A topology's processes: a copy for each camera, and what each must wait for."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from msgspec.structs import replace

from camrig.emulator import inventory, plan, topology
from camrig.emulator.model import Location, Mistake, below
from camrig.emulator.targets import Targets

MOST_PROCESSES = 40_000


class _Entry(NamedTuple):
    """One key under a host's `run`."""

    where: Location
    copies: list[plan.Process]


def _planned(world: topology.Topology, host: str, name: str, keys: topology.Host) -> plan.Process:
    run = keys.run[name]
    return plan.Process(
        f"{host}/{name}",
        run.command,
        run.env,
        run.restart == "always",
        [each if "/" in each or each not in keys.run else f"{host}/{each}" for each in run.after],
        plan.Ready(**dict(run.ready)),
        world.stop_timeout if run.stop_timeout is None else run.stop_timeout,
    )


def _copy(process: plan.Process, camera: plan.Camera) -> plan.Process:
    env = inventory.variables(camera) | process.env
    return replace(process, name=f"{process.name}-{camera.name}", env=env, camera=camera.name)


def _entries(world: topology.Topology, nodes: plan.Plan) -> dict[str, _Entry]:
    cameras, targets = {camera.name: camera for camera in nodes.cameras}, Targets.of(nodes)
    entries: dict[str, _Entry] = {}
    taken: set[str] = set()
    count = 0
    for zone_name, zone in world.zones.items():
        for host_name, host in zone.hosts.items():
            for name, run in host.run.items():
                where = ("zones", zone_name, "hosts", host_name, "run", name)
                one = _planned(world, host_name, name, host)
                with below(*where, "each"):
                    copies = [_copy(one, cameras[c]) for c in targets.cameras(run.each or [])]
                names = {one.name, *(copy.name for copy in copies)}
                if twice := names & taken:
                    raise Mistake(f'there is already a process "{min(twice)}"', *where)
                taken |= names
                entries[one.name] = _Entry(where, copies or [one])
                if (count := count + (len(copies) or 1)) > MOST_PROCESSES:
                    raise Mistake(f"a rig takes {MOST_PROCESSES} processes at most", *where)
    return entries


def _in_short(names: list[str], entries: dict[str, _Entry], targets: Targets) -> list[str]:
    """An entry's name stands for all its copies, or a thousand after a thousand make a million."""
    wanted = defaultdict(list)
    for name in names:
        wanted[plan.group_of(name, targets.camera_of[name])].append(name)
    return [
        name
        for entry, its in wanted.items()
        for name in ([entry] if len(its) == len(entries[entry].copies) else its)
    ]


def planned_processes(world: topology.Topology, nodes: plan.Plan) -> list[plan.Process]:
    entries = _entries(world, nodes)
    copies = [copy for entry in entries.values() for copy in entry.copies]
    targets = Targets.of(replace(nodes, processes=copies))
    after, graph = {}, TopologicalSorter[str]()
    for name, (where, its) in entries.items():
        with below(*where, "after"):
            after[name] = _in_short(targets.processes(its[0].after), entries, targets)
        graph.add(name, *(plan.group_of(it, targets.camera_of.get(it)) for it in after[name]))
    try:
        graph.prepare()
    except CycleError as error:
        circle = error.args[1]
        message = f"these wait for each other: {', '.join(circle)}; drop one `after`"
        raise Mistake(message, *entries[circle[0]].where, "after") from None
    return [replace(it, after=after[name]) for name, (_, its) in entries.items() for it in its]
