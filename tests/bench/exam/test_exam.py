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


def sit(tmp_path, *arguments):
    require("ffmpeg")
    short = ["--patience", "10s", "--for", "2s", "--json"]
    done = camrig("exam", *short, "--out", tmp_path / "run", *arguments)
    assert done.stdout, done.stderr
    return done.returncode, {row["row"]: row for row in json.loads(done.stdout)["rows"]}


def survived(marks):
    return {name: mark["survived"] for name, mark in marks.items()}


def test_default_ffmpeg_hangs_on_a_reboot(tmp_path):
    command = ["ffmpeg", *INPUT, "-c", "copy", "$CAMRIG_CAMERA.mkv"]
    status, marks = sit(tmp_path, "--only", "reboot,chunked,near-wrap", "--", *command)
    assert survived(marks) == {
        "generic": "yes",
        "chunked": "not exercised",
        "near-wrap": "yes",
        "reboot": "no",
    }
    assert "exited" not in marks["reboot"]["note"]
    assert status == camrig("check", tmp_path / "run").returncode == 1


def test_a_time_out_and_restart_survive_it_even_with_no_files(tmp_path):
    command = ["ffmpeg", "-rtsp_transport", "tcp", "-timeout", "1500000", *INPUT, "-f", "null", "-"]
    status, marks = sit(tmp_path, "--only", "stall,reboot", "--restart", "--", *command)
    assert (status, set(survived(marks).values())) == (0, {"yes"})
    assert "exited" in marks["reboot"]["note"]


def test_a_recorder_that_does_nothing_fails_and_exercises_nothing(tmp_path):
    status, marks = sit(tmp_path, "--patience=1s", "--only=stall,unplug", "--once", "sleep", "99")
    assert survived(marks) == {"generic": "no", "stall": "not exercised", "unplug": "not exercised"}
    assert status == 1


def test_everything_registered_has_a_row_that_makes_a_valid_scenario():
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
        everything, paper.Recorder("x", False, False), [], "150s", "75s", []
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
