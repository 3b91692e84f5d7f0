"""One client's socket: lines in, replies out, and bounded memory for both."""

import asyncio
import time
from typing import TYPE_CHECKING, cast

import msgspec

from camrig.system.locations.links import Inbound
from camrig.system.locations.outbox import Session
from camrig.system.locations.protocol import MAX_LINE, Refused

if TYPE_CHECKING:
    from camrig.system.locations.term import Term

# One turn. After it the client waits for the next batch, so that it cannot starve the others.
_TURN_SECONDS, _TURN_BYTES = 0.002, 32_000
_PARTING = 1.0  # seconds for a dismissed client to read why
_TOO_LONG = Refused("syntax", f"a line may have {MAX_LINE} bytes").line


def dismiss(transport: asyncio.Transport, refusal: Refused) -> None:
    """Closing at once would reset a client whose request is unread, and lose the reason."""
    transport.write(refusal.line.encode())
    if transport.can_write_eof():
        transport.write_eof()
    asyncio.get_running_loop().call_later(_PARTING, transport.abort)


class Standby(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        refusal = Refused("standby", "this server is not active: try the zone's others")
        dismiss(cast(asyncio.Transport, transport), refusal)


class Connection(Session, asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, term: "Term") -> None:
        super().__init__()
        self._term = term
        self._lines: list[bytes] = []  # not yet run, the last first
        self._partial = b""
        self._link: Inbound | None = None
        self._paused = self._ended = self._gone = False
        self.requests = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._term.admit(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._gone = True
        self._lines.clear()
        self._term.forget(self)

    def dismiss(self, refusal: Refused) -> None:
        self.connection_lost(None)
        if not self.transport.is_closing():
            dismiss(self.transport, refusal)

    def data_received(self, data: bytes) -> None:
        if self._gone:
            return
        if self._link:
            self._feed_link(self._link, data)
            return
        line, whole, more = data.partition(b"\n")
        busy = more or self._partial or self._lines or self.waiting or self.held is not None
        if (
            whole and not busy and line[:1] == b"u" and len(line) <= MAX_LINE
        ):  # the usual: one update
            self.requests += 1
            self._term.commands.run(self, line, time.time())
            self._term.wake()
            return
        lines = (self._partial + data).split(b"\n")
        self._partial = lines.pop()[: MAX_LINE + 1]
        lines.reverse()
        if self._lines:
            self._lines[:0] = lines
        else:
            self._lines = lines
            self._run()
        if self._lines and not self._paused:
            self._paused = True
            self.transport.pause_reading()

    def eof_received(self) -> bool:
        """As `nc -N` does: the replies are still wanted."""
        self.data_received(b"\n")
        self._ended = True
        self.say("")
        return self.transport.can_write_eof()

    def pause_writing(self) -> None:
        self._term.zone.notifier.hold(self)

    def resume_writing(self) -> None:
        self._term.zone.notifier.release(self)
        self._term.wake()

    def say(self, text: str) -> None:
        self._term.zone.outbox.lines[self].append(text)
        self._term.wake()

    def deliver(self, text: str) -> None:
        """Sends what the journal has made safe to say, and takes the next turn."""
        if self._gone or self.transport.is_closing():
            return
        self.transport.write(text.encode())
        if self._lines:
            self._run()
            if self._paused and not self._lines:
                self._paused = False
                self.transport.resume_reading()
        if self._ended and not (
            self._lines or self.waiting or self in self._term.zone.outbox.lines
        ):
            self.transport.close()

    def _run(self) -> None:
        term, lines, size = self._term, self._lines, 0
        began = now = time.time()
        while lines and not self.waiting and self.held is None:
            line = lines.pop()
            self.requests += 1
            if len(line) > MAX_LINE:
                self.say(_TOO_LONG)
            elif line[:5] == b"link ":
                self._accept_link(line.decode(errors="replace"))
            elif line.strip():
                size += term.commands.run(self, line, now)
            if lines and (size > _TURN_BYTES or (now := time.time()) - began > _TURN_SECONDS):
                self.say("")
                break
        term.wake()

    def _accept_link(self, hello: str) -> None:
        try:
            self._link = self._term.inbound(hello)
        except Refused as refusal:
            self.say(refusal.line)
        else:
            self._lines.clear()
            self.say(self._link.answer)

    def _feed_link(self, link: Inbound, data: bytes) -> None:
        try:
            link.feed(data)
        except (Refused, ValueError, msgspec.DecodeError) as error:
            self.dismiss(Refused("link", str(error)))
            return
        if link.trusted:
            self._term.crowd.protect(self)
            self.transport.write(b".")
            self._term.wake()
