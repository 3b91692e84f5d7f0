"""The ways to reach a store: in this process, or over TCP."""

import asyncio
import os
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn, Protocol
from urllib.parse import unquote

import msgspec

from camrig.system.service.address import parse_address
from camrig.system.service.frames import FrameTooLong, read_frame
from camrig.system.streams import wire
from camrig.system.streams.connection import Connection
from camrig.system.streams.directory import Directory
from camrig.system.streams.errors import Denied, Refused, Unreachable
from camrig.system.streams.requests import MAX_WAIT, Configure, Delete, Open, Put, Request, Verify

TOKEN_VARIABLE = "CAMRIG_STREAMS_TOKEN"
TIMEOUT = 30.0
_FRESH = 0.01  # seconds; no server is back so soon, so a look at the connection would not help
Token = str | Path | None
Location = str | os.PathLike[str]


class Link(Protocol):
    def call(self, request: Request) -> Any: ...

    async def call_async(self, request: Request) -> Any: ...

    def close(self) -> None: ...


class Local:
    def __init__(self, directory: Directory) -> None:
        self.directory = directory
        # Not the loop's own few threads: a handful of waiting readers would hold up every put.
        self._threads = ThreadPoolExecutor(1024, "streams")

    def call(self, request: Request) -> Any:
        return request.answer(self.directory)

    async def call_async(self, request: Request) -> Any:
        return await asyncio.wrap_future(self._threads.submit(self.call, request))

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        self.directory.close()


class _Session:
    channel: str = ""

    def encode(self, request: msgspec.Struct) -> list[bytes]:
        if isinstance(request, Put):
            if request.channel == self.channel:
                return wire.encode_request(Put("", request.items))
            self.channel = request.channel
        return wire.encode_request(request)


class _Blocking(_Session):
    def __init__(self, sock: socket.socket, timeout: float) -> None:
        self._wire = Connection(sock, timeout)
        self._poll = select.poll()
        self._poll.register(sock, select.POLLIN)
        self._used = 0.0

    def stale(self) -> bool:
        return time.monotonic() - self._used > _FRESH and bool(self._poll.poll(0))

    def exchange(self, request: msgspec.Struct, kind: Any) -> Any:
        self._used = time.monotonic()
        self._wire.send(self.encode(request))
        if isinstance(request, Verify):  # takes as long as the channel is large
            self._poll.poll()
        page = None
        while isinstance(reply := wire.decode_reply(self._wire.read_frame(), kind), wire.Listing):
            if not (page := reply.fill(page, map(self._wire.read, reply.sizes))).partial:
                return page
        return reply

    def close(self) -> None:
        self._wire.socket.close()


class _Async(_Session):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def stale(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    async def exchange(self, request: msgspec.Struct, kind: Any) -> Any:
        self._writer.write(b"".join(self.encode(request)))
        page = None
        while True:
            reply = wire.decode_reply(await read_frame(self._reader, wire.MAX_FRAME), kind)
            if not isinstance(reply, wire.Listing):
                return reply
            data = [await self._reader.readexactly(size) for size in reply.sizes]
            if not (page := reply.fill(page, data)).partial:
                return page

    def close(self) -> None:
        self._writer.close()


def _reuse(idle: list[Any]) -> Any:
    """An idle connection that the server has not closed meanwhile, if there is one."""
    try:
        while (connection := idle.pop()).stale():
            connection.close()
    except IndexError:
        return None
    return connection


def _raised(reply: Any) -> Any:
    if isinstance(reply, Exception):
        raise reply
    return reply


class Remote:
    """Each call in flight has a connection to itself, so threads and tasks may share this."""

    def __init__(self, url: str, token: Token = None, timeout: float = TIMEOUT) -> None:
        given, _, address = url.removeprefix("tcp://").removesuffix("/").rpartition("@")
        try:
            self.address = parse_address(address)
        except ValueError:
            raise Refused(f'"{address}" is not a server: write it like tcp://HOST:7400') from None
        self._token = unquote(given) or token or os.environ.get(TOKEN_VARIABLE, "")
        self._timeout = timeout + MAX_WAIT
        self._idle: list[_Blocking] = []
        self._idle_async: list[_Async] = []

    def _hello(self) -> wire.Hello:
        try:
            token = self._token
            text = token.read_text("utf-8-sig", "replace") if isinstance(token, Path) else token
        except OSError as error:
            raise Denied(f"cannot read the token: {error}") from None
        return wire.Hello(wire.VERSION, text.strip())

    def _give_up(self, connection: _Blocking | _Async | None, error: BaseException) -> NoReturn:
        """A connection that was interrupted in any way is out of step for good."""
        if connection:
            connection.close()
        if isinstance(error, OSError | EOFError | FrameTooLong | msgspec.DecodeError):
            cause = str(error) or "timed out"
            raise Unreachable(f"no Streams server answers at {self.address}: {cause}") from None
        raise error

    def call(self, request: Request) -> Any:
        connection = _reuse(self._idle)
        try:
            if not connection:
                sock = socket.create_connection(self.address, self._timeout)
                connection = _Blocking(sock, self._timeout)
                _raised(connection.exchange(self._hello(), None))
            reply = connection.exchange(request, request.reply)
        except BaseException as error:
            self._give_up(connection, error)
        self._idle.append(connection)
        return _raised(reply)

    async def call_async(self, request: Request) -> Any:
        connection = _reuse(self._idle_async)
        try:
            async with asyncio.timeout(None if isinstance(request, Verify) else self._timeout):
                if not connection:
                    ends = await asyncio.open_connection(*self.address, limit=1 << 20)
                    connection = _Async(*ends)
                    _raised(await connection.exchange(self._hello(), None))
                reply = await connection.exchange(request, request.reply)
        except BaseException as error:
            self._give_up(connection, error)
        self._idle_async.append(connection)
        return _raised(reply)

    def close(self) -> None:
        for idle in (self._idle, self._idle_async):
            while idle:
                idle.pop().close()


class ReadOnly:
    """A server, of which nothing is asked that would change it."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    def _checked(self, request: Request) -> Request:
        if isinstance(request, Put | Configure | Delete):
            raise Refused(f"{self._remote.address} was opened read-only")
        if isinstance(request, Open):
            request.create = False
        return request

    def call(self, request: Request) -> Any:
        return self._remote.call(self._checked(request))

    async def call_async(self, request: Request) -> Any:
        return await self._remote.call_async(self._checked(request))

    def close(self) -> None:
        self._remote.close()


def is_url(location: Location) -> bool:
    if not isinstance(location, str) or "://" not in location:
        return False
    if not location.startswith("tcp://"):
        raise Refused(f'"{location.partition("://")[0]}://" is not a store: write tcp://HOST:PORT')
    return True


def connect(location: Location, token: Token, timeout: float, readonly: bool, memory: int) -> Link:
    if is_url(location):
        remote = Remote(str(location), token, timeout)
        return ReadOnly(remote) if readonly else remote
    return Local(Directory(Path(location), readonly, memory))
