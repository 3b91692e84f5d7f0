"""Soaks, replays and shrinking, of real programs with planted bugs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from camrig import load
from tests.rigs import IDLE, camrig, checks, site, write
from tests.support import require

# It takes SIGUSR2 badly, but only after a SIGUSR1.
FRAGILE = """
import signal
seen = set()
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGUSR2})
print("up", flush=True)
while True:
    seen.add(number := signal.sigwait({signal.SIGUSR1, signal.SIGUSR2}))
    if number == signal.SIGUSR2 and signal.SIGUSR1 in seen:
        print("BUG", flush=True)
"""
QUICK = {"storm": "2s", "calm": "4s", "every": "500ms"}


def faults_of(run):
    return [fault["label"] for fault in json.loads((run / "result.json").read_text())["faults"]]


def test_a_soak_stops_at_the_first_failure_and_replays(tmp_path):
    menu = [{"fault": "unplug", "target": "cam-*", "pick": 1, "for": ["100ms", "1s"]}]
    # One recorder is sound; the other is gone for good after a while.
    run = {"sound": IDLE, "brief": "sleep 4"}
    path = write(
        tmp_path, site(run, 9), chaos=QUICK | {"faults": menu}, checks=[{"check": "running"}]
    )
    done = camrig("soak", path, "--duration", "1h", "--out", tmp_path / "first")
    assert done.returncode == 1, done.stderr
    assert list(checks(tmp_path / "first")) == ["running"]
    assert camrig("replay", tmp_path / "first", "--out", tmp_path / "again").returncode == 1
    first, again = faults_of(tmp_path / "first"), faults_of(tmp_path / "again")
    assert sorted(first[:2]) == sorted(again[:2]) != []
    schedules = [(tmp_path / name / "schedule.json").read_text() for name in ("first", "again")]
    assert schedules[0] == schedules[1]


def test_a_sound_program_passes_a_soak_and_is_not_shrunk(tmp_path):
    run = {"idle": {"command": IDLE, "restart": "always"}}
    path = write(tmp_path, site(run), chaos=QUICK, checks=[{"check": "running"}])
    done = camrig("soak", path, "--duration", "10s", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stdout
    assert faults_of(tmp_path / "run")
    refused = camrig("shrink", tmp_path / "run")
    assert (refused.returncode, "only a failure shrinks" in refused.stderr) == (2, True)


@pytest.mark.parametrize(("command", "more"), [("soak", {}), ("run", {"audit-live": True})])
def test_a_soak_or_its_trial_stops_below_its_floor_of_free_space(tmp_path, command, more):
    more = more | {"chaos": QUICK | {"min-free": "900000TB"}, "checks": [{"check": "running"}]}
    path = write(tmp_path, site({"idle": IDLE}), **more)
    assert camrig(command, path, "--duration", "1h", "--out", tmp_path / "run").returncode == 3
    assert "the disk had under" in checks(tmp_path / "run")["complete"]["detail"]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("count", [5, pytest.param(40, marks=pytest.mark.soak)])
def test_a_failure_of_two_faults_shrinks_to_those_two(tmp_path, count):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    command = 'python3 "$CAMRIG_SCENARIO_DIR/fragile.py"'
    faults = [{"fault": "unplug", "target": "box", "for": "200ms"} for _ in range(count)]
    for place, name in ((count // 4, "USR1"), (count * 3 // 4, "USR2")):
        faults[place] = {"fault": "kill", "target": "box/fragile", "signal": name}
    path = write(
        tmp_path,
        site({"fragile": {"command": command, "ready": {"log": "up"}}}),
        duration=f"{count // 4 + 2}s",
        faults=[fault | {"at": f"{250 * place}ms"} for place, fault in enumerate(faults)],
        # No trial is long enough for `resources` to pass.
        checks=[{"check": "log", "target": "box/fragile", "lacks": "BUG"}, {"check": "resources"}],
    )
    assert camrig("run", path, "--out", tmp_path / "run").returncode == 1
    done = camrig("shrink", tmp_path / "run", "--repeats", 2, "--out", tmp_path / "out")
    assert f"{count} faults shrank to 2; it failed 2 of 2 runs" in done.stdout, done.stderr
    assert [fault.signal for fault in load(tmp_path / "out/shrunk.yaml").faults] == ["USR1", "USR2"]

    def regression():
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path / "out"
        ).returncode

    assert regression() == 1
    (tmp_path / "fragile.py").write_text(FRAGILE.replace("BUG", "mended"))
    assert regression() == 0


# Records each GOP, of a second, into a file of its own, and keeps the last ten.
RETAINING = """
import av, os, urllib.request
stream, number = urllib.request.urlopen(os.environ["CAMRIG_HTTP_URL"]), 0
container = av.open(stream, options={"analyzeduration": "1"})
output = None
for packet in container.demux(video=0):
    if packet.is_keyframe:
        if output:
            output.close()
        number += 1
        output = open(f"cam-1-{number:04}.h264", "wb", buffering=0)
        if number > 10:
            os.remove(f"cam-1-{number - 10:04}.h264")
    output.write(bytes(packet))
"""


def test_footage_that_retention_deletes_is_not_lost_in_a_soak(tmp_path):
    (tmp_path / "rec.py").write_text(RETAINING)
    run = {"rec": {"each": "cam-1", "command": 'python3 "$CAMRIG_SCENARIO_DIR/rec.py"'}}
    zones = site(run, count=2)
    zones["site"]["cameras"]["cam"]["video"] = {"size": "160x90", "fps": 10, "gop": 10}
    chaos = QUICK | {"faults": [{"fault": "unplug", "target": "cam-2", "for": "1s"}]}
    check = {"check": "recordings", "target": "cam-1", "files": "*.h264", "max-gap": "8s"}
    path = write(tmp_path, zones, chaos=chaos, checks=[check])
    done = camrig("soak", path, "--duration", "24s", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stdout
    shutil.rmtree(tmp_path / "run/audited")
    assert camrig("check", tmp_path / "run").returncode in (1, 3)
    assert "lacks" in str(checks(tmp_path / "run")["recordings"]["evidence"])


def test_init_writes_a_workflow_that_uploads_no_scenario(tmp_path):
    assert camrig("init", tmp_path, "--workflow").returncode == 0
    workflow = YAML(typ="safe").load(tmp_path / ".github/workflows/camrig.yml")
    uploaded = workflow["jobs"]["soak"]["steps"][-1]["with"]["path"].split()
    names = {"report.html", "junit.xml", "result.json", "schedule.yaml"}
    assert {path.rpartition("/")[2] for path in uploaded} == names


def test_actionlint_accepts_both_workflows(tmp_path):
    camrig("init", tmp_path, "--workflow")
    ours = Path(__file__).parents[3] / ".github/workflows/nightly.yml"
    command = [require("actionlint"), ours, tmp_path / ".github/workflows/camrig.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
