"""Process families, and samples of what they use."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress

import psutil

from camrig.emulator.events import Event, Traffic, Usage
from camrig.emulator.program import Program
from camrig.netns import namespace

_INTERVAL = 1.0
_BUDGET = 0.02  # the share of a core that sampling may take; with many processes it slows down


def families(roots: Collection[int]) -> dict[int, list[psutil.Process]]:
    """Each root, first, with its descendants and the orphans left in its process group."""
    children = defaultdict(list)
    for process in psutil.process_iter():
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            parent, group = process.ppid(), os.getpgid(process.pid)
            orphan = group in roots and parent > 1 and os.getpgid(parent) != group
            children[group if orphan else parent].append(process)
    found = {}
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            family = found[root] = [psutil.Process(root)]
            for member in family:
                family += children.pop(member.pid, [])
    return found


def measure(name: str, family: list[psutil.Process], dead_children: bool = True) -> Usage:
    usage = Usage(name, 0.0, 0, 0, 0, 0)
    for process in family:
        with suppress(psutil.NoSuchProcess), process.oneshot():
            usage.cpu = round(usage.cpu + sum(process.cpu_times()[: 4 if dead_children else 2]), 2)
            if process.status() == psutil.STATUS_ZOMBIE:
                usage.zombies += 1
                continue
            usage.memory += process.memory_info().rss
            usage.threads += process.num_threads()
            with suppress(psutil.AccessDenied):  # a program may make itself undumpable
                usage.descriptors += process.num_fds()
    return usage


def _traffic(host: str, space: int) -> Traffic:
    with namespace.inside(space):
        card = psutil.net_io_counters(pernic=True, nowrap=False)["eth0"]
    return Traffic(host, card.bytes_recv, card.bytes_sent)


async def sample(
    own: dict[str, int],
    programs: dict[str, Program],
    hosts: dict[str, int],
    record: Callable[[Event], None],
) -> None:
    """For ever. `own` are the emulator's processes, which are measured without descendants.

    `hosts` are network namespaces, by name.
    """
    interval = _INTERVAL
    while True:
        await asyncio.sleep(interval)
        began = time.process_time()
        roots = {name: each.pid for name, each in programs.items() if each.pid}
        found = families(set(roots.values()))
        for name, pid in own.items():
            record(measure(f"(rig)/{name}", [psutil.Process(pid)], dead_children=False))
        for name, pid in roots.items():
            if pid in found:
                usage = measure(name, found[pid])
                with suppress(FileNotFoundError):  # a program can remove its log
                    usage.logged = programs[name].log.stat().st_size
                record(usage)
                await asyncio.sleep(0)
        for host, space in hosts.items():
            record(_traffic(host, space))
            await asyncio.sleep(0)
        interval = max(_INTERVAL, (time.process_time() - began) / _BUDGET)
