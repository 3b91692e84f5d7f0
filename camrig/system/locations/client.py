"""The client library, for asyncio."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, Iterable
from math import pi
from typing import Self

from camrig.system.locations.geo import EARTH, Place
from camrig.system.locations.poller import Poller
from camrig.system.locations.protocol import Refused, home_of, parse
from camrig.system.locations.replies import (
    Account,
    Message,
    Neighbour,
    Neighbours,
    Sighting,
    neighbours,
    sighting,
    words,
)
from camrig.system.locations.router import Router, Unavailable
from camrig.system.locations.updater import Updater
from camrig.system.service.address import parse_address

__all__ = [
    "Account",
    "Client",
    "Message",
    "Neighbour",
    "Neighbours",
    "Refused",
    "Sighting",
    "Unavailable",
]


def _line(verb: str, *arguments: str | float | Place) -> str:
    """Checked here, so that no argument can turn into a second command."""
    parts = [verb]
    for argument in arguments:
        if isinstance(argument, str):
            if '"' in argument:
                raise Refused("syntax", f"{argument!r} has a double quote")
            parts.append(f'"{argument}"')
        elif isinstance(argument, Iterable):
            parts.append("[{} {}]".format(*map(float, argument)))
        else:
            parts.append(str(argument))
    parse(line := " ".join(parts))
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
        self._router = Router(seeds, tls, timeout, patience)
        self._poller = Poller(self._router)
        self._updater: Updater | None = None
        self.zones = self._router.zones
        self.polling = self._poller.polling  # set once a server has accepted the poll of `events`
        if account:
            self._use(account)

    async def __aenter__(self) -> Self:
        await self._router.discover()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._updater:
            self._updater.close()
        self._router.close()

    @property
    def account(self) -> Account:
        """What to give a later Client. Its `stay` changes as the user migrates."""
        return self._own.account

    @property
    def user(self) -> str:
        return self.account.user

    @property
    def stored_in(self) -> int:
        """The zone that took the last update."""
        return self._own.stored_in

    async def register(self, place: Place) -> Account:
        """Becomes a new user, whose home is the zone nearest to the place. Keep the account."""
        home = self._router.by_distance(place)[:1]
        _, lines = await self._router.ask(lambda: "newuser", lambda: home)
        user, *token = (words(line)[-1] for line in lines)
        self._use(Account(user, "".join(token)))
        self._router.close()  # new connections log in
        return self.account

    async def update(self, place: Place) -> Sighting:
        """Returns what was stored. Each attempt sends the newest place given to this client."""
        (updater := self._own).note(place)
        return await updater.send()

    def report(self, place: Place) -> None:
        """`update` in the background, for as long as it takes. Jumps are dropped silently; any
        other refusal is raised by the next call."""
        self._own.note(place)
        self._own.send_in_background()

    async def fetch(self, user: str) -> Place:
        latitude, longitude = words((await self._at_home(user, "fetch", user))[0])
        return float(latitude), float(longitude)

    async def history(self, user: str, start: float = 0, end: float = 1e12) -> list[Sighting]:
        """From `start` up to but not including `end`, in seconds since 1970."""
        found: list[Sighting] = []
        while True:
            lines = await self._at_home(user, "history", user, start, end)
            found += [sighting(user, *words(line)) for line in lines if line.startswith("#")]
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
        return words(" ".join(await self._at_home(self.user, "subscribers", self.user)))

    async def requests(self) -> list[str]:
        """Who is waiting for approval."""
        return words(" ".join(await self._at_home(self.user, "requests", self.user)))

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
        first, rest = await asyncio.gather(
            router.ask(lambda: line, lambda: [nearest]),
            asyncio.gather(*(router.ask_once(zone, lambda: line) for zone in others)),
        )
        return neighbours([first, *zip(others, rest, strict=True)], count)

    def events(self) -> AsyncGenerator[Sighting | Message, None]:
        """The moves of those whom this user follows, never backwards, and messages. It outlasts
        outages. A reader that falls behind gets only each user's newest move."""
        return self._poller.events(lambda: f'poll "{self.user}"', lambda: self._own.zones())

    @property
    def _own(self) -> Updater:
        if self._updater is None:
            raise Refused("login", "give the client an Account, or call register() first")
        return self._updater

    def _use(self, account: Account) -> None:
        self._router.login = _line("login", account.user, account.token)
        if self._updater:
            self._updater.close()
        self._updater = Updater(self._router, account, self._poller.poll_again)

    async def _at_home(self, user: str, verb: str, *arguments: str | float) -> list[str]:
        line = _line(verb, *arguments)
        home = [self._router.known(home_of(user))]
        return (await self._router.ask(lambda: line, lambda: home))[1]
