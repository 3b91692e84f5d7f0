"""Getting a client's request to a server that can answer it."""

import asyncio
import ssl
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from math import inf

from camrig.system.locations.directory import Entry, read_line
from camrig.system.locations.geo import DEGREE, Place, distance
from camrig.system.locations.protocol import Refused
from camrig.system.locations.wire import Wire
from camrig.system.service.address import Address
from camrig.system.service.backoff import Backoff

_DETOUR = 2.0  # seconds with the zone that a redirect named, before trying the nearest again
_PAUSE = 0.1
_STEADY = 10.0
_ANYWHERE = 0  # stands for the seeds, until the zones are known


class Unavailable(ConnectionError):
    """No server could answer in time. A write may or may not have been stored."""


class Router:
    def __init__(
        self,
        seeds: list[Address],
        tls: ssl.SSLContext | None,
        timeout: float,
        patience: float,
    ) -> None:
        self._tls, self._timeout, self._patience = tls, timeout, patience
        self.unasked: Callable[[str], None] = lambda line: None  # as for a Wire
        self.zones: dict[int, Entry] = {}
        self._wires: dict[int, Wire] = {}
        self._servers = {_ANYWHERE: seeds}  # the likeliest first
        self._dialling: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._backoffs: dict[int, Backoff] = defaultdict(lambda: Backoff(0.2, _STEADY / 2, _STEADY))
        self._shunned: dict[int, float] = {}  # until when
        self._detour: tuple[int, float] | None = None  # where to, and until when
        self._order: tuple[float, float, float, list[int]] = 0, 0, 0, []
        self.login: str | None = None
        self.responsible = 0  # the zone that last served this user

    async def discover(self) -> None:
        lines = (await self.ask(lambda: "zones", lambda: list(self._servers)))[1]
        for entry, here in map(read_line, lines):
            self.zones[entry.id] = entry
            # The address that worked may not be listed: a server on 0.0.0.0, or a forwarded port.
            known = self._servers.get(entry.id, self._servers[_ANYWHERE][:1] if here else [])
            self._servers[entry.id] = list(dict.fromkeys(known + entry.servers))
        self._order = 0, 0, 0, []
        if wire := self._wires.pop(_ANYWHERE, None):
            wire.close()

    def known(self, zone: int) -> int:
        if zone not in self.zones:
            raise Refused("unknown", f"there is no zone {zone}")
        return zone

    def by_distance(self, place: Place) -> list[int]:
        """Worked out again only when the place has moved far enough for the order to change."""
        north, east, degrees, order = self._order
        if abs(place[0] - north) + abs(place[1] - east) < degrees:
            return order
        ranked = sorted((distance(place, zone.at), zone.id) for zone in self.zones.values())
        gap = min((far[0] - near[0] for near, far in pairwise(ranked)), default=inf)
        self._order = *place, gap / 2 / DEGREE, (order := [zone for _, zone in ranked])
        return order

    def candidates(self, place: Place | None, home: int) -> list[int]:
        """Where this user should turn: the nearest zone, then the one that has them, then any."""
        holder = self.responsible or self.known(home)
        order = self.by_distance(place or self.zones[holder].at)
        if order[0] != holder:
            order = [order[0], holder, *order]
        if self._detour and time.monotonic() < self._detour[1]:
            return [self._detour[0], *order]
        return order

    def redirect(self, zone: int) -> None:
        if zone in self.zones:
            self.responsible = zone
            self._detour = zone, time.monotonic() + _DETOUR

    async def ask(
        self, line: Callable[[], str], zones: Callable[[], Iterable[int]]
    ) -> tuple[int, list[str]]:
        """Tries the zones until one answers. Both are worked out afresh for each attempt."""
        now = time.monotonic()
        deadline = now + self._patience
        failure: Exception | None = None
        refusing: set[int] = set()  # these are well, so other requests need not avoid them
        while now < deadline:
            for zone in zones():
                if zone not in refusing and self._shunned.get(zone, 0) <= now:
                    break
            else:
                refusing.clear()
                await asyncio.sleep(_PAUSE)
                now = time.monotonic()
                continue
            try:
                wire = self._wires.get(zone)
                if wire is None or wire.error:
                    wire = await self._wire(zone)
                return zone, await wire.ask(line())
            except Refused as refusal:
                if refusal.code == "redirect":
                    self.redirect(int(refusal.reason.split()[0]))
                elif refusal.code == "unreachable":
                    self.redirect(self.responsible)
                else:
                    raise
                refusing.add(zone)
                failure = refusal
            except ssl.SSLCertVerificationError:
                raise
            except OSError as error:
                self._shun(zone)
                failure = error
            now = time.monotonic()
        raise Unavailable(f"no zone answered in {self._patience:g} s; last: {failure!r}")

    async def ask_once(self, zone: int, line: Callable[[], str]) -> list[str] | None:
        """None if the zone does not answer at the first try, or failed just before."""
        if self._shunned.get(zone, 0) <= time.monotonic():
            try:
                return await (await self._wire(zone)).ask(line())
            except OSError:
                self._shun(zone)
        return None

    def close(self) -> None:
        while self._wires:
            self._wires.popitem()[1].close()

    async def _wire(self, zone: int) -> Wire:
        """A logged-in connection to the zone's active server. Raises OSError."""
        async with self._dialling[zone]:
            servers = self._servers[zone]
            if wire := self._wires.get(zone):
                if not wire.error:
                    return wire
                del self._wires[zone]
                servers.append(servers.pop(0))
            for left in reversed(range(len(servers))):
                try:
                    self._wires[zone] = await self._dial(servers[0])
                    break
                except OSError:
                    servers.append(servers.pop(0))
                    if not left:
                        raise
            return self._wires[zone]

    async def _dial(self, server: Address) -> Wire:
        wire = await Wire.open(server, self._tls, self._timeout, self.unasked)
        try:
            await wire.ask(self.login or "zones")  # a spare refuses either
        except BaseException:
            wire.close()
            raise
        return wire

    def _shun(self, zone: int) -> None:
        now = time.monotonic()
        if self._shunned.get(zone, 0) > now:  # another request met the same failure
            return
        wait = self._backoffs[zone].after(now - self._shunned.get(zone, 0))
        # A zone with spares is expected back within seconds, so do not stay away for longer.
        self._shunned[zone] = now + (min(wait, 0.5) if len(self._servers[zone]) > 1 else wait)
