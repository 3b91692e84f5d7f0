"""Sends an RTSP session's tracks. Sound and reports go out with the frames, on their clock."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from camrig.emulator.effects import (
    AnyCameraEffect,
    HoldFrames,
    JumpTimestamps,
    LosePackets,
    StepClock,
)
from camrig.emulator.farm.camera import Camera
from camrig.emulator.farm.connection import Connection
from camrig.emulator.farm.feed import Viewer
from camrig.emulator.farm.routes import Datagrams, Interleaved
from camrig.firmware_stubs import rtp, sdp
from camrig.firmware_stubs.rtsp import Transport

_REPORT_PERIOD = 5.0  # RFC 3550, 6.2


class Player:
    __slots__ = (
        "_camera",
        "_chores_due",
        "_connection",
        "_feed",
        "_fps",
        "_on_report",
        "_origin",
        "_outbox",
        "_quirks",
        "_report_due",
        "_sources",
        "_video",
        "_viewer",
        "routes",
    )

    def __init__(
        self,
        camera: Camera,
        connection: Connection,
        client: str,
        on_report: Callable[[], None],
        stream: str,
    ) -> None:
        self._camera, self._connection, self._on_report = camera, connection, on_report
        self._feed, self._quirks = camera.feeds[stream], camera.device.quirks
        self._fps, self._outbox = self._feed.clip.video.fps, camera.shared.loop.outbox
        self.routes: dict[int, Interleaved | Datagrams] = {}
        self._sources: dict[int, rtp.Source] = {}
        self._video: rtp.VideoSource | None = None
        self._viewer = Viewer(client, connection, self._deliver, "fresh-key")
        self._origin: int | None = None  # the serial at which the session's clocks start
        self._chores_due = self._report_due = 0  # serials

    def add(self, track: int, transport: Transport) -> tuple[int, int]:
        camera, clip, quirks = self._camera, self._feed.clip, self._quirks
        route: Interleaved | Datagrams = Interleaved(self._connection, transport.pair)
        if not transport.tcp:
            client, loop = self._viewer.client, camera.shared.loop
            route = Datagrams(camera.netns, client, transport.pair, loop, self._on_report)
        if old := self.routes.get(track):
            old.close()
        self.routes[track] = route
        if track == sdp.VIDEO_TRACK:
            cutters = quirks.overriding("units", "payloads")
            packetiser = camera.shared.packetiser(clip, cutters, transport.tcp)
            channel = transport.pair[0] if transport.tcp else 0
            self._sources[track] = self._video = rtp.VideoSource(packetiser, quirks, channel)
            self._viewer.outlet = route if isinstance(route, Datagrams) else self._connection
            self._viewer.udp = not transport.tcp
        elif side := sdp.side_tracks(camera.device, clip).get(track):
            self._sources[track] = rtp.LoopSource(side, quirks)
        else:  # one that a quirk added to the description stays silent
            self._sources[track] = rtp.Source(rtp.VIDEO_CLOCK, quirks)
        return self._sources[track].ssrc, route.port

    def play(self) -> dict[int, tuple[int, int]]:
        if not self._playing:
            self._viewer.join = self._quirks.apply("join", "fresh-key")
            self._feed.add(self._viewer)
            self.notice(())
        if self._origin is None:
            self._origin = self._feed.next_serial
        time = self._time(self._feed.next_serial)
        return {n: (it.sequence & 0xFFFF, it.timestamp(time)) for n, it in self._sources.items()}

    def pause(self) -> None:
        self._feed.remove(self._viewer, "withheld")

    def close(self) -> None:
        self._feed.remove(self._viewer)
        while self.routes:
            self.routes.popitem()[1].close()

    def haunt(self, routes: dict[int, Interleaved], connection: Connection) -> Callable[[], None]:
        """Plays on after closing, into another connection. Returns what stops it."""
        self._viewer = Viewer(self._viewer.client, connection, self._deliver, "mid-gop")
        for route in routes.values():
            route.connection = connection
        self.routes.update(routes)
        self._feed.add(self._viewer)
        return self.close

    def notice(self, began: Sequence[AnyCameraEffect]) -> None:
        if not self._playing:
            return
        self._chores_due = self._report_due = 0
        for effect in began:
            if isinstance(effect, HoldFrames) and effect.bye:
                self._report(self._feed.next_serial, bye=True)
            elif isinstance(effect, JumpTimestamps) and effect.seconds:
                self._jump(effect.seconds)
        worst = max(self._camera.under(LosePackets), key=lambda it: it.share, default=None)
        for route in self.routes.values():
            if isinstance(route, Datagrams):
                route.lose = (
                    partial(self._loses, Random(worst.seed), worst.share) if worst else None
                )

    @property
    def _playing(self) -> bool:
        return self._viewer in self._feed.viewers

    def _time(self, serial: int) -> float:
        return (serial - (self._origin or 0)) / self._fps

    def _deliver(self, index: int, serial: int, stamp: bytes) -> None:
        if serial >= self._chores_due:
            self._do_chores(serial)
        if video := self._video:
            frame = video.wrap(index, serial - (self._origin or 0), stamp)
            if isinstance(outlet := self._viewer.outlet, Connection):
                self._outbox.append((outlet.write, frame[0]))
            elif isinstance(outlet, Datagrams) and self.routes:
                self._outbox.append((outlet.send_frame, frame))

    def _do_chores(self, serial: int) -> None:
        stuck = any(not effect.seconds for effect in self._camera.under(JumpTimestamps))
        if stuck:
            self._jump(-1 / self._fps)
        if serial >= self._report_due:
            self._report_due = serial + round(_REPORT_PERIOD * self._fps)
            self._report(serial)
        self._chores_due = serial if stuck else self._report_due
        time = self._time(serial)
        for track, route in list(self.routes.items()):
            if isinstance(source := self._sources[track], rtp.LoopSource):
                self._chores_due = serial
                for packet in source.packets(time - 1 / self._fps, time):
                    route.send_packet(packet)

    def _report(self, serial: int, bye: bool = False) -> None:
        if step := sum(effect.seconds for effect in self._camera.under(StepClock)):
            self._camera.exercised(StepClock.name)
        wall, name = self._feed.wall_time(serial) + step, self._camera.device.address
        for track, route in list(self.routes.items()):
            route.send_report(self._sources[track].report(self._time(serial), wall, name, bye))

    def _jump(self, seconds: float) -> None:
        self._camera.exercised(JumpTimestamps.name)
        for source in self._sources.values():
            source.jump(seconds)

    def _loses(self, random: Random, share: float) -> bool:
        if lost := random.random() < share:
            self._camera.exercised(LosePackets.name)
        return lost
