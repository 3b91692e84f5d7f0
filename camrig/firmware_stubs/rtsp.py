"""One RTSP connection's requests and replies (RFC 2326). It has one session at a time."""

import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from camrig.firmware_stubs import sdp
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.rtp_payloads import LARGEST_JPEG_SIDE

PORT = 554
VERSION = "RTSP/1.0"
_TRACK = re.compile(r"/?trackID=([0-9]{1,3})")
_PAIR = re.compile(r"(interleaved|client_port)=([0-9]{1,5})(?:-([0-9]{1,5}))?(?:;|$)")


class Transport(NamedTuple):
    tcp: bool
    pair: tuple[int, int]  # for RTP and RTCP: channels, or the client's ports


class Player(Protocol):
    """Sends a session's media."""

    def add(self, track: int, transport: Transport) -> tuple[int, int]:
        """The track's SSRC, and the camera's RTP port. Raises OSError if it has none to spare."""

    def play(self) -> Mapping[int, tuple[int, int]]:
        """By track, the next sequence number and time stamp. No packet is sent within the call."""

    def pause(self) -> None: ...

    def close(self) -> None: ...


@dataclass
class Session:
    stream: str
    player: Player
    heard: float  # when the client last gave a sign of life
    id: str = field(default_factory=lambda: secrets.token_hex(6).upper())
    urls: dict[int, str] = field(default_factory=dict)  # by track
    playing: bool = False


