import json
import re
from urllib.parse import unquote

import pytest
from ruamel.yaml import YAML

from camrig import Rig
from tests.rigs import camrig, scenario, site, write
from tests.support import require


@pytest.fixture
def cameras(tmp_path):
    groups = {"gate.a": {"model": "dahua", "password": "p: #{x}"}, "bird": {"model": "esp32"}}
    file = write(tmp_path, {"yard": {"cameras": groups}})
    return lambda form: camrig("cameras", file, "--format", form, cwd=tmp_path)


def test_go2rtc_and_frigate_get_each_cameras_best_url(cameras):
    gate, bird = json.loads(cameras("json").stdout)
    urls = [gate["rtsp_url"], bird["http_url"]]
    streams = YAML().load(cameras("go2rtc").stdout)["streams"]
    assert streams == dict(zip(["gate.a-1", "bird-1"], urls, strict=True))
    frigate = YAML().load(cameras("frigate").stdout)["cameras"]
    assert list(frigate) == ["gate_a-1", "bird-1"]
    paths = [camera["ffmpeg"]["inputs"][0]["path"] for camera in frigate.values()]
    assert [*map(unquote, paths)] == [*map(unquote, urls)]


def test_frigate_is_told_to_keep_all_that_it_records(cameras):
    assert YAML().load(cameras("frigate").stdout)["record"]["retain"] == {"days": 1, "mode": "all"}


def test_a_password_with_punctuation_gets_through_frigate_to_ffmpeg(tmp_path):
    zones = site(count=1)
    zones["site"]["cameras"]["cam"]["password"] = "p@ss: #{x}+50%"
    listed = camrig("cameras", write(tmp_path, zones), "--format", "frigate")
    path = YAML().load(listed.stdout)["cameras"]["cam-1"]["ffmpeg"]["inputs"][0]["path"]
    assert not re.search(r"://[\w-]+:|[{}]", path), "Frigate would encode or expand that"
    with Rig(scenario(zones), out=tmp_path / "run") as rig:
        probe = rig.host("box").run([require("ffprobe"), "-rtsp_transport", "tcp", path])
    assert probe.returncode == 0


def test_motion_gets_a_file_for_each_camera_and_a_users_own_is_kept(cameras, tmp_path):
    own = tmp_path / "motion.d" / "bird-1.conf"
    assert cameras("motion").stdout == cameras("motion").stdout
    assert f"camera {own}\n" in cameras("motion").stdout
    own.write_text("mine")
    refused = cameras("motion")
    assert (refused.returncode, own.read_text()) == (2, "mine")
    assert "--dir" in refused.stderr
