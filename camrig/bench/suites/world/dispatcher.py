"""Swank's webhook: has the alert's evidence exported, and tells the nearest guard.

It keeps nothing. Until both are done it answers with an error, and Swank sends the alert again.
"""

import asyncio
import sys

import aiohttp
import msgspec
from aiohttp import web

from camrig.bench.suites.world.site import centre
from camrig.system.locations.client import Client, Refused, Unavailable
from camrig.system.swank.client import Alert

_REACH = 50_000  # metres; a guard in another city is no help
_PATIENCE = 5.0  # well within the time that Swank waits for an answer


async def main(port: int, locations: str, evidence: str) -> None:
    async with Client(locations, patience=_PATIENCE) as client, aiohttp.ClientSession() as session:
        here = centre(client, locations)
        await client.register(here)

        async def dispatch(request: web.Request) -> web.Response:
            body = await request.read()
            alert = msgspec.json.decode(body, type=Alert)
            try:
                async with session.post(evidence, data=body, raise_for_status=True):
                    pass
                if not (nearest := await client.nearby(here, _REACH, count=1)):
                    return web.Response(status=503, text="no guard is known to be near")
                await client.tell(nearest[0].user, f"{alert.id} {alert.camera} {alert.end}")
            except (aiohttp.ClientError, Refused, Unavailable) as error:
                print(f"alert {alert.id} must wait: {error!r}", flush=True)
                return web.Response(status=503)
            return web.Response(status=204)

        application = web.Application()
        application.router.add_post("/", dispatch)
        await (runner := web.AppRunner(application)).setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2], sys.argv[3]))
