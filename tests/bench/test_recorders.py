"""Real recorders in real rigs."""

import json
import shutil
from pathlib import Path

import av
import pytest

from camrig import Reboot, Rig
from tests.rigs import SMALL, camrig, checks, scenario, site, write
from tests.support import require

EXAMPLES = Path(__file__).parents[2] / "examples"
FFMPEG = "ffmpeg -nostdin -v warning -rtsp_transport tcp -probesize 32 -i $CAMRIG_RTSP_URL -c copy"


@pytest.mark.parametrize("recorder", ["ffmpeg", "motion"])
def test_the_example_passes(recorder, tmp_path):
    require(recorder)
    done = camrig("run", EXAMPLES / f"{recorder}.yaml", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "slowest to resume" in checks(tmp_path / "run")["recordings"]["detail"]


def cut(source, path, frames):
    with av.open(source) as old, av.open(path, "w") as new:
        track = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size and number not in frames:
                packet.stream = track
                new.mux(packet)


def test_exported_footage_is_audited_exactly(tmp_path):
    require("ffmpeg")
    recorder = {"each": "cam-*", "command": f"{FFMPEG} $CAMRIG_CAMERA.mkv"}
    file = write(tmp_path, site({"rec": recorder}, 2), duration="9s")
    run, export = tmp_path / "run", tmp_path / "export"
    camrig("run", file, "--out", run)
    shutil.copytree(run / "hosts/box", export)
    assert camrig("check", run, "--files", export).returncode == 0

    cut(run / "hosts/box/cam-1.mkv", export / "cam-1.mkv", range(8, 45))
    assert "cam-1 lacks 37 frames (3.7 s)" in camrig("check", run, "--files", export).stdout
    accounts = json.loads(camrig("check", run, "--files", export, "--cameras", "--json").stdout)
    lost = [[gap["frames"] for gap in a["gaps"] if gap["kind"] == "unexplained"] for a in accounts]
    assert lost == [[37], []]

    shutil.copy(run / "hosts/box/cam-1.mkv", export / "cam-2.mkv")
    shutil.copy(run / "hosts/box/cam-2.mkv", export / "cam-1.mkv")
    swapped = camrig("check", run, "--files", export)
    assert swapped.returncode == 1
    assert "of cam-1, filed under the wrong camera, cam-2" in swapped.stdout


def test_a_recorder_that_never_returns_after_a_reboot_fails(tmp_path):
    require("ffmpeg")
    recorder = {"each": "cam-*", "command": f"{FFMPEG} -flush_packets 1 $CAMRIG_CAMERA.ts"}
    rig = scenario(
        site({"rec": recorder}, 2),
        duration=2,
        faults=[Reboot("cam-1", at=1)],
        checks=[{"check": "recordings", "max-gap": 3}],
    )
    with Rig(rig, out=tmp_path / "run") as rig:
        rig.camera("cam-1").wait_recorded("*.ts")
        rig.camera("cam-2").wait_recorded(rig.host("box").directory / "*.ts")
        with pytest.raises(TimeoutError, match="of 0 files"):
            rig.camera("cam-1").wait_recorded("*.mp4", timeout=0.2)
        with pytest.raises(AssertionError, match=r"fail: recordings: 1 of 2 .*\n *cam-1 lacks"):
            rig.play()


def test_a_ramp_finds_the_recorders_limit(tmp_path):
    require("ffmpeg")
    command = f"{FFMPEG} -f null -"
    zones = site({"rec": {"each": "cam-[1-4]", "command": command, "restart": "always"}})
    ramp = {"step": 2, "every": "8s"}
    zones["site"]["cameras"] = {"cam": {"count": 6, "video": SMALL, "ramp": ramp}}
    file = write(tmp_path, zones, duration="19s", checks=[{"check": "delivered"}])
    done = camrig("run", file, "--out", tmp_path / "run")
    assert "took 4 cameras cleanly" in done.stdout, done.stdout + done.stderr
