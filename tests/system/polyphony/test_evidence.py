import os
import re
import subprocess
import time

import av
import msgspec
import numpy as np
import pytest
import simplejpeg
import urllib3

from camrig.errors import UsageError
from camrig.system import streams
from camrig.system.polyphony import Unavailable, Worker, evidence
from camrig.system.polyphony.worker import in_background
from camrig.system.streams.video import Format
from camrig.system.swank.alert import Alert
from tests.support import CAMRIG, wait_until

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


def test_a_posted_alert_becomes_a_clip_and_a_contact_sheet(tmp_path, queue, store):
    command = [CAMRIG, "system", "queue", "evidence", "--streams", "store", "--out", "out"]
    command += ["--margin", "3s", "--listen", "127.0.0.1:0"]
    env = os.environ | {"CAMRIG_WEBHOOK_TOKEN": "sesame"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as receiver:
        try:
            url = re.search(r"http://127\S+", receiver.stderr.readline().decode())[0]

            def post(body, token="sesame", **headers):
                headers["Authorization"] = f"Bearer {token}"
                return urllib3.request("POST", url, body=body, headers=headers, timeout=30).status

            assert post(alert(), "wrong") == 401
            assert post(alert(), Origin="http://127.0.0.1") == 403
            assert post(alert(id="../../elsewhere")) == post(b"{}") == 400
            assert post(alert()) == post(alert()) == 202
        finally:
            receiver.terminate()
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
