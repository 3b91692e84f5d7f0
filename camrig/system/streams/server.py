"""A directory, served over TCP.

Each connection has a thread: requests block on disks, buckets and future items, and the kernel's
buffers give back-pressure for free.
"""

import asyncio
import logging
import socket
import threading
from contextlib import suppress

import msgspec

from camrig.system.service import tokens
from camrig.system.service.frames import FrameTooLong
from camrig.system.streams import wire
from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.connection import Connection
from camrig.system.streams.directory import Directory
from camrig.system.streams.errors import Denied, Refused, StreamsError
from camrig.system.streams.links import TOKEN_VARIABLE
from camrig.system.streams.requests import AnyRequest, Put, Request

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 4096
_MAX_HELLO = 1024
_GREETING_TIME = 5.0
_SEND_TIMEOUT = 60.0  # for a client that stops reading
_decode = msgspec.msgpack.Decoder(AnyRequest).decode


def _greet(connection: Connection, token: str | None) -> None:
    connection.set_timeout(socket.SO_RCVTIMEO, _GREETING_TIME)
    hello = msgspec.msgpack.decode(connection.read_frame(_MAX_HELLO), type=wire.Hello)
    if hello.version != wire.VERSION:
        raise Refused(f"the server speaks version {wire.VERSION}, and the client {hello.version}")
    if token is not None and not tokens.matches(hello.token, token):
        raise Denied(
            f"the token is {'wrong' if hello.token else 'missing'}: it is in the file `token` of "
            f"the server's data directory; pass it, or set {TOKEN_VARIABLE}"
        )
    connection.set_timeout(socket.SO_RCVTIMEO, 0)
    connection.send(wire.encode_result(None))


def _answer(connection: Connection, request: Request, directory: Directory) -> None:
    try:
        for reply in request.replies(directory):
            if isinstance(reply, Extent):
                connection.send_extent(reply)
            else:
                connection.send(wire.encode_result(reply))
    except OSError:  # the connection's own: those of storage come as StorageError
        raise
    except Exception as error:
        if not isinstance(error, StreamsError):
            log.exception("%s failed", type(request).__name__)
        connection.send(wire.encode_failure(error))


def _converse(connection: Connection, directory: Directory) -> None:
    channel = ""
    while True:
        request = _decode(connection.read_frame())
        if isinstance(request, Put):
            channel = request.channel = request.channel or channel
        _answer(connection, request, directory)
        del request  # an idle connection holds no items


def _attend(
    sock: socket.socket, directory: Directory, token: str | None, seats: threading.Semaphore
) -> None:
    try:
        with sock, suppress(OSError):
            connection = Connection(sock, _SEND_TIMEOUT)
            try:
                _greet(connection, token)
                _converse(connection, directory)
            except Refused as error:
                connection.send(wire.encode_failure(error))
            except (FrameTooLong, msgspec.DecodeError, UnicodeError) as error:
                connection.send(wire.encode_failure(Refused(f"not a request: {error}")))
    finally:
        seats.release()


async def serve(listener: socket.socket, directory: Directory, token: str | None) -> None:
    """On a listening socket, until cancelled. With no token, anybody who can connect is served."""
    loop = asyncio.get_running_loop()
    seats = threading.Semaphore(MAX_CONNECTIONS)
    wire.keep_freed_memory()
    listener.setblocking(False)
    while True:
        try:
            sock, _ = await loop.sock_accept(listener)
        except OSError as error:
            log.warning("cannot accept a connection: %s", error)
            await asyncio.sleep(0.1)
            continue
        if seats.acquire(blocking=False):
            arguments = (sock, directory, token, seats)
            try:
                threading.Thread(target=_attend, args=arguments, daemon=True).start()
                continue
            except RuntimeError:  # the system allows no more threads
                seats.release()
        log.warning("turned a client away: too many connections")
        sock.close()
