"""Swank against the rig's cameras, with their passwords and quirks, and into Streams."""

import json
import signal
import socket
import subprocess
import time
from dataclasses import replace

import av
import psutil
import pytest

from camrig import Rig
from camrig.system.swank.cameras import parse_camera
from camrig.system.swank.client import SECRET_VARIABLE, Client
from camrig.system.swank.passwords import authorization
from tests.rigs import SMALL, scenario
from tests.support import CAMRIG, wait_until
from tests.system.swank.world import SECRET, key

MJPEG_QUIRKS = ["dashed-boundary", "no-content-length", "chunked", "late-boundary", "jpeg-padding"]
GROUPS = {
    "locked": {"password": "s3cret"},
    "hevc": {"video": SMALL | {"codec": "h265"}},
    "bare": {"quirks": ["no-sprop"]},
    **{name: {"video": SMALL | {"codec": "mjpeg"}, "quirks": [name]} for name in MJPEG_QUIRKS},
}


def test_digest_gives_the_answer_in_rfc_2069s_manner_and_basic_is_a_last_resort():
    camera = parse_camera("gate", "http://Mufasa:CircleOfLife@localhost/dir/index.html")
    digest = 'Digest realm="testrealm@host.com", nonce="dcd98b7102dd2f0e8b11d0f600bfb0c093"'
    answer = authorization(camera, ['Basic realm="x"', digest])
    assert 'response="1949323746fe6a43ef61f9606e7febea"' in answer
    assert authorization(replace(camera, password="a"), ["Basic"]) == "Basic TXVmYXNhOmE="


def test_digest_prefers_sha_256_and_gives_the_answer_in_rfc_7616(monkeypatch):
    ours = "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    monkeypatch.setattr("secrets.token_hex", lambda _: ours)
    camera = parse_camera("gate", "http://localhost/dir/index.html", "Mufasa", "Circle of Life")
    offers = [
        f'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm={algorithm}, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"'
        for algorithm in ["MD5", "SHA-256"]
    ]
    answer = authorization(camera, [*offers, 'Bearer realm="other"'])
    assert "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1" in answer
    assert r'username="site\\ann"' in authorization(replace(camera, user=r"site\ann"), offers)


def test_probe_reads_what_real_cameras_send(tmp_path):
    groups = {name: {"count": 1, "video": SMALL} | its for name, its in GROUPS.items()}
    zones = {"site": {"cameras": groups, "hosts": {"box": {}}}}
    urls = [f"http://{name}-1/video" for name in [*MJPEG_QUIRKS, "hevc"]]
    urls += ["rtsp://hevc-1/main", "rtsp://bare-1/main"]
    urls += ["http://admin:s3cret@locked-1/video", "rtsp://admin:s3cret@locked-1/main"]
    wrong = [url.replace("s3cret", "wr0ng") for url in urls[-2:]]
    with Rig(scenario(zones), out=tmp_path / "run") as rig:
        for url in urls + wrong:
            done = rig.host("box").run(f"camrig system swank probe {url} 2>&1", check=False)
            said = "refused the user or password" if url in wrong else "Swank can read"
            assert said in done.stdout, url
            assert not any(word in done.stdout for word in ["s3cret", "wr0ng", "damaged"])


