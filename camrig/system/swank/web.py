"""The web process: moves sightings from the result pipe to the desk, and serves the desk."""

import asyncio
import logging
import socket
from contextlib import suppress
from io import FileIO

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from camrig.system.service.serving import bound_address
from camrig.system.swank.desk import Desk
from camrig.system.swank.guardian import Pulse
from camrig.system.swank.keys import Keys
from camrig.system.swank.messages import Status
from camrig.system.swank.records import Assembler
from camrig.system.swank.settings import Settings
from camrig.system.swank.sighting import Sighting
from camrig.system.swank.site import application

log = logging.getLogger(__name__)


def _drain(results: FileIO, assembler: Assembler, desk: Desk, reader: socket.socket) -> None:
    records, skipped = assembler.feed(results.read(1 << 18) or b"")
    if skipped:
        log.warning("resynchronised the result pipe: skipped %d bytes", skipped)
    for record in records:
        try:
            sighting = msgspec.msgpack.decode(record, type=Sighting)
        except (msgspec.DecodeError, UnicodeError) as error:
            log.warning("discarded a record that is no sighting: %s", error)
            continue
        desk.add(sighting)
        with suppress(BlockingIOError):  # a lost receipt costs only a second judging
            reader.send(sighting.id.encode(), socket.MSG_DONTWAIT)


def _hear(reader: socket.socket, desk: Desk) -> None:
    desk.hear(msgspec.msgpack.decode(reader.recv(120 << 10), type=Status))


def run(
    settings: Settings,
    keys: Keys,
    pulse: Pulse,
    listener: socket.socket,
    results: FileIO,
    reader: socket.socket,
) -> None:
    async def main() -> None:
        pulse.beat()
        desk, loop = Desk(settings), asyncio.get_running_loop()
        loop.add_reader(results, _drain, results, Assembler(), desk, reader)
        loop.add_reader(reader, _hear, reader, desk)
        # aiohttp would log a malformed request's headers, and with them a key.
        logging.getLogger("aiohttp.server").addFilter(_unless_bad_request)
        runner = web.AppRunner(application(desk, keys), access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        log.info("serving spotters at http://%s/", bound_address(listener))
        await asyncio.to_thread(desk.alerts.recall)
        await (desk.webhook.deliver() if desk.webhook else loop.create_future())

    # Not uvloop: libuv reads raw pointers from pipes of its own, so garbage there would crash it.
    asyncio.run(main())


def _unless_bad_request(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
