"""Swank's webhook: has the alert's evidence exported, and tells the nearest guard.

It stores nothing. Until both are done it answers with an error, and Swank sends the alert again.
"""

import asyncio
import sys
import time

import aiohttp
import msgspec
from aiohttp import web

from camrig.bench.suites.world.site import GUARDS, Order, centre
from camrig.system.locations.client import Client, Message, Refused, Unavailable
from camrig.system.locations.geo import Place
from camrig.system.swank.client import Alert

_REACH = 50_000  # metres; a guard in another city is no help
_FRESH = 3.0  # seconds; guards report each second
_PATIENCE = 2.0
_IN_ALL = 8.0  # within the time that Swank waits for an answer


class Dispatcher:
    def __init__(
        self, client: Client, site: Place, session: aiohttp.ClientSession, intake: str
    ) -> None:
        self._client, self._site, self._session, self._intake = client, site, session, intake
        self._awaited: dict[str, asyncio.Event] = {}
        self._queued: set[str] = set()  # alerts that wait only for a guard

    async def listen(self) -> None:
        async for event in self._client.events():
            if isinstance(event, Message) and (answered := self._awaited.get(event.text)):
                answered.set()

    async def dispatch(self, request: web.Request) -> web.Response:
        body = await request.read()
        alert = msgspec.json.decode(body, type=Alert)
        try:
            async with asyncio.timeout(_IN_ALL):
                if alert.id not in self._queued:
                    async with self._session.post(self._intake, data=body, raise_for_status=True):
                        self._queued.add(alert.id)
                await self._send_guard(alert)
        except (aiohttp.ClientError, Refused, Unavailable, TimeoutError) as error:
            print(f"alert {alert.id} must wait: {error!r:.200}", flush=True)
            return web.Response(status=503)
        self._queued.discard(alert.id)
        return web.Response(status=204)

    async def _send_guard(self, alert: Alert) -> None:
        # Just after a cut has healed, some guards are back and others still stand where it began.
        since = time.time() - _FRESH
        guards = await self._client.nearby(self._site, _REACH)
        if (fresh := sum(guard.time >= since for guard in guards)) < GUARDS:
            raise Unavailable(f"only {fresh} of {GUARDS} guards have just said where they are")
        order = Order(alert.id, alert.camera, alert.end, since, time.time())
        # `tell` succeeds once the order is written to a connection, which may be dead.
        answered = self._awaited[alert.id] = asyncio.Event()
        try:
            await self._client.tell(guards[0].user, str(order))
            await asyncio.wait_for(answered.wait(), _PATIENCE)
        finally:
            self._awaited.pop(alert.id, None)


async def _serve(port: int, locations: str, intake: str) -> None:
    async with Client(locations, patience=_PATIENCE) as client, aiohttp.ClientSession() as session:
        site = centre(client, locations)
        await client.register(site)
        dispatcher, application = Dispatcher(client, site, session, intake), web.Application()
        application.router.add_post("/", dispatcher.dispatch)
        await (runner := web.AppRunner(application)).setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        await dispatcher.listen()


async def main(port: int, locations: str, intake: str) -> None:
    while True:
        try:
            await _serve(port, locations, intake)
        except Unavailable as error:  # only before it has registered
            print(f"waiting for Locations: {error}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2], sys.argv[3]))
