"""The caller's side of starting a rig's init."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from camrig.emulator import requirements
from camrig.emulator.channel import Channel
from camrig.emulator.client import answer
from camrig.emulator.protocol import Boot, Detach
from camrig.errors import RigError


def _map_ids(pid: int) -> None:
    """Everybody keeps their own id. Root brings all ids, so that programs can drop privileges."""
    process = Path(f"/proc/{pid}")
    if os.geteuid() == 0:
        for name in ("uid_map", "gid_map"):
            ours = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
            (process / name).write_text("".join(f"{n} {n} {count}\n" for n, _, count in ours))
    else:
        (process / "setgroups").write_text("deny")
        (process / "uid_map").write_text(f"{os.geteuid()} {os.geteuid()} 1")
        (process / "gid_map").write_text(f"{os.getegid()} {os.getegid()} 1")


def _start(
    module: str, sockets: list[socket.socket], log: Path, directory: Path
) -> subprocess.Popen[bytes]:
    descriptors = [sock.fileno() for sock in sockets]
    with open(log, "ab") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"camrig.emulator.{module}", *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=directory,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is for the caller, which wants a verdict first
        )


class Init:
    """A rig's init. It ends when this object's socket closes, unless it has been detached."""

    def __init__(self, listener: socket.socket, log: Path, steward_in: Path | None) -> None:
        """A rig with devices has a steward too, whose commands run in that directory."""
        ours, theirs = socket.socketpair()
        inner, outer = socket.socketpair()
        self._channel = Channel(ours)
        with theirs, listener, inner, outer:
            self._process = _start("init", [theirs, listener, inner], log, Path("/"))
            self._steward = (
                _start("hardware.steward", [outer], log, steward_in) if steward_in else None
            )

    def boot(self, boot: Boot) -> None:
        """Returns when the network is built and every camera answers."""
        answer(self._channel)
        try:
            _map_ids(self._process.pid)
        except OSError as error:
            raise RigError(requirements.explain(error)) from None
        with suppress(ConnectionError):  # its reason is in the answer
            self._channel.send(None)
            self._channel.send(boot)
        answer(self._channel)

    def detach(self) -> None:
        self._channel.send(Detach())
        answer(self._channel)
        self._channel.socket.close()
        for process in filter(None, (self._process, self._steward)):
            process.returncode = 0  # or Popen would warn that it was left running

    def close(self, patience: float = 5) -> None:
        """Ends the rig at once if it is still up, and returns when all its processes have gone."""
        self._channel.socket.close()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            outer = psutil.Process(self._process.pid)
            for process in outer.children() or [outer]:  # the outer returns once the init has gone
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()
        if self._steward:
            self._steward.wait()
