import json

import pytest
from ruamel.yaml import YAML

from tests.rigs import camrig, write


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
    assert [camera["ffmpeg"]["inputs"][0]["path"] for camera in frigate.values()] == urls


def test_motion_gets_a_file_for_each_camera_and_a_users_own_is_kept(cameras, tmp_path):
    own = tmp_path / "motion.d" / "bird-1.conf"
    assert cameras("motion").stdout == cameras("motion").stdout
    assert f"camera {own}\n" in cameras("motion").stdout
    own.write_text("mine")
    refused = cameras("motion")
    assert (refused.returncode, own.read_text()) == (2, "mine")
    assert "--dir" in refused.stderr
