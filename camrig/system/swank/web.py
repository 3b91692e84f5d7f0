"""The web process: moves sightings from the result pipe to the board, and serves the board."""

import asyncio
import logging
import socket
from contextlib import suppress
from io import FileIO

import msgspec
from aiohttp import web

from camrig.system.swank.alerts import Alerts
from camrig.system.swank.board import Board
from camrig.system.swank.records import Assembler
from camrig.system.swank.sighting import Sighting
from camrig.system.swank.site import application

log = logging.getLogger(__name__)


def _drain(results: FileIO, assembler: Assembler, board: Board, receipts: socket.socket) -> None:
    records, skipped = assembler.feed(results.read(1 << 18) or b"")
    if skipped:
        log.warning("resynchronised the result pipe: skipped %d bytes", skipped)
    for record in records:
        try:
            sighting = msgspec.msgpack.decode(record, type=Sighting)
        except (msgspec.DecodeError, UnicodeError) as error:
            log.warning("discarded a record that is no sighting: %s", error)
            continue
        board.add(sighting)
        with suppress(BlockingIOError):  # a lost receipt costs only a second judging
            receipts.send(sighting.id.encode(), socket.MSG_DONTWAIT)


def run(listener: socket.socket, alerts: Alerts, results: FileIO, receipts: socket.socket) -> None:
    async def main() -> None:
        board = Board(alerts.store)
        loop = asyncio.get_running_loop()
        loop.add_reader(results, _drain, results, Assembler(), board, receipts)
        runner = web.AppRunner(application(board), access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        log.info("serving spotters at %s port %d", *listener.getsockname()[:2])
        await loop.create_future()

    # Not uvloop: libuv reads raw pointers from pipes of its own, so garbage there would crash it.
    asyncio.run(main())
