"""A server's time as its zone's active one: gives the zone sockets, a clock and a journal."""

import asyncio
import ssl
import time
from dataclasses import dataclass

from camrig.system.locations.batches import Batcher
from camrig.system.locations.commands import Commands, Policy
from camrig.system.locations.connection import Connection
from camrig.system.locations.crowd import Crowd
from camrig.system.locations.directory import Entry
from camrig.system.locations.journal import Journal
from camrig.system.locations.links import Inbound, Link
from camrig.system.locations.signatures import sign
from camrig.system.locations.tables import Tables
from camrig.system.locations.zone import TICK, Zone
from camrig.system.service.tokens import new_token


@dataclass(frozen=True)
class Settings:
    zone: int
    directory: dict[int, Entry]
    policy: Policy
    max_speed: float | None
    history_size: int
    max_connections: int
    serving_tls: ssl.SSLContext | None
    dialling_tls: ssl.SSLContext | None


class Term:
    def __init__(self, settings: Settings, tables: Tables, journal: Journal) -> None:
        here, directory, policy = settings.zone, settings.directory, settings.policy
        self._journal = journal
        # Zones trust each other, so an open one would let anybody at a guarded one's users.
        self._secret = sign(policy.secret, "open" if policy.open else "guarded")
        life = new_token()[:12]
        self.zone = Zone(tables, directory, life, time.time(), settings.max_speed)
        self.crowd = Crowd(settings.max_connections)
        self.commands = Commands(self.zone, directory, policy, self.crowd.poll_limit)
        self._batcher = Batcher(tables, policy.retention)
        self._links = {
            id: Link(here, peer, self._secret, settings.dialling_tls)
            for id, peer in directory.items()
            if id != here
        }
        self._work = asyncio.Event()
        self.wake = self._work.set
        self._over = False

    async def run(self) -> None:
        """Ends only by an exception, and then nothing more is said to anybody."""
        jobs = [self._commit(), self._tick(), *(link.run() for link in self._links.values())]
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            self._over = True
            for task in tasks:
                task.cancel()
            for connection in list(self.crowd.everyone):
                connection.transport.abort()

    def admit(self, connection: Connection) -> None:
        if self._over:  # its TLS handshake outlasted the term
            connection.transport.abort()
        else:
            self.crowd.admit(connection)

    def forget(self, connection: Connection) -> None:
        self.crowd.forget(connection)
        self.zone.close(connection)

    def inbound(self, hello: str) -> Inbound:
        return Inbound(
            hello,
            self.zone.id,
            self._links,
            self._secret,
            lambda zone, message: self.zone.receive(zone, message, time.time()),
        )

    async def _tick(self) -> None:
        while True:
            self.zone.tick(time.time())
            self.wake()
            due = time.monotonic() + TICK
            await asyncio.sleep(TICK)
            self.crowd.tick(time.monotonic() - due)

    async def _commit(self) -> None:
        """Whatever arrived during one append shares the next."""
        snapshot = 0
        while True:
            await self._work.wait()
            self._work.clear()
            lines, messages = self.zone.outbox.take()
            batch = self._batcher.take(time.time())
            position = await self._journal.append(batch.data, batch.precious)
            for zone, theirs in messages.items():
                if link := self._links.get(zone):
                    link.send(theirs)
            for session, said in lines.items():
                session.deliver("".join(said))
            if batch.begins_snapshot:
                snapshot = position
            if batch.ends_snapshot:
                await self._journal.trim(snapshot)
            if self._batcher.in_snapshot:
                self.wake()
            if self._work.is_set():
                await asyncio.sleep(0)  # neither `wait` nor SQLite would let the sockets in
