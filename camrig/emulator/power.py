"""Switches hosts and devices off and on, to match the PowerOff effects in force."""

from collections.abc import Iterable

from camrig.emulator.effects import Effect, PowerOff
from camrig.emulator.supervisor import Supervisor


class Power:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._off: set[str] = set()

    async def apply(self, effects: Iterable[Effect]) -> None:
        wanted = {effect.node for effect in effects if isinstance(effect, PowerOff)}
        for node in sorted(wanted - self._off):
            self._off.add(node)
            await self._supervisor.switch_off(node)
        for node in sorted(self._off - wanted):
            self._off.remove(node)
            self._supervisor.switch_on(node)
