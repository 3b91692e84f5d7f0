"""A zone's journal as one NATS JetStream stream, which hot spares follow.

Every message is published with the sequence that its writer expects to be last. So a spare takes
over by appending, after which nothing from the old server can be stored, or confirmed.
"""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import datetime

import nats
from nats.aio.client import Client
from nats.js.api import Header
from nats.js.errors import NotFoundError

from camrig.errors import UsageError
from camrig.system.locations.journal import JournalLost, Reader

log = logging.getLogger(__name__)

_LEASE = 1.5  # the active server appends on every tick; after this long without, a spare steps in
_POLL = 0.1
_TIMEOUT = 2.0
_PIECE = 500_000  # NATS takes messages of up to 1 MB by default
_WINDOW = 32  # messages asked for at once
# A message's first byte. A batch counts only once its last piece is stored.
# Pieces after the first have theirs in capitals.
_PART, _LAST, _TAKEOVER = b"p", b"l", b"t"
_ERRORS = (nats.errors.Error, TimeoutError, OSError)


class JetStreamJournal:
    shared = True

    def __init__(self, urls: list[str], zone: int) -> None:
        self._urls, self._name = urls, f"locations-{zone}"
        self._client = Client()
        self._streams = self._client.jetstream(timeout=_TIMEOUT)
        self._connected = False
        self._last = 0
        self._stored: datetime | None = None  # when the last message that we read was
        self._pieces: list[bytes] = []
        self._complaint = ""
        self._trimming: asyncio.Task[None] | None = None

    async def acquire(self, reader: Reader) -> None:
        await self._connect()
        self._last, self._stored, self._pieces = 0, None, []
        active, hot = time.monotonic(), False
        while True:
            try:
                asked = time.monotonic()  # reading may take long, and is no sign of life
                news = await self._catch_up(reader)
                if not hot:
                    hot = True
                    log.info("standing by, with %s read up to %d", self._name, self._last)
                if news:
                    active = asked
                elif not self._last or time.monotonic() - active >= _LEASE:
                    reader.check()  # first, or we would fence a server that has everything
                    await self._publish(_TAKEOVER)
                    return
            except _ERRORS as error:
                await self._complain(error)
            await asyncio.sleep(_POLL)

    async def append(self, data: bytes, precious: bool) -> int:
        first = self._last + 1
        try:
            for start in range(0, len(data) or 1, _PIECE):
                kind = _PART if start + _PIECE < len(data) else _LAST
                await self._publish(
                    (kind.upper() if start else kind) + data[start : start + _PIECE]
                )
        except _ERRORS as error:
            raise JournalLost(f"NATS did not take a batch: {error!r}") from error
        return first

    async def trim(self, before: int) -> None:
        if self._trimming:
            self._trimming.cancel()
        self._trimming = asyncio.create_task(self._delete(before))

    async def _delete(self, before: int) -> None:
        """Not a purge. NATS 2.9.10 repeats one when it restarts, and then removes all that the
        stream held at the time, the snapshot included."""
        with suppress(*_ERRORS):  # the next snapshot tries again
            state = (await self._streams.stream_info(self._name)).state
            for sequence in range(state.first_seq, before):
                await self._streams.delete_msg(self._name, sequence)

    async def close(self) -> None:
        if self._trimming:
            self._trimming.cancel()
        if self._connected:
            with suppress(*_ERRORS):
                await self._client.close()

    async def _connect(self) -> None:
        if not self._connected:
            try:
                await self._client.connect(
                    self._urls,
                    error_cb=self._complain,
                    connect_timeout=1,
                    reconnect_time_wait=1,
                    max_reconnect_attempts=-1,
                    ping_interval=1,
                    max_outstanding_pings=3,
                )
            except nats.errors.Error as error:
                raise UsageError(f"--nats takes URLs like nats://HOST:4222: {error}") from error
            self._connected = True

    async def _complain(self, error: Exception) -> None:
        if self._complaint != (complaint := repr(error)):
            self._complaint = complaint
            log.warning("NATS: %s", complaint)

    async def _publish(self, message: bytes) -> None:
        expected = {Header.EXPECTED_LAST_SEQUENCE.value: str(self._last)}
        self._last = (await self._streams.publish(self._name, message, headers=expected)).seq

    async def _catch_up(self, reader: Reader) -> bool:
        """Whether there was anything new. A stale answer is harmless: it loses the takeover."""
        try:
            state = (await self._streams.stream_info(self._name)).state
        except NotFoundError:
            replicas = min(len(self._urls), 3)
            info = await self._streams.add_stream(name=self._name, num_replicas=replicas)
            state = info.state
        if state.first_seq > self._last + 1:  # trimmed, so a whole snapshot should follow
            reader.skip()
            self._last, self._stored, self._pieces = state.first_seq - 1, None, []
        elif self._stored and state.first_seq <= self._last:
            await self._check_unchanged()
        news = range(self._last + 1, state.last_seq + 1)
        for start in range(0, len(news), _WINDOW):
            asked = [self._streams.get_msg(self._name, n) for n in news[start : start + _WINDOW]]
            for message in await asyncio.gather(*asked, return_exceptions=True):
                if isinstance(message, BaseException):
                    raise message
                self._read(message.data or b"", reader)
                self._last, self._stored = self._last + 1, message.time
        return bool(news)

    async def _check_unchanged(self) -> None:
        """NATS servers that lose power together forget messages, and reuse their numbers."""
        with suppress(NotFoundError):
            if (await self._streams.get_msg(self._name, self._last)).time == self._stored:
                return
        raise JournalLost(f"NATS no longer has message {self._last} as it was read")

    def _read(self, message: bytes, reader: Reader) -> None:
        kind = message[:1]
        if kind.isupper() and not self._pieces:
            return  # the start of this batch has been trimmed
        self._pieces.append(message[1:])
        if kind.lower() == _LAST and (batch := b"".join(self._pieces)):
            reader.read(batch)
        if kind.lower() != _PART:
            self._pieces = []
