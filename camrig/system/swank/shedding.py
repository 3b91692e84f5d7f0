"""Sheds load as early as possible, and equally from every camera."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

log = logging.getLogger(__name__)

_LEAST = 1 / 16  # every camera is still looked at now and then
_CGROUP, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Shedder:
    """Cuts the share of chunks admitted while there is pressure, and raises it again after."""

    def __init__(self) -> None:
        self.share = 1.0
        self._credit: defaultdict[str, float] = defaultdict(float)

    def admit(self, camera: str) -> bool:
        # Cameras start out of step, or all would be admitted in the same second.
        credit = (self._credit[camera] or hash(camera) % 997 / 997) + self.share
        self._credit[camera] = credit % 1 or 1e-9
        return credit >= 1

    def adjust(self, pressure: str | None) -> None:
        """Called once a second, with the reason to shed if there is one."""
        before = self.share
        self.share = max(before * 0.7, _LEAST) if pressure else min(before * 1.3 + 0.1, 1)
        if before == 1 > self.share:
            log.warning("shedding load: %s", pressure)
        elif before < 1 == self.share:
            log.info("no longer shedding load")


def free_memory() -> int:
    """Of the machine, or of a container, service or slice (cgroup v2) around us that has less."""
    free = psutil.virtual_memory().available
    with suppress(OSError):
        own = Path(_MEMBERSHIP.read_text().rpartition("0::/")[2].strip())
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no cgroup v2, or its limit is "max"
                free = min(free, _room(_CGROUP / group))
    return int(free)


def _room(group: Path) -> int:
    limit = int((group / "memory.max").read_text())
    stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    # "file" includes shared memory, such as the detectors' memories, which cannot be dropped.
    cache = int(stat["file"]) - int(stat.get("shmem", 0))
    return limit - int((group / "memory.current").read_text()) + cache
