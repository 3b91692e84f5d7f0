"""Hosts' disks of a given size.

Without privilege, only a tmpfs can run out of room by itself. One covers the host's directory
inside the rig, and what it holds is copied to the real directory beneath.
"""

import asyncio
import errno
import os
import time
from collections.abc import Iterable
from pathlib import Path

from camrig.emulator.effects import Effect, FillDisk
from camrig.emulator.mirror import Mirror
from camrig.emulator.protocol import Boot
from camrig.netns import libc

_INTERVAL = 1.0
_BUDGET = 0.05  # the share of the time that copying may take; with much to copy it slows down


class _Disk:
    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size = path, size
        self.full = False
        path.mkdir(exist_ok=True)
        beneath = os.open(path, os.O_PATH)
        libc.mount("disk", str(path), "tmpfs", libc.MS_NOSUID, f"size={size},mode=755")
        self.mirror = Mirror(path, Path(f"/proc/self/fd/{beneath}"))
        # A size of 0 means no limit, so one page is always in use, by a file that has no name.
        os.write(os.open(path, os.O_TMPFILE | os.O_WRONLY), b"\0")

    def _resize(self, size: int) -> None:
        libc.mount("", str(self._path), "", libc.MS_REMOUNT | libc.MS_NOSUID, f"size={size}")

    def set_full(self, full: bool) -> None:
        """A full disk has shrunk to what it holds, so filling it takes no memory."""
        while full != self.full:
            now = os.statvfs(self._path)
            try:
                self._resize((now.f_blocks - now.f_bfree) * now.f_frsize if full else self._size)
                self.full = full
            except OSError as error:
                if error.errno != errno.EINVAL or os.statvfs(self._path).f_bfree == now.f_bfree:
                    raise  # otherwise a program wrote more in between


class Disks:
    def __init__(self, boot: Boot) -> None:
        self._disks = {
            host.name: _Disk(Path(boot.directory, "hosts", host.name), host.disk)
            for host in boot.plan.hosts
            if host.disk
        }
        self._turn = asyncio.Lock()

    def apply(self, effects: Iterable[Effect]) -> None:
        full = {effect.host for effect in effects if isinstance(effect, FillDisk)}
        for name, disk in self._disks.items():
            disk.set_full(name in full)

    async def copy_out(self) -> None:
        async with self._turn:
            for disk in self._disks.values():
                await asyncio.to_thread(disk.mirror.update)

    async def keep_copying(self) -> None:
        """So that files can be read while the rig is up, and outlast a rig that is killed."""
        while self._disks:
            began = time.monotonic()
            await self.copy_out()
            await asyncio.sleep(max(_INTERVAL, (time.monotonic() - began) / _BUDGET))
