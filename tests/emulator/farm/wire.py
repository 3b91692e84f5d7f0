"""A bare RTSP and HTTP client, to look at the bytes that a camera of a real rig sends."""

import hashlib
import re
import socket
import struct
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from camrig import Rig
from camrig.emulator.events import Exercised
from camrig.firmware_stubs import stamps
from tests.rigs import scenario
from tests.support import wait_until

VIDEO = {"size": "160x96", "fps": 10, "gop": 5, "bitrate": "200kbit"}
MJPEG = VIDEO | {"codec": "mjpeg", "bitrate": "300kbit"}
PASSWORD = "p@ss w/örd"


@contextmanager
def rig_of(groups, tmp_path_factory, **rest):
    cameras = {name: {"video": VIDEO} | group for name, group in groups.items()}
    zones = {"site": {"hosts": {"box": {}}, "cameras": cameras}}
    with Rig(scenario(zones, **rest), out=tmp_path_factory.mktemp("rig") / "run") as rig:
        yield rig


def exercised(rig, name):
    return [it for e in rig.record().events(Exercised) if e.name == name for it in e.cameras]


def wait_exercised(rig, name, camera):
    wait_until(lambda: camera in exercised(rig, name), what=f"{name} to be exercised")


def authorization(challenge, method, uri, password=PASSWORD):
    fields = dict(re.findall(r'(\w+)="?([^",]+)', challenge))
    function = hashlib.sha256 if "SHA-256" in challenge else hashlib.md5

    def digest(*parts):
        return function(":".join(parts).encode()).hexdigest()

    secret = digest("admin", fields["realm"], password)
    fields = {key: fields[key] for key in ("realm", "nonce", "algorithm") if key in fields}
    fields |= {"username": "admin", "uri": uri}
    fields["response"] = digest(secret, fields["nonce"], digest(method, uri))
    return "Digest " + ", ".join(f'{key}="{value}"' for key, value in fields.items())


class Answer(NamedTuple):
    head: str
    body: str

    @property
    def status(self):
        return int(self.head.split()[1])

    def all(self, name):
        return re.findall(rf"(?m)^{name}: (.*)\r$", self.head)

    def header(self, name):
        return self.all(name)[0]


class Packet(NamedTuple):
    channel: int
    data: bytes

    marker = property(lambda self: self.data[1] >> 7)
    sequence = property(lambda self: int.from_bytes(self.data[2:4]))
    timestamp = property(lambda self: int.from_bytes(self.data[4:8]))
    ssrc = property(lambda self: int.from_bytes(self.data[8:12]))
    payload = property(lambda self: self.data[12:])
    unit = property(lambda self: self.payload[1 if self.payload[0] & 31 == 28 else 0] & 31)
    stamp = property(lambda self: stamps.read(self.data))


class Client:
    def __init__(self, rig, camera, port=554):
        self._rig = rig
        self.url = re.sub("//.*@", "//", rig.camera(camera).rtsp_url)
        self.socket = rig.host("box").connect(camera, port, timeout=20)
        self.file = self.socket.makefile("rb")
        self.challenge = self.session = self.udp = None
        self._opened, self._sequence = [self.file, self.socket], 0
        rig.cleanup.callback(self.close)

    def close(self):
        for opened in self._opened:
            opened.close()

    def ask(self, method, url=None, password=PASSWORD, **headers):
        self._sequence += 1
        url, headers["CSeq"] = url or self.url, self._sequence
        if self.session:
            headers.setdefault("Session", self.session)
        if self.challenge:
            headers["Authorization"] = authorization(self.challenge, method, url, password)
        return self.send(f"{method} {url} RTSP/1.0", headers)

    def send(self, line, headers, body=""):
        lines = [line, *(f"{name}: {value}" for name, value in headers.items()), "", body]
        self.socket.sendall("\r\n".join(lines).encode())
        while self.file.peek(1)[:1] == b"$":
            self.interleaved()
        head = "".join(line.decode() for line in iter(self._line, b"\r\n"))
        length = re.search(r"Content-Length: (\d+)", head)
        return Answer(head, self.file.read(int(length[1])).decode("latin-1") if length else "")

    def _line(self):
        line = self.file.readline()
        assert line, "the camera closed the connection"
        return line

    def log_in(self):
        self.challenge = self.ask("DESCRIBE").header("WWW-Authenticate")
        return self

    def setup(self, track=0, udp=False):
        transport = f"RTP/AVP/TCP;unicast;interleaved={2 * track}-{2 * track + 1}"
        if udp:
            self.udp = self._rig.host("box").socket(socket.SOCK_DGRAM)
            self._opened.append(self.udp)
            self.udp.bind(("", 0))
            self.udp.settimeout(20)
            transport = f"RTP/AVP;unicast;client_port={self.udp.getsockname()[1]}-9"
        answer = self.ask("SETUP", f"{self.url}/trackID={track}", Transport=transport)
        if answer.status == 200:
            self.session = answer.header("Session").split(";")[0]
        return answer

    def play(self, **options):
        assert self.setup(**options).status == 200
        self.played = self.ask("PLAY")
        assert self.played.status == 200
        return self

    def interleaved(self):
        dollar, channel, size = struct.unpack("!cBH", self.file.read(4))
        assert dollar == b"$"
        return Packet(channel, self.file.read(size))

    def packet(self):
        return Packet(0, self.udp.recv(2000)) if self.udp else self.interleaved()

    def until(self, wanted, most=3000):
        for _ in range(most):
            if wanted(packet := self.packet()):
                return packet
        raise AssertionError(f"none of {most} packets was the one")

    def video(self, frames):
        """The RTP packets up to the stamp that follows that many."""
        packets = []
        while frames >= 0:
            packets.append(self.until(lambda packet: packet.channel % 2 == 0))
            frames -= bool(packets[-1].stamp)
        return packets

    def stamped(self, frames):
        return [packet for packet in self.video(frames - 1) if packet.stamp]


def get(rig, camera, **headers):
    """The head of the camera's HTTP video, and its body as a file."""
    url = urlsplit(rig.camera(camera).http_url)
    client = Client(rig, camera, url.port or 80)
    return client.send(f"GET {url.path} HTTP/1.0", headers), client.file


def call(rig, camera, operation, content="", path="/onvif/device_service", header="", **headers):
    body = (
        f'<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Header>{header}'
        f"</s:Header><s:Body><{operation}>{content}</{operation}></s:Body></s:Envelope>"
    )
    headers["Content-Length"] = len(body)
    client = Client(rig, camera, 80)
    answer = client.send(f"POST {path} HTTP/1.0", headers, body)
    client.close()
    return answer
