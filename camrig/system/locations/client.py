"""The client library, for asyncio."""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from math import inf, nextafter, pi
from typing import NamedTuple, Self

from camrig.system.locations.geo import EARTH, Fix, Place, on_earth
from camrig.system.locations.protocol import Refused, fix_text, home_of, parse
from camrig.system.locations.router import Router, Unavailable
from camrig.system.service.address import parse_address

__all__ = ["Account", "Client", "Message", "Neighbour", "Refused", "Sighting", "Unavailable"]

_HEARTBEAT = 2.0  # a poll is repeated this often, which finds a server that has gone silent
_INBOX = 10_000


class Account(NamedTuple):
    user: str
    token: str = ""  # an open server gives none


class Sighting(NamedTuple):
    user: str
    place: Place
    time: float


class Neighbour(NamedTuple):
    user: str
    place: Place
    time: float
    metres: float


class Neighbours(list[Neighbour]):
    """Nearest first. Unless `unheard` is empty, somebody may be missing or out of date."""

    unheard: set[int]  # zones that did not answer the client, or each other


class Message(NamedTuple):
    sender: str
    text: str


def _words(line: str) -> list[str]:
    return re.findall(r'[^\s"#\[\]]+', line)


def _sighting(user: str, latitude: str, longitude: str, time: str) -> Sighting:
    return Sighting(user, (float(latitude), float(longitude)), float(time))


def _line(verb: str, *arguments: str | float | Place) -> str:
    """Checked here, so that no argument can turn into a second command."""
    words = [verb]
    for argument in arguments:
        if isinstance(argument, str):
            if '"' in argument:
                raise Refused("syntax", f"{argument!r} has a double quote")
            words.append(f'"{argument}"')
        elif isinstance(argument, Iterable):
            words.append("[{} {}]".format(*map(float, argument)))
        else:
            words.append(str(argument))
    parse(line := " ".join(words))
    return line


