"""A server is a spare until it holds the journal, active until it loses it, and so on."""

import asyncio
import gc
import logging
import socket

from camrig.system.locations.batches import Replay
from camrig.system.locations.connection import Connection, Standby
from camrig.system.locations.journal import Journal, JournalLost
from camrig.system.locations.tables import Tables
from camrig.system.locations.term import Settings, Term
from camrig.system.service.serving import bound_address

log = logging.getLogger(__name__)

_REST = 0.5  # after losing the journal; a full disk would otherwise keep a core busy
# Finds clients that vanished while polling in about two minutes. Accepted sockets inherit these.
_KEEPALIVE = {socket.TCP_KEEPIDLE: 60, socket.TCP_KEEPINTVL: 15, socket.TCP_KEEPCNT: 4}


async def serve(settings: Settings, listener: socket.socket, journal: Journal) -> None:
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in _KEEPALIVE.items():
        listener.setsockopt(socket.IPPROTO_TCP, option, value)
    address = bound_address(listener)
    term: Term | None = None
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(term) if term else Standby(),
        sock=listener,
        ssl=settings.serving_tls,
        backlog=4096,
        start_serving=journal.shared,
    )
    try:
        while True:
            tables = Tables(settings.zone, settings.history_size)
            try:
                await journal.acquire(Replay(tables))
                term = Term(settings, tables, journal)
                await server.start_serving()
                log.info("serving zone %d on %s", settings.zone, address)
                await term.run()
            except JournalLost as error:
                log.warning("%s: %s", "stepping down" if term else "reading again", error)
            term = None
            await asyncio.sleep(_REST)
            gc.collect()  # the old term is a cycle, and holds every row
    finally:
        server.close()
        await journal.close()
