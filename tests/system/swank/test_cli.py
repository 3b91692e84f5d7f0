import csv
import io
import socket
import subprocess
import sys

import av
import pytest
import simplejpeg

from camrig.system.swank.keys import Keys
from tests.support import CAMRIG
from tests.system.swank.world import CONTENT_TYPES, video


@pytest.fixture
def swank(tmp_path):
    (tmp_path / "cameras.csv").write_text("name,url\na,http://localhost:1/\n")

    def run(*words):
        command = [CAMRIG, "system", "swank", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    return run


def test_a_port_in_use_is_named(swank):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = swank("serve", "--cameras=cameras.csv", "--listen", address)
    assert (done.returncode, f"cannot listen on {address}" in done.stderr) == (2, True)


def test_a_detector_that_does_not_load_is_refused(swank):
    done = swank("serve", "--cameras=cameras.csv", "--detector=nowhere:detect")
    assert (done.returncode, "No module named 'nowhere'" in done.stderr) == (2, True)


@pytest.mark.parametrize("packing", CONTENT_TYPES)
def test_probe_saves_pictures(swank, camera, tmp_path, packing):
    assert swank("probe", camera(packing).url, "--frames=4", "--save=out").returncode == 0
    saved = [simplejpeg.decode_jpeg(one.read_bytes()) for one in (tmp_path / "out").iterdir()]
    assert [one.shape for one in saved] == [(180, 320, 3)] * 4


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_probe_says_why_not_and_keeps_the_password(swank, scheme):
    done = swank("probe", f"{scheme}://admin:s3cret@127.0.0.1:1/video?password=s3cret")
    assert (done.returncode, "refused" in done.stderr) == (1, True)
    assert "s3cret" not in done.stdout + done.stderr


@pytest.mark.parametrize(("intruder", "reported"), [(True, "yes"), (False, "no")])
def test_detect_prints_each_chunk(swank, tmp_path, intruder, reported):
    (tmp_path / "clip.ts").write_bytes(video("mpegts", intruder))
    rows = list(csv.DictReader(swank("detect", "clip.ts", "--interval=500ms").stdout.splitlines()))
    assert [list(row) for row in rows] == [["start", "end", "threat", "reported"]] * 4
    assert {row["reported"] for row in rows} == {reported}


def test_detect_times_a_raw_stream_by_its_own_frame_rate(swank, tmp_path):
    (tmp_path / "clip.ts").write_bytes(video("mpegts", True))
    (tmp_path / "clip.h264").write_bytes(video("annexb", True))
    raw, timed = (swank("detect", name, "--interval=500ms") for name in ["clip.h264", "clip.ts"])
    assert raw.stdout == timed.stdout != ""


def test_detect_refuses_what_is_no_video(swank):
    done = swank("detect", "cameras.csv")
    assert (done.returncode, done.stdout, "cameras.csv" in done.stderr) == (2, "", True)


def test_detect_outlives_its_detector(swank, tmp_path):
    (tmp_path / "clip.ts").write_bytes(video("mpegts", True))
    done = swank("detect", "clip.ts", "--interval=1s", "--detector=os:_exit")
    assert "the detector failed 3 times" in done.stderr
    assert (done.returncode, "none of clip.ts could be judged" in done.stderr) == (1, True)


def test_detect_judges_what_comes_after_time_starts_over(swank, tmp_path):
    (tmp_path / "joined.ts").write_bytes(video("mpegts", False) + video("mpegts", True))
    rows = csv.DictReader(swank("detect", "joined.ts", "--interval=500ms").stdout.splitlines())
    assert [row["reported"] for row in rows] == ["no"] * 4 + ["yes"] * 4


def test_detect_reads_a_file_whose_title_is_not_utf_8(swank, tmp_path):
    with (
        av.open(io.BytesIO(video("mpegts", True))) as clip,
        av.open(tmp_path / "a.mkv", "w") as out,
    ):
        out.metadata["title"] = "Camera"
        stream = out.add_stream_from_template(clip.streams.video[0])
        for packet in filter(lambda one: one.size, clip.demux()):
            packet.stream = stream
            out.mux(packet)
    (tmp_path / "b.mkv").write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"Came", b"Cam\xe9"))
    assert swank("detect", "b.mkv", "--interval=500ms").stdout.count("yes") == 4


def test_revoking_in_the_wrong_directory_is_no_success(swank, tmp_path):
    done = swank("key", "ann", "--revoke")
    assert (done.returncode, "give the server's --data" in done.stderr) == (2, True)
    key, keys = swank("key", "Ann").stdout.strip(), Keys(tmp_path / "swank-data")
    assert keys.check(key) == ("ann", False)
    assert (swank("key", "ann", "--revoke").returncode, keys.check(key)) == (0, None)


def test_probe_does_not_blame_the_camera_for_a_picture_that_it_cannot_save(swank, camera):
    done = swank("probe", camera().url, "--save=cameras.csv/out")
    assert (done.returncode, "cannot save cameras.csv/out" in done.stderr) == (2, True)


def test_the_client_and_the_command_line_load_nothing_heavy():
    code = "import sys, camrig.system.swank.client, camrig.system.swank.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"av", "numpy", "aiohttp"} & set(loaded)


def test_a_name_that_cannot_be_recorded_is_refused(swank, tmp_path):
    (tmp_path / "long.csv").write_text(f"name,url\n{'门' * 40},http://localhost:1/\n", "utf-8")
    (tmp_path / "token").write_text("for-tests-only-0123456789")
    options = "--record=tcp://127.0.0.1:1", "--record-token-file=token"
    done = swank("serve", "--cameras=long.csv", *options)
    assert (done.returncode, "cannot name a channel" in done.stderr) == (2, True), done.stderr
