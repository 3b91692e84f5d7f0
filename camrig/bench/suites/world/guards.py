"""A zone's guards, who walk their beats and report what the dispatcher tells them."""

import asyncio
import os
import sys
import time
from typing import BinaryIO

import msgspec

from camrig.bench.suites.world.reports import Told
from camrig.bench.suites.world.site import centre
from camrig.firmware_stubs import trackers
from camrig.system.locations.client import Client, Message

_GUARDS = 3
_APART = 0.01  # degrees of latitude between beats, about a kilometre
_LEG = 200.0  # seconds for half of that: a brisk walk


async def _walk(client: Client, beat: trackers.Tracker) -> None:
    while True:
        client.report(beat(time.monotonic()))
        await asyncio.sleep(1)


async def _listen(client: Client, rank: int, record: BinaryIO) -> None:
    async for event in client.events():
        if isinstance(event, Message):
            alert, camera, taken = event.text.split()
            record.write(msgspec.json.encode(Told(rank, alert, camera, float(taken))) + b"\n")


async def _guard(server: str, rank: int, record: BinaryIO, on_duty: asyncio.Barrier) -> None:
    async with Client(server) as client, asyncio.TaskGroup() as tasks:
        north, east = centre(client, server)
        beat = [(north + _APART * (rank + step), east) for step in (0, 0.5)]
        await client.register(beat[0])
        await client.update(beat[0])
        tasks.create_task(_walk(client, trackers.route(beat, _LEG)))
        tasks.create_task(_listen(client, rank, record))
        await client.polling.wait()
        if await on_duty.wait() == 0:
            print("on duty", flush=True)


async def main(server: str) -> None:
    on_duty = asyncio.Barrier(_GUARDS)
    with open(os.environ["CAMRIG_EVENTS"], "ab", buffering=0) as record:
        # The farthest first, so that the order of their ids does not give the nearest away.
        await asyncio.gather(*(_guard(server, n, record, on_duty) for n in range(_GUARDS, 0, -1)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
