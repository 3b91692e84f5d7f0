"""One zone's guards: they move, follow and fetch each other, and report it to the run record."""

import asyncio
import json
import os
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import click

from camrig.bench.suites.locations import reports as r
from camrig.bench.suites.reporting import report
from camrig.errors import UsageError
from camrig.firmware_stubs import trackers
from camrig.system.locations.client import Account, Client, Refused, Sighting, Unavailable
from camrig.system.locations.geo import Place
from camrig.system.service.serving import run

_ACCOUNTS = Path("accounts.jsonl")
_EVERY = 0.2  # seconds between a guard's fixes
_LEG = 5.0  # for a traveller, from one zone to the next
_RECRUIT_EVERY = 1.0


class Shift:
    def __init__(self, server: str) -> None:
        self._server = server

    async def register(self, client: Client, place: Place) -> Account:
        account = await client.register(place)
        with _ACCOUNTS.open("a") as accounts:
            print(json.dumps([self._server, *account]), file=accounts)
        report(r.Registered(account.user))
        return account

    async def patrol(self, own: trackers.Tracker | None) -> None:
        async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
            host, clerk = os.uname().nodename, await stack.enter_async_context(Client(self._server))
            for zone in clerk.zones.values():
                report(r.Listed(zone.id, [server.host for server in zone.servers]))
            seed_server = self._server.split(",")[0]
            here = next(z for z in clerk.zones.values() if seed_server in map(str, z.servers))
            places = [clerk.zones[zone].at for zone in sorted(clerk.zones)]
            first = places.index(here.at)
            tour = places[first:] + places[:first]
            neighbour = tour[1 % len(tour)]
            posted = trackers.route([here.at])
            duties = [
                (here.at, posted),
                (here.at, posted),
                (neighbour, trackers.route([here.at])),  # a visitor
                (here.at, own or trackers.route(tour, _LEG)),
                (neighbour, trackers.route(tour[::-1], _LEG)),
                (here.at, trackers.border_walk(here.at, neighbour, every=0.7)),
                (here.at, trackers.glitching(posted, here.id, share=0.05)),
            ]
            guards, accounts = [], []
            for seed, (home, tracker) in enumerate(duties):
                guard = await stack.enter_async_context(Client(self._server))
                accounts.append(await self.register(guard, home))
                guards.append(guard)
                tasks.create_task(self._move(guard, trackers.noisy(tracker, seed)))
                tasks.create_task(self._watch(guard))
                if tracker is posted:
                    report(r.Posted(guard.user, host))
            await asyncio.gather(
                *(self._follow(one, other) for one in guards for other in guards if one != other)
            )
            for guard in guards:
                # On connections of their own, so that waiting for a dead zone delays no update.
                reader = Client(self._server, accounts[0], patience=1)
                tasks.create_task(self._fetch(await stack.enter_async_context(reader), guard.user))
            sponsor = await stack.enter_async_context(Client(self._server, accounts[0], patience=1))
            tasks.create_task(self._recruit(sponsor, tour))
            await asyncio.gather(*(guard.polling.wait() for guard in guards))
            print("on duty", flush=True)

    async def read_back(self, account: Account) -> None:
        async with Client(self._server, account) as client:
            try:
                subscribers = await client.requests() + await client.subscribers()
            except Refused:
                report(r.Held(account.user, None))
            else:
                report(r.Held(account.user, subscribers))

    async def _follow(self, subscriber: Client, user: Client) -> None:
        await subscriber.subscribe(user.user)
        report(r.Subscribed(subscriber.user, user.user))
        await user.approve(subscriber.user)

    async def _move(self, guard: Client, tracker: trackers.Tracker) -> None:
        began = time.monotonic()
        while True:
            place = tracker(time.monotonic() - began)
            report(r.Sent(guard.user, place))
            try:
                await guard.update(place)
            except (Refused, Unavailable) as error:
                print(guard.user, error, flush=True)
            else:
                report(r.Updated(guard.user, place, guard.stored_in, time.monotonic()))
            await asyncio.sleep(_EVERY)

    async def _watch(self, guard: Client) -> None:
        async for event in guard.events():
            if isinstance(event, Sighting):
                report(r.Saw(guard.user, event.user, event.place))

    async def _fetch(self, reader: Client, user: str) -> None:
        while True:
            start = time.monotonic()
            with suppress(Unavailable):
                try:
                    place = await reader.fetch(user)
                except Refused as refusal:
                    if refusal.code != "nowhere":
                        raise
                    place = None
                report(r.Fetched(user, place, start, time.monotonic()))
            await asyncio.sleep(_EVERY)

    async def _recruit(self, sponsor: Client, places: list[Place]) -> None:
        """So that users and subscriptions are also made while things go wrong."""
        for place in cycle(places):
            with suppress(Unavailable):
                async with Client(self._server, patience=1) as recruit:
                    await self.register(recruit, place)
                    await self._follow(sponsor, recruit)
            await asyncio.sleep(_RECRUIT_EVERY)


@click.group()
def main() -> None:
    """The workload of the `locations` scenario."""


@main.command()
@click.argument("server")
@click.option("--gpx", type=Path, help="The route of one guard.")
@click.option("--speedup", type=click.FloatRange(0, min_open=True), default=1.0)
def patrol(server: str, gpx: Path | None, speedup: float) -> None:
    """Run seven guards beside SERVER, a HOST:PORT as in the zones file; spares follow commas."""
    try:
        own = trackers.from_gpx(gpx, speedup) if gpx else None
    except UsageError as error:
        raise click.BadParameter(str(error), param_hint="--gpx") from error
    run(Shift(server).patrol(own))


@main.command()
def read_back() -> None:
    """Report what the database holds for each account that `patrol` made here."""
    rows = [json.loads(line) for line in _ACCOUNTS.read_text().splitlines()]
    shift, turns = Shift(rows[0][0]), asyncio.Semaphore(50)

    async def in_turn(job: Coroutine[Any, Any, None]) -> None:
        async with turns:
            await job

    async def read_all() -> None:
        await asyncio.gather(*(in_turn(shift.read_back(Account(*row[1:]))) for row in rows))

    run(read_all())


if __name__ == "__main__":
    main()
