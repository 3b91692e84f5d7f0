from random import Random
from typing import Literal

from camrig.bench.faults.base import SharedFault
from camrig.emulator.effects import AnyEffect, FillDisk
from camrig.emulator.targets import Targets
from camrig.errors import UsageError


class DiskFull(SharedFault):
    """Writes to the host's `disk` fail for lack of room. Deleting a file makes that much room."""

    fault: Literal["disk-full"] = "disk-full"

    def effects(self, targets: Targets, random: Random) -> list[AnyEffect]:
        hosts = targets.hosts(self.target)
        if unsized := [host for host in hosts if not targets.entries[host].disk]:
            raise UsageError(f"{unsized[0]} has no disk to fill: give it one, as in `disk: 2GB`")
        return [FillDisk(host) for host in self.choose(hosts, random)]