def test_rtsp_cameras_are_watched_and_recorded_and_their_password_shows_nowhere(tmp_path):
    names = ["locked", "hevc", "chunked"]  # one of each codec
    groups = {name: {"video": SMALL} | GROUPS[name] | {"password": "s3cret"} for name in names}
    urls = {f"{name}-1": f"rtsp://admin:s3cret@{name}-1/main" for name in names}
    listed = urls | {"wrong": "rtsp://admin:s3cret-too@hevc-1/main"}
    listing = "name,url\n" + "".join(f"{name},{url}\n" for name, url in listed.items())
    store = "camrig system streams serve --listen 127.0.0.1:7400"
    serve = (
        "printenv LIST > list.csv; exec camrig system swank serve --cameras list.csv --interval 1s"
        " --listen 0.0.0.0:8080 --record tcp://127.0.0.1:7400"
        " --record-token-file streams-data/token"
    )
    env = {SECRET_VARIABLE: SECRET, "LIST": listing}
    run = {
        "streams": {"command": store, "ready": {"port": 7400}},
        "swank": {"command": serve, "after": ["box/streams"], "env": env},
    }
    run["swank"]["ready"] = {"log": "serving spotters"}
    groups = {name: its | {"count": 1} for name, its in groups.items()}
    zones = {"site": {"cameras": groups, "hosts": {"box": {"run": run}}}}
    with Rig(scenario(zones), out=tmp_path / "run") as rig:
        box = rig.host("box")
        operator = Client("http://{}:{}".format(*box.forward("box", 8080)), key("o", True))

        def health():
            return {one["name"]: one for one in operator.status()["cameras"]}

        def frames_recorded(name):
            if box.run(
                f"camrig system streams export {name} -o {name}.mp4", check=False
            ).returncode:
                return 0
            with av.open(box.directory / f"{name}.mp4") as clip:
                return sum(not picture.is_corrupt for picture in clip.decode(video=0))

        for name in urls:
            wait_until(lambda n=name: health().get(n, {}).get("judged", 0) > 2, 30, name)
            wait_until(lambda n=name: frames_recorded(n) >= 10, 30, f"a clip of {name}")
        wait_until(lambda: "refused the user" in health()["wrong"]["problem"], what="the refusal")
        assert operator.status()["unrecorded"] == 0
        titles = [
            one.info["cmdline"]
            for one in psutil.process_iter(["name", "cmdline"])
            if one.info["name"] in ("reader", "guardian")
        ]
        assert titles
        assert "s3cret" not in json.dumps([operator.status(), titles])
    logs = "".join(path.read_text() for path in (tmp_path / "run").rglob("*swank*.log"))
    assert "lost camera wrong" in logs
    assert "s3cret" not in logs


@pytest.fixture
def streams(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [CAMRIG, "system", "streams", "serve", "--listen", address]
    with subprocess.Popen(command, cwd=tmp_path) as server:
        try:
            wait_until((tmp_path / "streams-data/token").exists, 30, "the token")
            yield server, f"tcp://{address}"
        finally:
            server.kill()


def test_cameras_are_recorded_and_a_stopped_server_stalls_nothing(camera, serve, streams, tmp_path):
    server, url = streams
    cameras = {name: camera(name, intruder=True) for name in ["mpegts", "annexb", "jpeg"]}
    swank = serve(cameras, record=url, record_token_file="streams-data/token")
    swank.wait_sighting("mpegts")
    server.send_signal(signal.SIGSTOP)
    for name in cameras:
        swank.wait_sighting(name, after=time.time())
    server.send_signal(signal.SIGCONT)
    for name in cameras:
        export = [CAMRIG, "system", "streams", "export", name, "-o", f"{name}.mp4"]
        wait_until(lambda: not subprocess.call(export, cwd=tmp_path), 30, "a clip")  # noqa: B023
        with av.open(tmp_path / f"{name}.mp4") as clip:
            assert {picture.width for picture in clip.decode(video=0)} == {320}
        assert swank.operator.status()["unrecorded"] == 0


def test_a_stop_waits_for_the_recording(camera, serve, streams, tmp_path):
    server, url = streams
    server.send_signal(signal.SIGSTOP)
    options = {"record": url, "record_token_file": "streams-data/token"}
    swank = serve({"gate": camera(intruder=True)}, **options)
    swank.wait_sighting("gate")
    swank.guardian.terminate()
    with pytest.raises(subprocess.TimeoutExpired):
        swank.guardian.wait(0.5)
    server.send_signal(signal.SIGCONT)
    assert swank.guardian.wait(20) == 0
    export = [CAMRIG, "system", "streams", "export", "gate", "-o", "gate.mp4"]
    wait_until(lambda: not subprocess.call(export, cwd=tmp_path), 30, "a clip")
