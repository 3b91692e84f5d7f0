"""Keeping a client's poll alive in whichever zone has the user, and holding what it brings."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from camrig.system.locations.replies import Message, Sighting, sighting, words
from camrig.system.locations.router import Router, Unavailable

_HEARTBEAT = 2.0  # a poll is repeated this often, which finds a server that has gone silent
_INBOX = 10_000


class Poller:
    def __init__(self, router: Router) -> None:
        self._router = router
        router.unasked = self._hear
        self._seen: dict[str, float] = {}
        self._inbox: dict[object, Sighting | Message] = {}
        self._news, self._again = asyncio.Event(), asyncio.Event()
        self.poll_again = self._again.set
        self.polling = asyncio.Event()

    async def events(
        self, line: Callable[[], str], zones: Callable[[], list[int]]
    ) -> AsyncGenerator[Sighting | Message, None]:
        poller = asyncio.create_task(self._poll(line, zones))
        poller.add_done_callback(lambda _: self._news.set())
        try:
            while not poller.done():
                self._news.clear()
                while self._inbox:
                    yield self._inbox.pop(next(iter(self._inbox)))
                await self._news.wait()
            poller.result()
        finally:
            poller.cancel()
            self.polling.clear()
            self._router.close()  # the only way to end a poll; other requests dial again

    async def _poll(self, line: Callable[[], str], zones: Callable[[], list[int]]) -> None:
        while True:
            self._again.clear()
            try:
                self._router.responsible, _ = await self._router.ask(line, zones)
            except Unavailable:
                self.polling.clear()
            else:
                self.polling.set()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT):
                        await self._again.wait()

    def _hear(self, line: str) -> None:
        if line.startswith("newlocation"):
            move = sighting(*words(line)[1:])
            if move.time > self._seen.get(move.user, 0):
                self._seen[move.user] = move.time
                self._inbox[move.user] = move
        elif not line.startswith("message"):
            if line:
                self._router.responsible = int(line.split()[-1])
            self.poll_again()
        elif len(self._inbox) < _INBOX + len(self._seen):
            self._inbox[object()] = Message(*line.split('"')[1::2])
        self._news.set()
