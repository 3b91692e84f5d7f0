"""A zone's guards, who walk their beats and report what the dispatcher tells them."""

import asyncio
import sys
import time
from contextlib import suppress

from camrig.bench.suites.reporting import report
from camrig.bench.suites.world.reports import Told
from camrig.bench.suites.world.site import GUARDS, Order, centre
from camrig.firmware_stubs import trackers
from camrig.system.locations.client import Client, Message, Refused, Unavailable
from camrig.system.locations.geo import Place, distance

_BEAT = 0.0007  # degrees of latitude, 78 m
_LEG = 45.0  # seconds for that: a brisk walk
_STEP = 0.1  # seconds


def _where(site: Place, guard: int, at: float) -> Place:
    """They follow one another away from the cameras and back, so each is the nearest in turn."""
    beat = trackers.route([site, (site[0] + _BEAT, site[1])], _LEG)
    return beat(at + 2 * _LEG * guard / GUARDS)


def beyond(site: Place, guard: int, since: float, until: float) -> float:
    """How much nearer than this guard ever came in that time, some other guard stayed."""
    times = [since + _STEP * n for n in range(int((until - since) / _STEP) + 2)]
    metres = [[distance(site, _where(site, each, at)) for at in times] for each in range(GUARDS)]
    return round(max(min(metres[guard]) - min(map(max, metres)), 0), 1)


async def _walk(client: Client, site: Place, guard: int) -> None:
    while True:
        client.report(_where(site, guard, time.time()))
        await asyncio.sleep(1)


async def _answer(client: Client, dispatcher: str, alert: str) -> None:
    with suppress(Refused, Unavailable):  # the order will come again
        await client.tell(dispatcher, alert)


async def _listen(client: Client, site: Place, guard: int) -> None:
    async with asyncio.TaskGroup() as answers:
        async for event in client.events():
            if isinstance(event, Message):
                alert, camera, taken, since, until = Order.read(event.text)
                told = Told(alert, camera, taken, beyond(site, guard, since, until))
                report(told)
                answers.create_task(_answer(client, event.sender, alert))


async def _guard(servers: str, guard: int, on_duty: asyncio.Barrier) -> None:
    async with Client(servers) as client, asyncio.TaskGroup() as tasks:
        site = centre(client, servers)
        await client.register(site)
        await client.update(_where(site, guard, time.time()))
        tasks.create_task(_walk(client, site, guard))
        tasks.create_task(_listen(client, site, guard))
        await client.polling.wait()
        if await on_duty.wait() == 0:
            print("on duty", flush=True)


async def main(servers: str) -> None:
    on_duty = asyncio.Barrier(GUARDS)
    await asyncio.gather(*(_guard(servers, n, on_duty) for n in range(GUARDS)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
