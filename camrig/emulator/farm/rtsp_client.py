"""One RTSP connection to a camera. Its session ends with it."""

import socket
import time
from collections.abc import Callable, Sequence
from functools import partial

from camrig.emulator.effects import AnyCameraEffect
from camrig.emulator.farm.camera import Camera, Leftover
from camrig.emulator.farm.connection import REQUEST_TIMEOUT, Connection
from camrig.emulator.farm.listener import Address
from camrig.emulator.farm.meters import DatagramMeter, Meter, StreamMeter
from camrig.emulator.farm.player import Player
from camrig.emulator.farm.routes import Datagrams, Interleaved
from camrig.firmware_stubs import rtsp, sdp
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.rtsp_parser import Malformed, Parser

_WATCH_PERIOD = 2.0
# Far more than a client needs, and too little for one to take the farm's time or memory.
_MOST_MESSAGES = 200  # in a period
_MOST_BYTES = 200_000  # in a period
_MOST_UNREAD_REPLIES = 100


class RtspClient:
    def __init__(self, camera: Camera, sock: socket.socket, peer: Address) -> None:
        self._camera, self._peer, self._loop = camera, peer, camera.shared.loop
        self._parser = Parser()
        clips = {stream: feed.clip for stream, feed in camera.feeds.items()}
        self._dialogue = rtsp.Dialogue(camera.device, clips, self._new_player)
        self._player: Player | None = None
        self._meter: Meter | None = None
        self._heard = self._unfinished_since = time.monotonic()
        self._messages = self._bytes = self._unread_replies = 0
        self._forsaken = False  # unwatched until the client speaks again
        self.connection = Connection(sock, self._loop, self._receive, self._closed)
        self._stream_meter = StreamMeter(camera.shared.takings.gauge(sock, peer), self.connection)
        self._end_haunting: Callable[[], None] = lambda: None
        old = camera.leftovers.pop(peer[0], None)
        if old and old.until > time.monotonic() and camera.device.quirks.apply("lingers", False):
            self._end_haunting = old.haunt(self.connection)
            self._loop.at(old.until, self._end_haunting)
        self._loop.after(_WATCH_PERIOD, self._watch)

    def notice(self, began: Sequence[AnyCameraEffect]) -> None:
        if self._player:
            with self._stream_meter.not_video():  # it may say BYE
                self._player.notice(began)

    def _new_player(self, stream: str) -> Player:
        self.connection.limit_backlog(self._camera.feeds[stream].clip.video.bitrate)
        self._player = Player(self._camera, self.connection, self._peer[0], self._hear_rtcp, stream)
        return self._player

    def _now(self) -> float:
        """Time of day, but proof against somebody setting the machine's clock."""
        return time.monotonic() + self._camera.shared.reporter.wall

    def _hear_rtcp(self) -> None:
        self._dialogue.hear("RTCP", self._now())

    def _receive(self, data: bytes) -> None:
        if self._forsaken:
            self._forsaken = False
            self._loop.after(_WATCH_PERIOD, self._watch)
        self._bytes += len(data)
        if not data or self._bytes > _MOST_BYTES:
            self.connection.close()
            return
        if not self._parser.midway:
            self._unfinished_since = time.monotonic()
        try:
            for message in self._parser.receive(data, self._now()):
                self._heard = self._unfinished_since = time.monotonic()
                self._messages += 1
                if self._messages > _MOST_MESSAGES or self._unread_replies > _MOST_UNREAD_REPLIES:
                    self.connection.abort()
                elif isinstance(message, Request):
                    self._answer(message)
                else:
                    self._hear_rtcp()
                if self.connection.closed:
                    return
        except Malformed as error:
            self._refuse(error.status)

    def _answer(self, request: Request) -> None:
        reply = self._dialogue.answer(request)
        self._follow()
        self._unread_replies = self._unread_replies + 1 if self.connection.congested else 0
        with self._stream_meter.not_video():
            self.connection.write(reply)

    def _follow(self) -> None:
        """Has the client's reading measured while its video plays."""
        takings, session = self._camera.shared.takings, self._dialogue.session
        route = self._player and self._player.routes.get(sdp.VIDEO_TRACK)
        if not (session and session.playing and route):
            takings.unfollow(self._meter)
            self._meter = None
        elif not self._meter:
            self._meter = self._stream_meter
            if isinstance(route, Datagrams):
                gauge = takings.gauge(route.socket, route.socket.getpeername())
                self._meter = DatagramMeter(gauge, route, self.connection.socket)
            takings.follow(self._meter, self._peer[0], self._camera.number)

    def _refuse(self, status: int) -> None:
        self.connection.write(Reply(status).encode(rtsp.VERSION))
        self.connection.close()

    def _watch(self) -> None:
        if self.connection.closed:
            return
        self._messages = self._bytes = 0
        now, session = time.monotonic(), self._dialogue.session
        silence = self._now() - session.heard if session else now - self._heard
        if self._parser.midway and now - self._unfinished_since > REQUEST_TIMEOUT:
            self._refuse(408)
        elif silence > self._camera.device.model.session_timeout:
            self._time_out()
        else:
            self._loop.after(_WATCH_PERIOD, self._watch)

    def _time_out(self) -> None:
        """A stalled camera forgets the session but does not hang up, so a client that only waits
        for video waits for ever. TCP's probes free the connection if that client has vanished."""
        self._forsaken = self._camera.held and self._dialogue.session is not None
        self._dialogue.end()
        self._follow()
        if self._forsaken:
            self.connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        else:
            self.connection.close()

    def _closed(self) -> None:
        camera, player, session = self._camera, self._player, self._dialogue.session
        if player and session and session.playing and camera.device.quirks.overriding("lingers"):
            routes = {n: it for n, it in player.routes.items() if isinstance(it, Interleaved)}
            if len(routes) == len(player.routes):
                until = time.monotonic() + camera.device.model.session_timeout
                camera.leftovers[self._peer[0]] = Leftover(partial(player.haunt, routes), until)
        self._end_haunting()
        self._dialogue.end()
        self._follow()
        camera.clients.discard(self)
