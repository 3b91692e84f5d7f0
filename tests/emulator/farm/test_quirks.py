"""Each quirk and model, by the bytes on the wire. A camera is named after its quirk."""

import base64
import io
import re
import select
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import av
import pytest

from camrig.bench.faults import Stall
from camrig.emulator.events import Turns
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirks import Quirk
from tests.emulator.farm import wire
from tests.emulator.farm.wire import MJPEG, PASSWORD, VIDEO, Client, call, get
from tests.support import wait_until

OURS = {name: it for name, it in Quirk.family.items() if it.__module__.startswith("camrig.")}
CHECKS = {}
PLUGIN = """
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirks import Quirk

class Hasty(CameraModel):
    name = "hasty"
    rtsp_paths = {"main": "/live"}
    session_timeout = 3

class Boastful(Quirk):
    name = "boastful"

    def reply(self, reply, request):
        return reply.adding("X-Megapixels", "99")
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    groups = {
        name: {
            "quirks": [name],
            "password": PASSWORD if quirk.needs_password else None,
            "video": MJPEG if quirk.codecs == ("mjpeg",) else VIDEO,
        }
        for name, quirk in OURS.items()
    }
    groups["lockout"]["count"] = 2
    groups["strict-keepalive"]["model"] = "hasty"
    for model in ("hikvision", "dahua", "axis", "reolink"):
        groups[model] = {"model": model, "password": PASSWORD}
    groups["esp32"] = {"model": "esp32", "video": MJPEG}
    groups["hasty"] = {"model": "hasty", "quirks": "boastful", "count": 2}
    plugin = tmp_path_factory.mktemp("plugin") / "mine.py"
    plugin.write_text(PLUGIN)
    with pytest.MonkeyPatch.context() as patch:
        for family in (Quirk, CameraModel):
            patch.setattr(family, "family", dict(family.family))
        with wire.rig_of(groups, tmp_path_factory, plugins=[str(plugin)]) as rig:
            yield rig


def check(function):
    CHECKS[function.__name__.replace("_", "-")] = function
    return function


def sdp(rig, camera):
    return Client(rig, camera).ask("DESCRIBE").body


def parts(rig, camera):
    head, body = get(rig, camera)
    return head, body.read(12_000)


def subscribe(rig, camera):
    return call(rig, camera, "CreatePullPointSubscription").body


def lasts(client, method, seconds):
    """Whether the session survives on that keep-alive."""
    end = time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            client.ask(method)
            time.sleep(0.2)
    except (AssertionError, ConnectionError):
        return False
    return True


@check
def strict_keepalive(rig, camera):
    faithful, other = Client(rig, camera).play(), Client(rig, camera).play()
    wait_until(lambda: faithful.ask("GET_PARAMETER") and not lasts(other, "OPTIONS", 0.1))
    assert lasts(faithful, "GET_PARAMETER", 0.5)


@check
def refused_keepalive(rig, camera):
    client = Client(rig, camera).play()
    assert "GET_PARAMETER" in client.ask("OPTIONS").header("Public")
    assert client.ask("GET_PARAMETER").status == 454


@check
def no_sprop(rig, camera):
    assert re.search(r"a=fmtp:96 packetization-mode=1;profile-level-id=\w{6}\r", sdp(rig, camera))


@check
def sprop_comma(rig, camera):
    assert re.search(r"sprop-parameter-sets=Z[\w+/=]+,\r", sdp(rig, camera))


@check
def sprop_start_codes(rig, camera):
    sets = re.search(r"sets=(.*)\r", sdp(rig, camera))[1].split(",")
    assert [base64.b64decode(text)[:5] for text in sets] == [b"\0\0\0\1\x67", b"\0\0\0\1\x68"]


@check
def sloppy_sdp(rig, camera):
    text = sdp(rig, camera)
    assert "\no=" not in text
    assert "H264/90000 \r" in text
    assert "m=application 0 RTP/AVP 98\r" in text
    assert "a=rtpmap:98" not in text
    assert Client(rig, camera).setup(track=9).status == 200


@check
def two_challenges(rig, camera):
    offers = Client(rig, camera).ask("DESCRIBE").all("WWW-Authenticate")
    assert [offer.split()[0] for offer in offers] == ["Digest", "Basic"]
    basic = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
    assert Client(rig, camera).ask("DESCRIBE", Authorization=basic).status == 200


@check
def sha256_only(rig, camera):
    client = Client(rig, camera).log_in()
    assert 'algorithm="SHA-256"' in client.challenge
    assert client.ask("DESCRIBE").status == 200
    client.challenge = client.challenge.partition(", algorithm")[0]
    assert client.ask("DESCRIBE").status == 401


@check
def dashed_boundary(rig, camera):
    head, body = parts(rig, camera)
    assert head.header("Content-Type").endswith("boundary=--camrigframe")
    assert body.startswith(b"--camrigframe\r\n")


@check
def no_content_length(rig, camera):
    assert b"--camrigframe\r\nContent-Type: image/jpeg\r\n\r\n\xff\xd8" in parts(rig, camera)[1]


@check
def late_boundary(rig, camera):
    body = parts(rig, camera)[1]
    assert body.startswith(b"Content-Type")
    assert b"\xff\xd9\r\n--camrigframe\r\nContent-Type" in body


@check
def jpeg_padding(rig, camera):
    head, _, rest = parts(rig, camera)[1].partition(b"\r\n\r\n")
    assert rest[: int(head.split()[-1])].endswith(bytes(16) + b"\xff\xd9" + bytes(7))


@check
def chunked(rig, camera):
    head, body = get(rig, camera)
    assert head.header("Transfer-Encoding") == "chunked"
    chunks = [body.read(int(body.readline(), 16) + 2) for _ in range(3)]
    assert chunks[0].startswith(b"--camrigframe")
    assert (chunks[1][:2], chunks[1][-4:]) == (b"\xff\xd8", b"\xff\xd9\r\n")
    assert all(chunk.endswith(b"\r\n") for chunk in chunks)


@check
def wrong_expiry(rig, camera):
    now, end = map(datetime.fromisoformat, re.findall(r"Time>(\d[^<]+)", subscribe(rig, camera)))
    assert (end - now).total_seconds() == 60 - 5 * 3600


@check
def refused_renew(rig, camera):
    path = re.search(r"/onvif/subscription/\w+", subscribe(rig, camera))[0]
    assert ">wsrf-rw:ResourceUnknownFault<" in call(rig, camera, "Renew", path=path).body
    assert call(rig, camera, "Unsubscribe", path=path).status == 200


@check
def session_limit(rig, camera):
    first, second, third = (Client(rig, camera) for _ in range(3))
    assert [client.setup().status for client in (first, second, third)] == [200, 200, 453]
    first.ask("TEARDOWN")
    assert third.setup().status == 200


@check
def session_limit_401(rig, camera):
    assert [Client(rig, camera).log_in().setup().status for _ in range(3)] == [200, 200, 401]


@check
def one_client(rig, camera):
    assert [get(rig, camera)[0].status for _ in range(2)] == [200, 503]


@check
def stale_session(rig, camera):
    old = Client(rig, camera).play()
    ssrc = old.video(1)[0].ssrc
    old.socket.shutdown(1)
    old.file.read()
    assert Client(rig, camera).video(1)[0].ssrc == ssrc


@check
def wrong_marker(rig, camera):
    packets = Client(rig, camera).play().video(1)
    assert [(it.unit, it.marker) for it in packets[:3]] == [(7, 1), (8, 1), (6, 0)]


@check
def no_marker(rig, camera):
    assert not any(packet.marker for packet in Client(rig, camera).play().video(3))


@check
def long_gop(rig, camera):
    packets = Client(rig, camera).play().video(12)
    keys = {it.timestamp for it in packets if it.unit == 7}
    assert keys == {it.timestamp for it in packets if it.stamp and it.stamp.serial % 200 == 0}


@check
def b_frames(rig, camera):
    times = [packet.timestamp for packet in Client(rig, camera).play().stamped(5)]
    assert [(time - times[0]) / 9000 for time in times] == [0, 2, 1, 4, 3]
    with av.open(io.BytesIO(get(rig, camera)[1].read(30_000))) as container:
        shown = [frame.pts for frame in container.decode()][:6]
    assert {later - time for time, later in pairwise(shown)} == {9000}


@check
def wrong_transport(rig, camera):
    client = Client(rig, camera)
    assert client.setup().header("Transport").startswith("RTP/AVP;unicast;interleaved=0-1")
    client.ask("PLAY")
    assert client.stamped(1)


@check
def other_channels(rig, camera):
    client = Client(rig, camera)
    assert "interleaved=10-11" in client.setup().header("Transport")
    client.ask("PLAY")
    assert {client.packet().channel for _ in range(10)} == {10, 11}


@check
def changing_ssrc(rig, camera):
    for one, following in pairwise(Client(rig, camera).play().video(11)):
        assert (one.ssrc != following.ssrc) == (following.unit == 7)


@check
def sloppy_headers(rig, camera):
    answer = Client(rig, camera).play().played
    assert answer.head.startswith("RTSP/1.0 200\r\nCSeq: 2 \r\n")
    assert ";seq=0;" in answer.header("RTP-Info")


@check
def inner_start_codes(rig, camera):
    first = Client(rig, camera).play().video(1)[0]
    assert first.unit == 7
    assert re.search(b"(?s)\0\0\0\1\x68.*\0\0\0\1\x65", first.payload)


@check
def nonce_expiry(rig, camera):
    client = Client(rig, camera).log_in().play()

    def refusal():
        time.sleep(0.5)
        return client.ask("GET_PARAMETER").all("WWW-Authenticate")

    (client.challenge,) = wait_until(refusal, 40)
    assert "stale=true" in client.challenge
    assert client.ask("GET_PARAMETER").status == 200


@check
def lockout(rig, camera):
    client = Client(rig, camera).log_in()
    tries = [PASSWORD, "a", "b", PASSWORD, "c", PASSWORD]
    statuses = [client.ask("DESCRIBE", password=it).status for it in tries]
    assert statuses == [200, 401, 401, 200, 401, 401]
    token = "<Security><UsernameToken><Username>admin</Username><Password>{}</Password>"
    token += "</UsernameToken></Security>"
    for wrong in "abc":
        assert Client(rig, "lockout-2").log_in().ask("DESCRIBE").status == 200
        assert call(rig, "lockout-2", "GetProfiles", header=token.format(wrong)).status == 400
    assert Client(rig, "lockout-2").log_in().ask("DESCRIBE").status == 401


@check
def bad_content_base(rig, camera):
    base = Client(rig, camera).ask("DESCRIBE").header("Content-Base")
    assert base == f"{rig.camera(camera).address}/main/"


@check
def doubled_scheme(rig, camera):
    client = Client(rig, camera)
    base = client.ask("DESCRIBE").header("Content-Base")
    assert base == f"rtsp://{client.url}/"
    client.url = base.rstrip("/")
    assert client.setup().status == 200


@check
def near_wrap(rig, camera):
    packets = Client(rig, camera).play().video(20)
    assert packets[0].timestamp == 2**32 - 5 * 90_000
    assert (65535, 0) in pairwise(packet.sequence for packet in packets)


def test_each_quirk_shows_on_the_wire_and_only_then_counts_as_exercised(rig, subtests):
    """One test, since the checks mostly wait: side by side they take as long as the longest."""

    assert not any(
        wire.exercised(rig, name) for name in OURS if name not in ("chunked", "one-client")
    )
    with ThreadPoolExecutor(len(OURS)) as pool:
        jobs = {name: pool.submit(CHECKS[name], rig, f"{name}-1") for name in OURS}
    for name, job in jobs.items():
        with subtests.test(name):
            job.result()
            wire.wait_exercised(rig, name, f"{name}-1")


def test_every_model_is_documented():
    text = (Path(__file__).parents[3] / "docs/cameras.md").read_text()
    models = [n for n, it in CameraModel.family.items() if it.__module__.startswith("camrig.")]
    assert [name for name in models if f"| `{name}`" not in text] == []


def test_every_quirk_links_its_report_or_says_that_there_is_none():
    sourced = re.compile(r"\n\n.*(https://|No device)", re.DOTALL)
    assert [name for name, it in OURS.items() if not sourced.search(it.__doc__)] == []


@pytest.mark.parametrize(
    ("model", "main", "sub", "challenge", "timeout", "metadata"),
    [
        (
            "hikvision",
            "/Streaming/Channels/101",
            "/streaming/channels/102",
            r'Camera\(\w{5}\)", nonce="\w+"$',
            True,
            True,
        ),
        (
            "dahua",
            "/cam/realmonitor?channel=1&subtype=0",
            "/cam/realmonitor?subtype=1&channel=1&unicast=true",
            r'Login to \w+", nonce="\w+"$',
            True,
            True,
        ),
        (
            "axis",
            "/axis-media/media.amp",
            "/axis-media/media.amp?streamprofile=Mobile",
            'AXIS_.*qop="auth"',
            True,
            False,
        ),
        ("reolink", "/h264Preview_01_main", "/h264Preview_01_sub", "^Digest", False, False),
    ],
)
def test_models(rig, model, main, sub, challenge, timeout, metadata):
    camera = rig.camera(f"{model}-1")
    assert camera.rtsp_url == f"rtsp://admin:p%40ss%20w%2F%C3%B6rd@{camera.address}{main}"
    for path, stream in ((main, "main"), (sub, "sub")):
        client = Client(rig, camera.name).log_in()
        assert re.search(challenge, client.challenge)
        assert client.ask("DESCRIBE", f"rtsp://{camera.address}/main").status == 404
        client.url = f"rtsp://{camera.address}{path}"
        assert ("107 vnd.onvif.metadata" in client.ask("DESCRIBE").body) == metadata
        assert (";timeout=60" in client.setup().header("Session")) == timeout
        assert client.play().stamped(1)[0].stamp.stream == stream


def test_an_esp32_streams_chunks_to_one_client_on_port_81(rig):
    camera = rig.camera("esp32-1")
    assert (camera.http_url, camera.rtsp_url) == (f"http://{camera.address}:81/stream", "")
    chunked(rig, camera.name)
    assert get(rig, camera.name)[0].status == 503
    with pytest.raises(ConnectionRefusedError):
        Client(rig, camera.name)


def test_a_plugin_adds_a_model_and_a_quirk_and_a_silent_session_times_out(rig):
    silent, lively = Client(rig, "hasty-1").play(), Client(rig, "hasty-1").play()
    assert silent.url.endswith("/live")
    assert silent.played.header("X-Megapixels") == "99"

    def closed():
        lively.socket.sendall(b"$\x01\x00\x08\x80\xc9\x00\x01abcd")  # a receiver report
        return select.select([silent.socket], [], [], 0.1)[0] and not silent.socket.recv(1 << 20)

    wait_until(closed, 15)
    assert lively.ask("OPTIONS").status == 200


def test_a_session_that_times_out_in_a_stall_stays_open_and_silent(rig):
    def ended():
        turns = (it for event in rig.record().events(Turns) for it in event.turns)
        return any((it.camera, it.fate) == ("hasty-2", "ended") for it in turns)

    old = Client(rig, "hasty-2").play(udp=True)
    old.video(1)
    with rig.inject(Stall("hasty-2")):
        wait_until(ended, 15)
    Client(rig, "hasty-2").play().video(20)
    assert not select.select([old.socket], [], [], 0)[0]
    assert old.ask("GET_PARAMETER").status == 454
    assert old.socket.recv(1) == b""  # having spoken, it is timed out like any other