class Client:
    """One user. Use it with `async with`.

    A request is retried for `patience` seconds and then raises Unavailable; a server that takes
    `timeout` over a reply is left. A request that a server turns down raises Refused.
    """

    def __init__(
        self,
        servers: str | Iterable[str],
        account: Account | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        timeout: float = 3.0,
        patience: float = 30.0,
    ) -> None:
        names = servers.split(",") if isinstance(servers, str) else servers
        seeds = [parse_address(name) for name in names]
        self._router = Router(seeds, tls, timeout, patience, self._hear)
        self.zones = self._router.zones
        self.stored_in = 0  # the zone that took the last update
        # Called before an update or a poll goes to another zone than the last one did.
        self.on_turn: Callable[[int], None] = lambda zone: None
        self._turned_to = 0
        self._account: Account | None = None
        self._place: Place | None = None
        self._newest: Fix = (0.0, 0.0, 0.0)
        self._stamped = self._acknowledged = 0.0  # the times of the latest such fixes
        self._reporter: asyncio.Task[None] | None = None
        self._seen: dict[str, float] = {}
        self._inbox: dict[object, Sighting | Message] = {}
        self._news, self._poll_again = asyncio.Event(), asyncio.Event()
        self.polling = asyncio.Event()  # set once a server has accepted the poll of `events`
        if account:
            self._use(account)

    async def __aenter__(self) -> Self:
        await self._router.discover()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._reporter:
            self._reporter.cancel()
        self._router.close()

    @property
    def user(self) -> str:
        if self._account is None:
            raise Refused("login", "give the client an Account, or call register() first")
        return self._account.user

    async def register(self, place: Place) -> Account:
        """Becomes a new user, whose home is the zone nearest to the place. Keep the account."""
        home = self._router.by_distance(place)[:1]
        _, lines = await self._router.ask(lambda _: "newuser", lambda: home)
        self._use(account := Account(*(_words(line)[-1] for line in lines)))
        self._router.close()  # new connections log in
        return account

    async def update(self, place: Place) -> Sighting:
        """Returns what was stored. Each attempt sends the newest place given to this client."""
        self._note(place)
        return await self._send_newest()

    def report(self, place: Place) -> None:
        """`update` in the background, for as long as it takes. Jumps are dropped silently; any
        other refusal is raised by the next call."""
        self._note(place)
        if self._reporter is None or self._reporter.done():
            last, self._reporter = self._reporter, asyncio.create_task(self._report())
            if last:
                last.result()

    async def fetch(self, user: str) -> Place:
        latitude, longitude = _words((await self._at_home(user, "fetch", user))[0])
        return float(latitude), float(longitude)

    async def history(self, user: str, start: float = 0, end: float = 1e12) -> list[Sighting]:
        """From `start` up to but not including `end`, in seconds since 1970."""
        found: list[Sighting] = []
        while True:
            lines = await self._at_home(user, "history", user, start, end)
            found += [_sighting(user, *_words(line)) for line in lines if line.startswith("#")]
            if not (lines and lines[-1].startswith("more ")):
                return found
            start = float(lines[-1].split()[1])

    async def subscribe(self, user: str) -> bool:
        """False until that user approves."""
        return not await self._at_home(user, "subscribe", self.user, user)

    async def unsubscribe(self, user: str) -> None:
        await self._at_home(user, "unsubscribe", self.user, user)

    async def approve(self, subscriber: str) -> None:
        await self._at_home(self.user, "approve", self.user, subscriber)

    async def remove(self, subscriber: str) -> None:
        await self._at_home(self.user, "remove", self.user, subscriber)

    async def subscribers(self) -> list[str]:
        return _words(" ".join(await self._at_home(self.user, "subscribers", self.user)))

    async def requests(self) -> list[str]:
        """Who is waiting for approval."""
        return _words(" ".join(await self._at_home(self.user, "requests", self.user)))

    async def tell(self, user: str, text: str) -> None:
        """Sends a Message to a user whom this one follows; a retry may repeat it. Refused, with
        the code `absent`, if they are not reading `events`."""
        await self._at_home(user, "tell", self.user, user, text)

    async def nearby(
        self, place: Place, metres: float = pi * EARTH, count: int = 100
    ) -> Neighbours:
        """The users that this one may see. The zone nearest to the place must answer; the
        others get one try, so that a zone that is cut off can still find its people."""
        line, router = _line("nearby", place, metres, count), self._router
        nearest, *others = router.by_distance(place)
        (_, lines), *replies = await asyncio.gather(
            router.ask(lambda _: line, lambda: [nearest]),
            *(router.ask_once(zone, line) for zone in others),
        )
        for zone, reply in zip(others, replies, strict=True):
            lines += [f"unheard {zone}"] if reply is None else reply
        rows = [*map(_words, lines)]
        found = [Neighbour(*_sighting(*r[:4]), float(r[4])) for r in rows if r[0] != "unheard"]
        newest = {each.user: each for each in sorted(found, key=lambda each: each.time)}
        neighbours = Neighbours(sorted(newest.values(), key=lambda each: each.metres)[:count])
        neighbours.unheard = {int(row[1]) for row in rows if row[0] == "unheard"}
        return neighbours

    async def events(self) -> AsyncIterator[Sighting | Message]:
        """The moves of those whom this user follows, never backwards, and messages. It outlasts
        outages. A reader that falls behind gets only each user's newest move."""
        poller = asyncio.create_task(self._poll())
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

    def _use(self, account: Account) -> None:
        self._router.login = _line("login", *account)
        self._account = account

    def _note(self, place: Place) -> None:
        """One clock stamps all of a user's fixes, so that a server can tell a late one."""
        latitude, longitude = float(place[0]), float(place[1])
        if not on_earth(latitude, longitude):
            raise Refused("range", f"{place} is not a latitude and a longitude")
        self._place = latitude, longitude
        if (now := time.time()) <= self._stamped:
            now = nextafter(self._stamped, inf)
        self._stamped = now
        self._newest = now, latitude, longitude

    def _turn(self, zone: int) -> None:
        if zone != self._turned_to:
            self._turned_to = zone
            self.on_turn(zone)

    def _candidates(self) -> list[int]:
        if len(self.zones) == 1:
            return [*self.zones]
        return self._router.candidates(self._place, self._home(self.user))

    def _home(self, user: str) -> int:
        if (home := home_of(user)) not in self.zones:
            raise Refused("unknown", f"there is no zone {home}")
        return home

    async def _send_newest(self) -> Sighting:
        user, sent = self.user, self._newest

        def line(zone: int) -> str:
            nonlocal sent
            self._turn(zone)
            sent = self._newest
            last = "" if zone == self.stored_in else f" {self._acknowledged!r}"
            return f'update user "{user}" {fix_text(sent)}{last}'

        try:
            zone, lines = await self._router.ask(line, self._candidates)
        except Refused as refusal:
            if refusal.code == "range":  # our clock is ahead; once it is set right, follow it
                self._stamped = self._acknowledged
            raise
        if zone != self._router.responsible:
            self._router.responsible = zone
            self._poll_again.set()
        if lines and lines[-1].startswith("zone "):
            self._router.redirect(zone := int(lines[-1][5:]))
        if sent[0] >= self._acknowledged:
            self.stored_in, self._acknowledged = zone, sent[0]
        return Sighting(user, sent[1:], sent[0])

    async def _report(self) -> None:
        done = 0.0
        while done < (trying := self._newest[0]):
            try:
                done = (await self._send_newest()).time
            except Unavailable:
                continue
            except Refused as refusal:
                if refusal.code != "jump":
                    raise
                done = trying

    async def _at_home(self, user: str, verb: str, *arguments: str | float) -> list[str]:
        line = _line(verb, *arguments)
        home = [self._home(user)]
        return (await self._router.ask(lambda _: line, lambda: home))[1]

    async def _poll(self) -> None:
        def line(zone: int) -> str:
            self._turn(zone)
            return f'poll "{self.user}"'

        while True:
            self._poll_again.clear()
            try:
                self._router.responsible, _ = await self._router.ask(line, self._candidates)
            except Unavailable:
                self.polling.clear()
            else:
                self.polling.set()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT):
                        await self._poll_again.wait()

    def _hear(self, line: str) -> None:
        if line.startswith("newlocation"):
            sighting = _sighting(*_words(line)[1:])
            if sighting.time > self._seen.get(sighting.user, 0):
                self._seen[sighting.user] = sighting.time
                self._inbox[sighting.user] = sighting
        elif not line.startswith("message"):
            if line:
                self._router.responsible = int(line.split()[-1])
            self._poll_again.set()
        elif len(self._inbox) < _INBOX + len(self._seen):
            self._inbox[object()] = Message(*line.split('"')[1::2])
        self._news.set()
