"""The one process of a rig that stays outside it: `python -m ...steward SOCKET`, a descriptor.

It lays the devices' cables and runs their commands. However the rig ends, its socket closes, and
the steward then restores the power and stops what it started.
"""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import Literal

from setproctitle import setproctitle

from camrig.emulator.channel import Channel
from camrig.emulator.hardware import cables
from camrig.emulator.hardware.messages import Attach, Leave, SetPower
from camrig.emulator.plan import Device
from camrig.emulator.protocol import Reply
from camrig.errors import RigError

_PATIENCE = 60


def _run(device: Device, key: Literal["start", "stop", "power.on", "power.off"]) -> None:
    """Errors name the key: the command may hold a password, and they end up in reports."""
    if (command := getattr(device, key.removeprefix("power."))) is None:
        return
    env = {"CAMRIG_DEVICE": device.name, "CAMRIG_ADDRESS": device.address, "CAMRIG_MAC": device.mac}
    # A file, since whatever the command leaves running would hold a pipe open.
    with TemporaryFile() as output:
        child = subprocess.Popen(
            command, shell=True, env=os.environ | env, stdout=output, stderr=output, process_group=0
        )
        try:
            problem = child.wait(_PATIENCE) and f"exited with status {child.returncode}"
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            problem = f"did not return within {_PATIENCE} s"
        if problem:
            output.seek(0)
            said = output.read()[-500:].decode(errors="replace").strip()
            raise RigError(f"{device.name}: its `{key}` command {problem}" + (said and f": {said}"))


class Steward:
    def __init__(self) -> None:
        self._devices: dict[str, Device] = {}
        self._off: set[str] = set()
        self._cleanup = ExitStack()

    def attach(self, request: Attach, space: int) -> None:
        device = self._devices[request.device.name] = request.device
        try:
            if device.cable == "netns":  # its namespace comes with it; others need their cable
                self._start(device)
            cables.lay(device, space, request.zones, self._cleanup)
            if device.cable != "netns":
                self._start(device)
        except OSError as error:
            raise RigError(f"cannot attach {device.name}: {error}") from None
        finally:
            os.close(space)

    def set_power(self, name: str, on: bool) -> None:
        device = self._devices[name]
        if on:
            _run(device, "power.on")
            self._off.discard(name)
        else:
            self._off.add(name)  # a command that fails may still have done it
            _run(device, "power.off")

    def leave(self) -> None:
        """Every step is tried, even if one fails."""
        for name in self._off:
            self._cleanup.callback(self.set_power, name, True)
        self._cleanup.close()

    def _start(self, device: Device) -> None:
        _run(device, "start")
        self._cleanup.callback(_run, device, "stop")


def _serve(steward: Steward, channel: Channel) -> None:
    while True:
        request = channel.receive(Attach | SetPower | Leave)
        try:
            match request:
                case Attach():
                    steward.attach(request, channel.descriptors[0])
                case SetPower():
                    steward.set_power(request.device, request.on)
                case Leave():
                    steward.leave()
        except (RigError, OSError) as error:
            channel.send(Reply(error=str(error), status=RigError.status))
        else:
            channel.send(Reply())


def main() -> None:
    setproctitle("camrig steward")
    sock, steward = socket.socket(fileno=int(sys.argv[1])), Steward()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: sock.shutdown(socket.SHUT_RDWR))
    try:
        with suppress(EOFError, ConnectionError):
            _serve(steward, Channel(sock))
    finally:
        steward.leave()


if __name__ == "__main__":
    main()
