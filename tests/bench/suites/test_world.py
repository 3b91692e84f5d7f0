"""The whole system, with one camera in each group."""

import re
import shutil

import pytest

from camrig import load
from camrig.bench.scenario_file import bundled
from tests.rigs import camrig, checks


def test_the_world_has_its_thousand_cameras_and_can_be_soaked():
    world = load("world")
    assert (
        sum(group.count for zone in world.zones.values() for group in zone.cameras.values()) == 1000
    )
    assert {fault.fault for fault in world.soaked(600).faults} >= {
        "intruder",
        "kill",
        "zone-outage",
    }


@pytest.mark.soak
@pytest.mark.timeout(400)
def test_incidents_are_handled_and_wrong_evidence_is_caught(tmp_path):
    source, run = bundled()["world"], tmp_path / "run"
    text = re.sub(r"count: \d+", "count: 1", source.read_text()).replace("0.5%", "25%")
    (tmp_path / "world.yaml").write_text(f"{text}directory: {source.parent}\n")
    done = camrig("run", tmp_path / "world.yaml", "--out", run)
    assert done.returncode == 0, done.stdout

    boston = list(run.glob("hosts/boston-server/evidence/*/clip.mp4"))
    other = next(clip for clip in run.glob("hosts/*/evidence/*/clip.mp4") if clip not in boston)
    for clip in boston:
        shutil.copy(other, clip)
    assert camrig("check", run).returncode == 1
    assert "holds footage of" in checks(run)["incidents-handled"]["evidence"][0]

    shutil.rmtree(run / "hosts/boston-server/evidence")
    assert camrig("check", run).returncode in (1, 3)
