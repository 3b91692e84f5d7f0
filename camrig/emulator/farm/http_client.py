"""One HTTP connection to a camera, from the request to the close."""

import socket
import time
from http import HTTPStatus

from camrig.emulator.farm.camera import Camera
from camrig.emulator.farm.connection import Connection
from camrig.emulator.farm.feed import Viewer
from camrig.emulator.farm.listener import Address
from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.taking import Takings
from camrig.firmware_stubs import http
from camrig.firmware_stubs.containers import Container

_REQUEST_TIMEOUT = 10.0
_REPLY_TIMEOUT = 30.0
_LONGEST_POLL = 0.1  # between looks at whether a reply has been read
_BACKLOG = 2.0  # seconds of video that may wait for a slow client
_MOST_IGNORED = 1_000_000  # bytes that a client may send after its request


class HttpClient:
    def __init__(
        self,
        container: Container,
        takings: Takings,
        loop: Loop,
        camera: Camera,
        sock: socket.socket,
        peer: Address,
    ) -> None:
        self._container, self._takings, self._loop = container, takings, loop
        self._camera, self._address = camera, peer[0]
        self._exchange: http.Exchange | None = http.Exchange()
        self._viewer: Viewer | None = None
        self._awaits_snapshot: http.Wanted | None = None
        self._ignored = 0
        self._gauge = takings.gauge(sock, peer)
        self.connection = Connection(sock, loop, self._receive, self._closed)
        loop.after(_REQUEST_TIMEOUT, self._time_out)

    def resume(self) -> None:
        if wanted := self._awaits_snapshot:
            self._awaits_snapshot = None
            self._answer(wanted)

    def _receive(self, data: bytes) -> None:
        if self._exchange is None:
            self._ignore(data)
        elif outcome := self._exchange.receive(data):
            self._exchange = None
            if isinstance(outcome, http.Wanted):
                self._answer(outcome)
            else:
                self._reply(outcome)

    def _ignore(self, data: bytes) -> None:
        self._ignored += len(data)
        if self._ignored > _MOST_IGNORED:
            self.connection.abort()
        elif not data and self._camera.held and (self._viewer or self._awaits_snapshot):
            # Only sending tells a client that has left from one that half-closed. With nothing
            # to send, those that give up on a stalled camera would pile up.
            self.connection.close()

    def _time_out(self) -> None:
        if self._exchange is not None:
            self._exchange = None
            self._reply(http.refusal(HTTPStatus.REQUEST_TIMEOUT))

    def _answer(self, wanted: http.Wanted) -> None:
        if wanted.resource is http.Resource.VIDEO:
            head = http.head(self._container.content_type)
            (self._reply if wanted.head_only else self._stream)(head)
        elif self._camera.held:
            self._awaits_snapshot = wanted
        else:
            jpeg = self._camera.feed.still()
            head = http.head("image/jpeg", len(jpeg))
            self._reply(head if wanted.head_only else head + jpeg, picture=not wanted.head_only)

    def _stream(self, head: bytes) -> None:
        feed = self._camera.feed
        self._viewer = Viewer(self.connection, self._container.muxer())
        feed.add(self._viewer)
        self._takings.follow(self._gauge, self._address, self._camera.number, len(head))
        self.connection.limit_backlog(int(_BACKLOG * feed.clip.video.bitrate / 8))
        self.connection.write(head)

    def _reply(self, reply: bytes, picture: bool = False) -> None:
        """Closes only once the client has read it all, which cannot be seen after closing."""
        began = time.monotonic()

        def poll() -> None:
            if self.connection.closed:
                return
            reading, waited = self._gauge.read(), time.monotonic() - began
            if reading is None or waited > _REPLY_TIMEOUT:
                self.connection.abort()
            elif reading.least >= len(reply):
                if picture:
                    self._takings.credit(self._address, self._camera.number)
                self.connection.close()
            else:
                self._loop.after(min(waited / 4, _LONGEST_POLL), poll)

        self.connection.write(reply)
        self._loop.after(0, poll)

    def _closed(self) -> None:
        self._exchange = None
        self._camera.clients.discard(self)
        self._takings.unfollow(self._gauge)
        if self._viewer:
            self._camera.feed.remove(self._viewer)
