"""Getting a client's newest position stored."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf, nextafter

from camrig.system.locations.geo import Place, on_earth
from camrig.system.locations.protocol import Refused, home_of, numbers
from camrig.system.locations.replies import Account, Sighting
from camrig.system.locations.router import Router, Unavailable

_new = tuple.__new__  # twice as fast as calling a NamedTuple


class Updater:
    def __init__(self, router: Router, account: Account, migrated: Callable[[], None]) -> None:
        self._router, self._migrated = router, migrated
        self.account, self._home = account, home_of(account.user)
        self.stored_in = 0
        self._place: Place | None = None
        self._newest: Sighting
        self._stamped = self._acknowledged = 0.0  # the times of the latest such fixes
        self._reporter: asyncio.Task[None] | None = None

    def zones(self) -> list[int]:
        return self._router.candidates(self._place, self._home)

    def note(self, place: Place) -> None:
        """One clock stamps all of a user's fixes, so that a server can tell a late one."""
        latitude, longitude = float(place[0]), float(place[1])
        if not on_earth(latitude, longitude):
            raise Refused("range", f"{place} is not a latitude and a longitude")
        if (now := time.time()) <= self._stamped:
            now = nextafter(self._stamped, inf)
        self._stamped = now
        self._place = place = latitude, longitude
        self._newest = _new(Sighting, (self.account.user, place, now))

    async def send(self) -> Sighting:
        """Each attempt carries the newest position. Returns the one that was stored."""
        sent: Sighting

        def line() -> str:
            nonlocal sent
            sent = self._newest
            return f'update user "{sent.user}" {numbers(sent.place, sent.time, self.account.stay)}'

        try:
            asked, lines = await self._router.ask(line, self.zones)
        except Refused as refusal:
            if refusal.code == "range":  # our clock is ahead; once it is set right, follow it
                self._stamped = self._acknowledged
            raise
        stored, zone, stay = sent, asked, 0
        if asked != self._router.responsible:
            self._router.responsible = asked
            self._migrated()
        for each in lines:
            if each[0] == "#":
                continue
            if each.startswith("zone "):
                self._router.redirect(zone := int(each[5:]))
            elif each.startswith("stay "):
                stay = int(each[5:])
        if stored.time >= self._acknowledged:
            self.stored_in, self._acknowledged = zone, stored.time
        if stay > self.account.stay:
            self.account = self.account._replace(stay=stay)
            with suppress(Refused):  # if the last zone is silent, `fetch` fails until we name it
                await self._router.ask_once(asked, line)
        return stored

    def send_in_background(self) -> None:
        if self._reporter is None or self._reporter.done():
            last, self._reporter = self._reporter, asyncio.create_task(self._report())
            if last:
                last.result()

    def close(self) -> None:
        if self._reporter:
            self._reporter.cancel()

    async def _report(self) -> None:
        done = 0.0
        while done < (trying := self._newest.time):
            try:
                done = (await self.send()).time
            except Unavailable:
                continue
            except Refused as refusal:
                if refusal.code != "jump":
                    raise
                done = trying
