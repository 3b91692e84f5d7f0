"""Signs that the machine is overloaded, which the farms and the wire cannot see.

Programs run at a low priority, so they can starve while every frame is punctual. That counts only
when the processors were taken by something other than the programs: being busy earns no excuse.
"""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from camrig.emulator.events import Event, Lag

_INTERVAL = 1.0
_BUDGET = 0.02  # the share of a core that sampling may take
_SATURATED = 0.9  # of the processors' time; below this nobody waits for long
_BY_OTHERS = 0.75  # of the processors' time
_KEPT_WAITING = 0.75  # of the interval, for some thread of a program


class _Machine(NamedTuple):
    at: float
    busy: float  # seconds for each processor that the rig may use
    packets: int
    dropped: int  # by a full backlog


class _Programs(NamedTuple):
    cpu: float  # seconds, with those of the processes that have ended and been waited for
    waited: dict[Path, float]  # seconds in a run queue, by thread


def _machine() -> _Machine:
    every, cores = psutil.cpu_times(percpu=True), os.sched_getaffinity(0)
    ours = [times for core, times in enumerate(every) if core in cores] or every
    busy = sum(t.user + t.nice + t.system + t.irq + t.softirq + t.steal for t in ours)
    backlogs = [line.split() for line in Path("/proc/net/softnet_stat").read_text().splitlines()]
    packets, dropped = (sum(int(row[column], 16) for row in backlogs) for column in (0, 1))
    return _Machine(time.monotonic(), busy / len(ours), packets, dropped)


def _programs(own: set[int]) -> _Programs:
    cpu, waited = sum(os.times()[2:4]), {}
    for pid in set(psutil.pids()) - own:
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            cpu += sum(psutil.Process(pid).cpu_times()[:4])
            for thread in Path(f"/proc/{pid}/task").iterdir():
                waited[thread] = int((thread / "schedstat").read_text().split()[1]) * 1e-9
    return _Programs(cpu, waited)


def _starved(was: _Machine, now: _Machine, before: _Programs, after: _Programs) -> float:
    """The longest that a thread was kept waiting by other work, if that was most of the time."""
    span = now.at - was.at
    theirs = (after.cpu - before.cpu) / len(os.sched_getaffinity(0))
    if round(theirs, 1) < 0:  # an orphan has ended and taken its time along, so nobody can tell
        return 0
    waits = (total - before.waited.get(thread, 0) for thread, total in after.waited.items())
    longest = min(max(waits, default=0), span)
    by_others = now.busy - was.busy - theirs > _BY_OTHERS * span
    return longest if by_others and longest > _KEPT_WAITING * span else 0


async def watch(own: set[int], record: Callable[[Event], None]) -> None:
    """For ever. `own` are the emulator's processes."""
    was, before, interval = _machine(), None, _INTERVAL
    while True:
        await asyncio.sleep(interval)
        began, now = time.process_time(), _machine()
        after = _programs(own) if now.busy - was.busy > _SATURATED * (now.at - was.at) else None
        if before and after and (waited := _starved(was, now, before, after)):
            record(Lag(was.at, "machine", 1, waited))
        if dropped := now.dropped - was.dropped:
            record(Lag(was.at, "kernel", now.packets - was.packets, 0, dropped=dropped))
        was, before = now, after
        interval = max(_INTERVAL, (time.process_time() - began) / _BUDGET)
