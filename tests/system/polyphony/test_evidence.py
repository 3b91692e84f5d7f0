import re
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import av
import msgspec
import numpy as np
import pytest
import simplejpeg
import urllib3

from camrig.errors import UsageError
from camrig.system import streams
from camrig.system.polyphony import Unavailable, Worker, evidence
from camrig.system.polyphony.harmonic.handler import Pyramid
from camrig.system.polyphony.worker import in_background
from camrig.system.streams.video import Format
from camrig.system.swank.alert import Alert
from tests.support import CAMRIG, wait_until
from tests.system.streams.conftest import server  # noqa: F401
from tests.system.streams.servers import Server
from tests.system.swank.conftest import camera, serve  # noqa: F401

START = 1_700_000_000


def alert(**changes):
    fields = {"id": "0123456789abcdef", "camera": "door", "start": START + 8, "end": START + 10}
    fields |= {"decided": START + 15, "threat": 0.9, "region": (0.25, 0.25, 0.75, 0.75)}
    return msgspec.json.encode(Alert(**fields | changes))


@pytest.fixture
def store(tmp_path):
    """Twenty seconds at five pictures a second, whose brightness is ten times the time."""
    with streams.open(tmp_path / "store") as opened:
        for number in range(100):
            picture = simplejpeg.encode_jpeg(np.full((48, 240, 3), 2 * number, np.uint8))
            taken = START * 10**9 + number * 200_000_000
            opened.channel("door").put(picture, taken, mark=Format.MJPEG)
    return str(tmp_path / "store")


@contextmanager
def receiver(directory, store, margin):
    command = [CAMRIG, "system", "queue", "evidence", "--streams", store, "--out", "out"]
    command += ["--margin", margin, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE) as process:
        try:
            yield re.search(r"http://127\S+", process.stderr.readline().decode())[0]
        finally:
            process.terminate()


def test_a_posted_alert_becomes_a_clip_and_a_contact_sheet(tmp_path, queue, store, monkeypatch):
    monkeypatch.setenv("CAMRIG_WEBHOOK_TOKEN", "sesame")
    with receiver(tmp_path, "store", "3s") as url:

        def post(body, token="sesame", **headers):
            headers["Authorization"] = f"Bearer {token}"
            return urllib3.request("POST", url, body=body, headers=headers, timeout=30).status

        assert post(alert(), "wrong") == 401
        assert post(alert(), Origin="http://127.0.0.1") == 403
        assert post(alert(id="../../elsewhere")) == post(b"{}") == 400
        assert post(alert()) == post(alert()) == 202
    with in_background(Worker(queue)):
        wait_until(lambda: not queue.counts().pending, 60)
    assert queue.dead() == []

    out = tmp_path / "out/0123456789abcdef"
    with av.open(out / "clip.mp4") as clip:
        times = [frame.to_ndarray(format="rgb24").mean() / 10 for frame in clip.decode(video=0)]
    assert times == pytest.approx(np.arange(5, 12.9, 0.2), abs=0.25)
    level = max(int(path.name) for path in (out / "sheet_files").iterdir())
    tiles = {
        path.name: simplejpeg.decode_jpeg(path.read_bytes()).astype(int)
        for path in (out / f"sheet_files/{level}").iterdir()
    }
    assert tiles["0_0.jpeg"][20, 100] == pytest.approx([50] * 3, abs=3)
    outlined = [each for each in tiles.values() if (each[..., 0] - each[..., 1] > 120).any()]
    assert 1 <= len(outlined) <= 4
    assert "sheet" in (out / "index.html").read_text()


def test_an_export_waits_for_footage_and_says_when_there_is_none(tmp_path, store):
    exporter = evidence.Exporter(store, str(tmp_path / "out"))
    with pytest.raises(Unavailable, match="footage will be complete"):
        evidence.handle(exporter.task(alert(end=time.time())))
    with pytest.raises(streams.NoVideo):
        evidence.handle(exporter.task(alert(start=START + 900, end=START + 901)))
    assert not (tmp_path / "out").exists()
    with pytest.raises(UsageError, match="CAMRIG_STREAMS_TOKEN"):
        evidence.Exporter("tcp://secret@127.0.0.1:1", "out")
    with pytest.raises(UsageError, match="tcp://HOST:PORT"):
        evidence.Exporter("http://127.0.0.1:1", "out")


