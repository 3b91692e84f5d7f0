"""2000 spotters, each on a connection of their own, who vote every 10 s. Prints p99 and votes.

A spotter who is given nothing votes on the last sighting that anyone was given.
"""

import asyncio
import os
import time

import aiohttp
import uvloop

from camrig.system.service.serving import raise_descriptor_limit
from camrig.system.swank.client import SECRET_VARIABLE, Login, sign

SPOTTERS, PERIOD = 2000, 10


async def crowd():
    waits, latest, began = [], {"id": "0"}, time.monotonic() + 0.3

    async def spotter(session, number):
        key = sign(os.environ[SECRET_VARIABLE], Login(f"spotter-{number}"))
        headers = {"Authorization": f"Bearer {key}"}
        due = began + PERIOD * number / SPOTTERS
        await asyncio.sleep(due - time.monotonic())
        async with session.post("/api/next", headers=headers) as answer:
            if answer.status == 200:
                latest["id"] = (await answer.json())["id"]
        asked = time.monotonic()
        async with session.post("/api/vote", headers=headers, json=latest | {"suspicious": True}):
            waits.extend([asked - due, time.monotonic() - asked])

    connector = aiohttp.TCPConnector(limit=0, force_close=True)
    url = "http://127.0.0.1:8080"
    async with aiohttp.ClientSession(url, connector=connector, raise_for_status=True) as session:
        await asyncio.gather(*(spotter(session, number) for number in range(SPOTTERS)))
    print(1000 * sorted(waits)[int(0.99 * len(waits))], len(waits) // 2)


if __name__ == "__main__":
    raise_descriptor_limit()
    uvloop.run(crowd())
