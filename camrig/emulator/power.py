"""Switches hosts and devices off and on, to match the PowerOff effects in force."""

from collections.abc import Iterable

from camrig.emulator.effects import Effect, PowerOff
from camrig.emulator.hardware.attachment import Devices
from camrig.emulator.supervisor import Supervisor


class Power:
    def __init__(self, supervisor: Supervisor, devices: Devices) -> None:
        self._supervisor = supervisor
        self._devices = devices
        self._off: set[str] = set()

    async def apply(self, effects: Iterable[Effect]) -> None:
        wanted = {effect.node for effect in effects if isinstance(effect, PowerOff)}
        for node in sorted(wanted ^ self._off):
            self._off ^= {node}
            if node in self._devices.names:
                await self._devices.set_power(node, on=node not in wanted)
            elif node in wanted:
                await self._supervisor.switch_off(node)
            else:
                self._supervisor.switch_on(node)