class Dialogue:
    def __init__(
        self, device: Device, clips: Mapping[str, Clip], player: Callable[[str], Player]
    ) -> None:
        self._device, self._clips, self._player = device, clips, player
        self._described: str | None = None
        self.session: Session | None = None

    def answer(self, request: Request) -> bytes:
        device = self._device
        if not re.fullmatch("[0-9]{1,10}", sequence := request.headers.get("cseq", "")):
            return Reply(400).encode(VERSION)
        # Cameras tell anybody their methods, and clients count on that.
        refusal = None if request.method == "OPTIONS" else device.check_login(request)
        reply = refusal or device.intercept(request) or self._carry_out(request)
        headers = ("CSeq", sequence), ("Server", device.model.manufacturer), *reply.headers
        return device.quirks.apply("reply", replace(reply, headers=headers), request).encode(
            VERSION
        )

    def hear(self, sign: str, now: float) -> None:
        """`sign` is a method, or "RTCP"."""
        if self.session and self._device.quirks.apply("keeps_alive", True, sign):
            self.session.heard = now

    def end(self) -> None:
        if session := self.session:
            self.session = None
            self._device.streams -= 1
            session.player.close()

    def _carry_out(self, request: Request) -> Reply:
        if request.method not in _METHODS:
            return Reply(501)
        if required := request.headers.get("require"):  # such as ONVIF's backchannel
            return Reply(551, (("Unsupported", required),))
        named = request.headers.get("session", "").partition(";")[0].strip()
        if named and (not self.session or named != self.session.id):
            return Reply(454)
        if not self.session and request.method in ("PLAY", "PAUSE", "TEARDOWN"):
            return Reply(454)
        self.hear(request.method, request.at)
        reply = _METHODS[request.method](self, request)
        if not self.session:
            return reply
        model = self._device.model
        told = model.tells_timeout and request.method == "SETUP"
        return reply.adding("Session", self.session.id + f";timeout={model.session_timeout}" * told)

    def _stream_of(self, request: Request) -> str | None:
        model = self._device.model
        return model.find(model.rtsp_paths, _TRACK.sub("", request.target))

    def _fits_rtp(self, stream: str) -> bool:
        video = self._clips[stream].video
        return video.codec != "mjpeg" or max(video.width, video.height) <= LARGEST_JPEG_SIDE

    def _options(self, request: Request) -> Reply:
        return Reply(200, (("Public", ", ".join(_METHODS)),))

    def _describe(self, request: Request) -> Reply:
        if not (stream := self._stream_of(request)):
            return Reply(404)
        if not self._fits_rtp(stream):
            return Reply(415, reason=f"JPEG over RTP Ends at {LARGEST_JPEG_SIDE} Pixels")
        self._described = stream
        base = request.target.rstrip("/") + "/"
        text = sdp.describe(self._device, self._clips[stream])
        return Reply(
            200, (("Content-Type", "application/sdp"), ("Content-Base", base)), text.encode()
        )

    def _setup(self, request: Request) -> Reply:
        # Clients join a track to its base in many ways, so any URL will do after a DESCRIBE.
        if not (stream := self._stream_of(request) or self._described):
            return Reply(404)
        if not self._fits_rtp(stream):
            return Reply(415)
        track = int(found[1]) if (found := _TRACK.search(request.target)) else sdp.VIDEO_TRACK
        if f"trackID={track}\r" not in sdp.describe(self._device, self._clips[stream]):
            return Reply(404)
        if not (transport := _choose(request.headers.get("transport", ""), track)):
            return Reply(461)
        if self.session and (self.session.playing or self.session.stream != stream):
            return Reply(455)
        if transport.tcp:
            transport = Transport(True, self._device.quirks.apply("channels", transport.pair))
        if not self.session:
            self.session = Session(stream, self._player(stream), request.at)
            self._device.streams += 1
        try:
            ssrc, port = self.session.player.add(track, transport)
        except OSError:
            return Reply(503)
        self.session.urls[track] = request.target
        pair = "{}-{}".format(*transport.pair)
        granted = f"RTP/AVP;unicast;client_port={pair};server_port={port}-{port + 1}"
        if transport.tcp:
            granted = f"RTP/AVP/TCP;unicast;interleaved={pair}"
        return Reply(200, (("Transport", f"{granted};ssrc={ssrc:08X}"),))

    def _play(self, request: Request) -> Reply:
        assert self.session
        self.session.playing = True
        starts = (
            f"url={self.session.urls[track]};seq={sequence};rtptime={timestamp}"
            for track, (sequence, timestamp) in self.session.player.play().items()
        )
        return Reply(200, (("Range", "npt=0.000-"), ("RTP-Info", ",".join(starts))))

    def _pause(self, request: Request) -> Reply:
        assert self.session
        self.session.playing = False
        self.session.player.pause()
        return Reply()

    def _teardown(self, request: Request) -> Reply:
        self.end()
        return Reply()

    def _keep_alive(self, request: Request) -> Reply:
        return Reply()


_METHODS: dict[str, Callable[[Dialogue, Request], Reply]] = {
    "OPTIONS": Dialogue._options,
    "DESCRIBE": Dialogue._describe,
    "SETUP": Dialogue._setup,
    "PLAY": Dialogue._play,
    "PAUSE": Dialogue._pause,
    "TEARDOWN": Dialogue._teardown,
    "GET_PARAMETER": Dialogue._keep_alive,
    "SET_PARAMETER": Dialogue._keep_alive,
}


def _choose(offers: str, track: int) -> Transport | None:
    """The first that we can do. `destination` is ignored: media goes to whoever asks (12.39)."""
    for offer in offers.replace(" ", "").split(","):
        profile, *parameters = offer.upper().split(";")
        tcp = profile == "RTP/AVP/TCP"
        if "MULTICAST" in parameters or not (tcp or profile in ("RTP/AVP", "RTP/AVP/UDP")):
            continue
        pairs = {
            name: (int(first), int(second or int(first) + 1))
            for name, first, second in _PAIR.findall(offer)
        }
        if tcp and max(pair := pairs.get("interleaved", (2 * track, 2 * track + 1))) < 256:
            return Transport(True, pair)
        if not tcp and min(pair := pairs.get("client_port", (0, 0))) > 0 and max(pair) < 65536:
            return Transport(False, pair)
    return None
