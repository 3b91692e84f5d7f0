"""The whole system, with two cameras in each group."""

import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from camrig import load
from camrig.bench.scenario_file import bundled
from tests.bench.suites.world.small import small
from tests.rigs import camrig, checks
from tests.support import require

SCHEDULES = sorted(Path(__file__).with_name("schedules").glob("*.yaml"))


def groups(world):
    return [group for zone in world.zones.values() for group in zone.cameras.values()]


def test_the_world_has_its_thousand_cameras_and_can_be_soaked():
    world = load("world")
    assert sum(group.count for group in groups(world)) == 1000
    drawn = {fault.fault for fault in world.soaked(600).faults}
    assert drawn >= {"intruder", "kill", "zone-outage"}


def test_world_ha_is_the_world_with_more():
    world, ha = load("world"), load("world-ha")
    assert (groups(ha), ha.checks) == (groups(world), world.checks)
    assert all(choice in ha.chaos.faults for choice in world.chaos.faults)
    assert all(fault in ha.faults for fault in world.faults if "locations" not in str(fault.target))
    for name, zone in world.zones.items():
        for host, its in zone.hosts.items():
            assert its.run.keys() <= ha.zones[name].hosts[host].run.keys()


@pytest.mark.full_size
@pytest.mark.timeout(400)
def test_a_storm_and_its_calm_pass(tmp_path):
    done = camrig("soak", small(tmp_path), "--duration", "83s", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stdout


@pytest.mark.soak
@pytest.mark.timeout(400)
@pytest.mark.parametrize("name", ["world", "world-ha"])
def test_incidents_are_handled_and_wrong_evidence_is_caught(tmp_path, name):
    if name == "world-ha":
        require("nats-server")
    run = tmp_path / "run"
    done = camrig("run", small(tmp_path, name), "--out", run)
    assert done.returncode == 0, done.stdout

    clip = next(run.glob("hosts/boston-server/evidence/*/clip.mp4"))
    others = set(run.glob("hosts/*/evidence/*/clip.mp4")) - set(run.glob("hosts/boston*/*/*/*"))
    shutil.copyfile(others.pop(), clip)
    assert camrig("check", run).returncode == 1
    assert "holds footage of" in checks(run)["incidents-handled"]["evidence"][0]


@pytest.mark.soak
@pytest.mark.timeout(400)
@pytest.mark.parametrize("schedule", SCHEDULES, ids=lambda path: path.stem)
def test_a_schedule_that_once_failed(tmp_path, schedule):
    yaml, path = YAML(typ="safe"), small(tmp_path)
    world = yaml.load(path) | yaml.load(schedule)
    if schedule.stem.endswith("at-full-size"):
        whole = yaml.load(bundled()["world"])
        world |= {key: whole[key] for key in ("zones", "checks")}
    world["checks"] = [
        each for each in world["checks"] if each["check"] != "resources"
    ]  # too short
    yaml.dump(world, path)
    done = camrig("run", path, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stdout
