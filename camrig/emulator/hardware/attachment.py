"""The init's side of its devices."""

import asyncio
import socket

from camrig.emulator.hardware.messages import Attach, Leave, SetPower
from camrig.emulator.network import Network
from camrig.emulator.plan import Plan
from camrig.emulator.protocol import Reply
from camrig.emulator.workers import Peer
from camrig.errors import RigError


class Devices:
    def __init__(self, plan: Plan, network: Network, steward: socket.socket) -> None:
        self._plan = plan
        self._network = network
        self._steward = Peer(steward)
        self._turn = asyncio.Lock()
        self.names = {device.name for device in plan.devices}

    async def attach(self) -> None:
        for device in self._plan.devices:
            await self._ask(Attach(device, self._plan.zones), self._network.spaces[device.name])
            self._network.join_cable(device)

    async def set_power(self, name: str, on: bool) -> None:
        await self._ask(SetPower(name, on))

    async def leave(self) -> None:
        if self.names:
            await self._ask(Leave())

    async def _ask(self, request: object, *descriptors: int) -> None:
        async with self._turn:
            try:
                await self._steward.send(request, descriptors)
                reply: Reply = await self._steward.receive(Reply)
            except (EOFError, ConnectionError):
                raise RigError("the steward of the devices has gone: see logs/rig.log") from None
        if reply.error:
            raise RigError(reply.error)