def test_an_export_that_its_twin_overtakes_succeeds(tmp_path, store, monkeypatch):
    task, draw = evidence.Exporter(store, str(tmp_path / "out")).task(alert()), Pyramid.draw

    def overtaken(*arguments):
        monkeypatch.undo()
        evidence.handle(task)
        draw(*arguments)

    monkeypatch.setattr(Pyramid, "draw", overtaken)
    evidence.handle(task)
    (folder,) = (tmp_path / "out").iterdir()
    assert (folder / "index.html").exists()
    assert not list(folder.glob(".*"))


def test_a_store_that_is_shutting_down_costs_an_export_no_attempt(tmp_path, store, monkeypatch):
    closed = streams.open(store, readonly=True)
    closed.close()
    monkeypatch.setattr(streams, "open", lambda *_, **__: closed)
    with pytest.raises(Unavailable, match="closed"):
        evidence.handle(evidence.Exporter(store, str(tmp_path / "out")).task(alert()))


def test_a_live_alert_is_exported_from_a_server(tmp_path, queue, monkeypatch, request):
    recorder = request.getfixturevalue("server")
    monkeypatch.setenv("CAMRIG_STREAMS_TOKEN", recorder.token.read_text().strip())
    monkeypatch.setenv("CAMRIG_WEBHOOK_TOKEN", "sesame")
    with receiver(tmp_path, recorder.url, "1s") as url:
        cameras = {"gate": request.getfixturevalue("camera")(intruder=True)}
        swank = request.getfixturevalue("serve")(
            cameras, record=recorder.url, webhook=url, quorum=2
        )
        sighting = swank.wait_sighting("gate")
        assert swank.confirm(sighting, quorum=2).alert
        [delivery] = wait_until(queue.get, 30, "the alert")

    def exported():
        with suppress(Unavailable):
            return evidence.handle(delivery.task.text) is None

    monkeypatch.setattr(evidence, "_SETTLING", 2)

    def recorded():
        with recorder.open() as store, suppress(streams.StreamsError):
            end = round((sighting.end + 1) * 1e9)
            return list(store.channel("gate", create=False).get(end, streams.NOW))

    wait_until(recorded, 40, "the footage")
    wait_until(exported, 40, "the export")
    out = tmp_path / "out" / sighting.id
    with av.open(out / "clip.mp4") as clip:
        pictures = [frame.to_ndarray(format="gray") for frame in clip.decode(video=0)]
    assert any(picture[110].min() < 40 for picture in pictures), "no figure in the clip"
    assert (out / "sheet.dzi").exists()
    assert (out / "index.html").exists()

    shutil.rmtree(out)
    recorder.kill()
    with pytest.raises(Unavailable, match=r"127\.0\.0\.1"):
        evidence.handle(delivery.task.text)


def test_footage_that_a_recorder_held_back_is_waited_for(tmp_path, monkeypatch, request):
    recorder = Server(tmp_path / "store")
    request.addfinalizer(recorder.kill)
    monkeypatch.setenv("CAMRIG_STREAMS_TOKEN", recorder.token.read_text().strip())
    monkeypatch.setattr(evidence, "_BACKLOG", 60)
    picture = simplejpeg.encode_jpeg(np.zeros((48, 240, 3), np.uint8))

    def record(seconds):
        with recorder.open() as opened:
            for second in seconds:
                opened.channel("held").put(picture, (START + second) * 10**9, mark=Format.MJPEG)

    record(range(7))
    (backlog := threading.Timer(1, record, [range(7, 20)])).start()
    evidence.handle(evidence.Exporter(recorder.url, str(tmp_path), 3).task(alert(camera="held")))
    backlog.join()
    with av.open(tmp_path / "0123456789abcdef/clip.mp4") as clip:
        assert len(list(clip.decode(video=0))) == 8
