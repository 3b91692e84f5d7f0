"""The asyncio API. Each call does what the blocking one of its name does.

async with aio.open("tcp://host:7400") as store:
    door = await store.channel("door")
    await door.put(b"...")
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any, Self, TypeVar, Unpack

from camrig.system.streams import blocking, requests, steps
from camrig.system.streams.items import Item, batches
from camrig.system.streams.links import Local, Location
from camrig.system.streams.requests import Health, Info
from camrig.system.streams.settings import Options, plain
from camrig.system.streams.steps import Data, Steps, View
from camrig.system.streams.times import NOW, OLDEST, Time

T = TypeVar("T")


async def _run(procedure: Steps[T]) -> T:
    try:
        link, request = next(procedure)
        while True:
            try:
                reply = await link.call_async(request)
            except Exception as error:
                link, request = procedure.throw(error)
            else:
                link, request = procedure.send(reply)
    except StopIteration as stop:
        result: T = stop.value
        return result


class Channel:
    def __init__(self, view: View) -> None:
        self.name, self.view, self._call = view.name, view, view.link.call_async

    async def put(self, item: Data, timestamp: Time | None = None, *, mark: int = 0) -> int:
        request = requests.Put(self.name, [steps.make_item(item, timestamp, mark)])
        stamp: int = await self._call(request)
        return stamp

    async def put_many(self, items: Iterable[Item | Data]) -> None:
        for batch in batches(map(steps.checked, items)):
            await self._call(requests.Put(self.name, batch))

    async def get(
        self,
        lower: Time = OLDEST,
        upper: Time = NOW,
        *,
        limit: int | None = None,
        timeout: float | None = 0,
    ) -> list[Item]:
        return await _run(steps.get(self.view, lower, upper, limit, timeout))

    async def get_one(
        self, lower: Time = OLDEST, upper: Time = NOW, *, timeout: float | None = 0
    ) -> Item | None:
        return next(iter(await self.get(lower, upper, limit=1, timeout=timeout)), None)

    def items(
        self, lower: Time = OLDEST, upper: Time = NOW, *, timeout: float | None = 0
    ) -> AsyncIterator[Item]:
        return _each(steps.Cursor(self.view, lower, upper, timeout))

    def follow(self, *, timeout: float | None = None) -> AsyncIterator[Item]:
        return _each(steps.Follower(self.view, timeout))

    async def resolve(self, time: Time) -> int:
        return await _run(steps.resolve(self.view, time))

    async def info(self) -> Info:
        info: Info = await self._call(requests.Describe(self.name))
        return info

    async def verify(self) -> Health:
        health: Health = await self._call(requests.Verify(self.name))
        return health

    async def sync(self) -> None:
        await self._call(requests.Sync(self.name))

    async def configure(self, **options: Unpack[Options]) -> None:
        await self._call(requests.Configure(self.name, plain(options)))

    async def delete(self) -> None:
        await self._call(requests.Delete(self.name))


async def _each(reader: steps.Cursor | steps.Follower) -> AsyncIterator[Item]:
    while page := await _run(reader.page()):
        for item in page:
            yield item


class Group(dict[str, Channel]):
    def __init__(self, *channels: Channel) -> None:
        self._views = steps.grouped([channel.view for channel in channels])
        super().__init__({view.name: Channel(view) for view in self._views})

    async def together(
        self, lower: Time = OLDEST, upper: Time = NOW, *, timeout: float | None = 0
    ) -> dict[str, list[Item]]:
        return await _run(steps.get_together(self._views, lower, upper, timeout))


class Store:
    def __init__(self, store: blocking.Store) -> None:
        self._links = store.links

    async def channel(
        self, name: str, *, create: bool = True, **options: Unpack[Options]
    ) -> Channel:
        return Channel(await _run(steps.find(self._links, name, create, options)))

    async def group(self, *names: str) -> Group:
        return Group(*[await self.channel(name, create=False) for name in names])

    async def names(self) -> list[str]:
        return await _run(steps.names(self._links))

    async def close(self) -> None:
        for link in self._links:
            if isinstance(link, Local):  # waits for the disk
                await asyncio.to_thread(link.close)
            else:
                link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def open(*locations: Location, **options: Any) -> Store:
    """Takes what `streams.open` takes."""
    return Store(blocking.open(*locations, **options))
