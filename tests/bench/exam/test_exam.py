import json
import subprocess

import pytest

from camrig import CameraFault, Fault
from camrig.bench.exam import paper, rows
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirks import Quirk
from tests.rigs import camrig
from tests.support import require

INPUT = ["-probesize", "32", "-i", "$CAMRIG_RTSP_URL"]
PLUGIN = """
from typing import Literal
from camrig import CameraFault
from camrig.emulator.effects import HoldFrames, ShutDown
from camrig.firmware_stubs.message import Reply
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirks import Quirk

class Mine(CameraModel):
    name = "my-model"
    rtsp_paths = {"main": "/live"}

class Refusal(Quirk):
    name = "my-refusal"
    transport = "tcp"

    def answer(self, answer, request, device):
        return Reply(503) if request.method == "PLAY" else answer

class Hiccup(CameraFault):
    fault: Literal["my-hiccup"] = "my-hiccup"

    def on(self, camera):
        return [HoldFrames(camera)]

class Crash(CameraFault):
    fault: Literal["my-crash"] = "my-crash"

    def on(self, camera):
        return [ShutDown(camera)]
"""


def sit(tmp_path, *arguments):
    require("ffmpeg")
    short = ["--patience", "10s", "--for", "2s", "--lead", "8s", "--json"]
    done = camrig("exam", *short, "--out", tmp_path / "run", *arguments)
    assert done.stdout, done.stderr
    return done.returncode, {row["row"]: row for row in json.loads(done.stdout)["rows"]}


def survived(marks):
    return {name: mark["survived"] for name, mark in marks.items()}


def test_default_ffmpeg_hangs_on_a_stall_and_a_reboot(tmp_path):
    """The stall is as long as in a whole exam, so the camera's session times out meanwhile."""
    command = ["ffmpeg", *INPUT, "-c", "copy", "$CAMRIG_CAMERA.mkv"]
    only = "--only=stall,reboot,chunked,other-channels,rtp-loss"
    status, marks = sit(tmp_path, "--for=66s", only, "--", *command)
    assert survived(marks) == {
        "generic": "yes",
        "chunked": "not exercised",
        "other-channels": "yes",
        "rtp-loss": "yes",
        "reboot": "no",
        "stall": "no",
    }
    assert marks["chunked"]["note"] == "needs HTTP"
    assert "exited" not in marks["stall"]["note"] + marks["reboot"]["note"]
    assert status == camrig("check", tmp_path / "run").returncode == 1


def test_a_time_out_and_restart_survive_both(tmp_path):
    command = ["ffmpeg", "-rtsp_transport", "tcp", "-timeout", "1500000", *INPUT, "-c", "copy"]
    only = "--only=stall,reboot,stale-session,rtp-loss"
    _, marks = sit(tmp_path, "--for=6s", only, "--restart", *command, "$CAMRIG_CAMERA-$$.ts")
    assert marks.pop("rtp-loss")["note"] == "needs RTP over UDP"
    assert marks.pop("stale-session")["survived"] != "not exercised"
    assert set(survived(marks).values()) == {"yes"}
    assert all("exited" in marks[row]["note"] for row in ("stall", "reboot"))


def test_a_plugins_model_quirk_and_fault_get_rows_and_reading_is_enough(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    options = ["--plugin", tmp_path / "mine.py", "--only", "my-*"]
    status, marks = sit(tmp_path, *options, "ffmpeg", *INPUT, "-f", "null", "-")
    assert survived(marks) == {
        "generic": "yes",
        "my-model": "yes",
        "my-refusal": "no",
        "my-hiccup": "yes",
        "my-crash": "no",
    }
    assert status == camrig("check", tmp_path / "run", cwd="/").returncode == 1


def test_a_recorder_that_does_nothing_fails_and_exercises_nothing(tmp_path):
    status, marks = sit(
        tmp_path, "--patience=1s", "--lead=1s", "--only=stall,unplug", "--once", "sleep", "99"
    )
    assert survived(marks) == {"generic": "no", "stall": "not exercised", "unplug": "not exercised"}
    assert status == 1


def test_everything_registered_has_a_row_that_makes_a_valid_scenario(monkeypatch):
    for kind in (Quirk, CameraModel):  # the exam adds its own
        monkeypatch.setattr(kind, "family", dict(kind.family))
    faults = {name for name, kind in Fault.family.items() if issubclass(kind, CameraFault)}
    network = {"partition", "zone-outage", "unplug", "flap", "reset", "impair"}
    everything = rows.choose([], [])
    assert {row.name for row in everything} >= {
        *Quirk.family,
        *CameraModel.family,
        *faults,
        *network,
    }
    scenario, _ = paper.set_paper(
        everything, paper.Recorder("x", False, False), [], "150s", "75s", None, []
    )
    assert scenario.duration == 240


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        (["echo", "$CAMRIG_URL", "a  $HOME; `b`", "${CAMRIG_URL}_x"], "u&v a  $HOME; `b` u&v_x"),
        (["sh", "-c", "echo $CAMRIG_URL"], "u&v"),
        (["echo $CAMRIG_URL | tr u w"], "w&v"),
        (["cat", "script.txt"], "found"),
    ],
)
def test_how_the_command_is_read(words, printed, tmp_path, monkeypatch):
    (tmp_path / "script.txt").write_text("found")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAMRIG_URL", "u&v")
    output = subprocess.check_output(paper.shell_command(words), shell=True, cwd="/", text=True)
    assert output.strip() == printed


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "give the recorder's command"),
        (["--only", "stal", "true"], 'did you mean "stall"'),
        (["--patience", "9", "true"], "needs a unit"),
        (["--files", "/x/*", "true"], "below the directory"),
        (["ffmpeq"], 'cannot run "ffmpeq"'),
        (["true", "-i", ""], "quote it"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(arguments, said, tmp_path):
    done = camrig("exam", *arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert said in done.stderr
