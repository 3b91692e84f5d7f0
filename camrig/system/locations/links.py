"""Each zone dials every other, and sends its messages down that connection.

link FROM TO NONCE  ->
                    <-  NONCE PROOF
PROOF               ->
frames of messages  ->
                    <-  a byte for whatever arrives, as a sign of life
"""

import asyncio
import logging
import ssl
import time
from collections.abc import Callable
from itertools import cycle

import msgspec

from camrig.system.locations.directory import Entry
from camrig.system.locations.messages import Message
from camrig.system.locations.migration import SILENCE
from camrig.system.locations.protocol import MAX_LINE, Refused
from camrig.system.locations.signatures import sign, signed
from camrig.system.service.address import Address
from camrig.system.service.backoff import Backoff
from camrig.system.service.frames import Deframer, frame
from camrig.system.service.tokens import matches, new_token

log = logging.getLogger(__name__)

_BACKLOG = 64_000_000  # unsent bytes; what is dropped beyond that is repeated or superseded
_decode = msgspec.msgpack.Decoder(list[Message]).decode


class Link:
    """The sending end. While it is down, messages are dropped."""

    def __init__(self, here: int, peer: Entry, secret: str, tls: ssl.SSLContext | None) -> None:
        self._here, self._peer, self._secret, self._tls = here, peer, secret, tls
        self._writer: asyncio.StreamWriter | None = None

    def send(self, messages: list[Message]) -> None:
        writer = self._writer
        if (
            writer
            and not writer.is_closing()
            and writer.transport.get_write_buffer_size() < _BACKLOG
        ):
            writer.write(frame(msgspec.msgpack.encode(messages)))

    async def run(self) -> None:
        backoff = Backoff(0.05, 0.5, steady=1)
        complaints: dict[Address, str] = {}
        for server in cycle(self._peer.servers):
            began = time.monotonic()
            try:
                await self._hold(server)
            except (OSError, ValueError, Refused) as error:
                if complaints.get(server) != repr(error):
                    complaints[server] = repr(error)
                    log.info("no link to zone %d at %s: %r", self._peer.id, server, error)
            await asyncio.sleep(backoff.after(time.monotonic() - began))

    async def _hold(self, server: Address) -> None:
        async with asyncio.timeout(SILENCE):
            reader, writer = await asyncio.open_connection(*server, ssl=self._tls)
        try:
            ends, ours = (str(self._here), str(self._peer.id)), new_token()
            writer.write(f"link {' '.join(ends)} {ours}\n".encode())
            async with asyncio.timeout(SILENCE):
                theirs, _, proof = (await reader.readline()).decode().strip().partition(" ")
            if theirs in ("FAILED", ""):
                raise Refused("link", proof or "closed")
            if not signed(proof, self._secret, "answer", *ends, ours, theirs):
                advice = "give all zones the same --secret, and --open to all or none"
                raise Refused("link", f"it has another secret or policy: {advice}")
            writer.write(f"{sign(self._secret, 'dial', *ends, ours, theirs)}\n".encode())
            self._writer = writer
            log.info("linked to zone %d at %s", self._peer.id, server)
            while await asyncio.wait_for(reader.read(4096), SILENCE):
                pass
        finally:
            self._writer = None
            writer.transport.abort()


class Inbound:
    """The receiving end, from the line after `link`. Raises Refused or ValueError."""

    def __init__(
        self,
        hello: str,
        here: int,
        peers: dict[int, Link],
        secret: str,
        deliver: Callable[[int, Message], None],
    ) -> None:
        words, ours = hello.split()[1:], new_token()
        if len(words) != 3 or words[0] not in map(str, peers) or words[1] != str(here):
            raise Refused("link", f"this is zone {here}: give all zones the same --zones file")
        self.answer = f"{ours} {sign(secret, 'answer', *words, ours)}\n"
        self._zone, self._deliver = int(words[0]), deliver
        self._expected = sign(secret, "dial", *words, ours)
        self._proof = b""
        self._frames: Deframer | None = None

    @property
    def trusted(self) -> bool:
        return self._frames is not None

    def feed(self, data: bytes) -> None:
        if self._frames is None:
            self._proof, whole, data = (self._proof + data).partition(b"\n")
            if not whole and len(self._proof) < MAX_LINE:
                return
            if not matches(self._proof.decode(), self._expected):
                raise Refused("link", "wrong proof")
            self._frames = Deframer(_BACKLOG)
        for body in self._frames.feed(data):
            for message in _decode(body):
                self._deliver(self._zone, message)
