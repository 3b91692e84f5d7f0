"""One HTTP connection to a camera, from the request to the close."""

import socket
import time
from collections.abc import Sequence

from camrig.emulator.effects import AnyCameraEffect, HoldFrames
from camrig.emulator.farm.camera import Camera
from camrig.emulator.farm.connection import REQUEST_TIMEOUT, Connection
from camrig.emulator.farm.feed import Viewer
from camrig.emulator.farm.listener import Address
from camrig.emulator.farm.meters import StreamMeter
from camrig.firmware_stubs import http
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.onvif import service
from camrig.firmware_stubs.onvif.pull_points import NotYet

_REPLY_TIMEOUT = 30.0
_LONGEST_POLL = 0.1  # between looks at whether a reply has been read
_MOST_IGNORED = 1_000_000  # bytes that a client may send after its request


class HttpClient:
    def __init__(self, camera: Camera, sock: socket.socket, peer: Address) -> None:
        self._takings, self._loop = camera.shared.takings, camera.shared.loop
        self._camera, self._address, self._feed = camera, peer[0], camera.feeds["main"]
        self._exchange: http.Exchange | None = http.Exchange()
        self._viewer: Viewer | None = None
        self._waiting: Request | None = None  # for a picture, or for an event
        self._ignored = 0
        self._gauge = self._takings.gauge(sock, peer)
        self.connection = Connection(sock, self._loop, self._receive, self._closed)
        self._meter = StreamMeter(self._gauge, self.connection)
        self._loop.after(REQUEST_TIMEOUT, self._time_out)

    def notice(self, began: Sequence[AnyCameraEffect] = ()) -> None:
        if request := self._waiting:
            self._waiting = None
            self._answer(request)

    def _receive(self, data: bytes) -> None:
        if self._exchange is None:
            self._ignore(data)
        elif outcome := self._exchange.receive(data, time.time()):
            self._exchange = None
            if isinstance(outcome, Request):
                self._answer(outcome)
            else:
                self._reply(http.encode(outcome))
        elif self._exchange.awaits_continue and not self.connection.written:
            self.connection.write(http.CONTINUE)

    def _ignore(self, data: bytes) -> None:
        self._ignored += len(data)
        if self._ignored > _MOST_IGNORED:
            self.connection.abort()
        elif not data and (self._waiting or (self._viewer and self._camera.held)):
            # Only sending tells a client that has left from one that half-closed. With nothing
            # to send, those that give up on a stalled camera would pile up.
            self.connection.close()

    def _time_out(self) -> None:
        if self._exchange is not None:
            self._exchange = None
            self._reply(http.encode(http.refusal(408)))

    def _answer(self, request: Request) -> None:
        match http.route(self._camera.device, request):
            case Reply() as refusal:
                self._reply(self._encode(refusal, request))
            case "onvif":
                self._call(request)
            case "video":
                self._stream(request)
            case _ if self._camera.held:
                self._camera.exercised(HoldFrames.name)
                self._waiting = request
            case _:
                reply = http.content("image/jpeg", self._feed.still())
                self._reply(self._encode(reply, request), picture=request.method == "GET")

    def _encode(self, reply: Reply, request: Request) -> bytes:
        reply = self._camera.device.quirks.apply("reply", reply, request)
        return http.encode(reply, head_only=request.method == "HEAD")

    def _call(self, request: Request) -> None:
        camera, now = self._camera, time.time()
        try:
            self._reply(service.answer(camera.device, camera.pull_points, request, now))
        except NotYet as wait:
            self._waiting = request
            self._loop.after(wait.until - now, self.notice)

    def _stream(self, request: Request) -> None:
        camera, connection, quirks = self._camera, self.connection, self._camera.device.quirks
        container = camera.shared.container(self._feed.clip)
        head = self._encode(http.content(container.content_type, None), request)
        if request.method == "HEAD":
            self._reply(head)
            return
        wrap, write, outbox = container.muxer(quirks).wrap, connection.write, self._loop.outbox

        def deliver(index: int, serial: int, stamp: bytes) -> None:
            outbox.append((write, wrap(index, serial, stamp)))

        self._viewer = Viewer(self._address, connection, deliver, quirks.apply("join", "fresh-key"))
        camera.device.streams += 1
        self._feed.add(self._viewer)
        self._takings.follow(self._meter, self._address, camera.number)
        connection.limit_backlog(self._feed.clip.video.bitrate)
        with self._meter.not_video():
            connection.write(head)

    def _reply(self, reply: bytes, picture: bool = False) -> None:
        """Closes only once the client has read it all, which cannot be seen after closing."""
        began = time.monotonic()

        def poll() -> None:
            if self.connection.closed:
                return
            reading, waited = self._gauge.read(), time.monotonic() - began
            if reading is None or waited > _REPLY_TIMEOUT:
                self.connection.abort()
            elif reading.least >= self.connection.written:
                if picture:
                    self._takings.credit(self._address, self._camera.number)
                self.connection.close()
            else:
                self._loop.after(min(waited / 4, _LONGEST_POLL), poll)

        self.connection.write(reply)
        self._loop.after(0, poll)

    def _closed(self) -> None:
        self._exchange = self._waiting = None
        self._camera.clients.discard(self)
        self._takings.unfollow(self._meter)
        if self._viewer:
            self._camera.device.streams -= 1
            self._feed.remove(self._viewer)
