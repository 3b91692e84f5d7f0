"""The soak is told nothing of the bug: every case gets the same scenario, seed and time."""

import json
import os
import re

import pytest

from tests.bench.suites.world.bugs import BUGS
from tests.bench.suites.world.small import small
from tests.rigs import camrig
from tests.support import require


def soak(directory, world, path=None):
    """Three storms and their calms, unless a check fails sooner."""
    if world == "world-ha":
        require("nats-server")
    env = os.environ | {"PYTHONPATH": str(path)} if path else None
    run = directory / "run"
    done = camrig("soak", small(directory, world), "--duration", "243s", "--out", run, env=env)
    assert (run / "result.json").exists(), done.stderr
    return json.loads((run / "result.json").read_text())


@pytest.mark.parametrize("name", BUGS)
def test_the_code_that_a_bug_is_planted_in_is_still_there(name):
    compile(BUGS[name].source(), name, "exec")


@pytest.mark.soak
@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", BUGS)
def test_a_soak_catches(tmp_path, name):
    bug = BUGS[name]
    result = soak(tmp_path, bug.world, bug.plant(tmp_path))
    failed = (each for each in result["checks"] if each["verdict"] == "fail")
    lines = (f"{each['name']}: {line}" for each in failed for line in each["evidence"])
    caught = next((line for line in lines if re.search(bug.shows_as, line)), None)
    assert caught, result["checks"]
    assert result["seconds"] < 300
    print(f"\n{name}: after {result['seconds']:.0f} s, {caught}")


@pytest.mark.soak
@pytest.mark.timeout(600)
@pytest.mark.parametrize("world", ["world", "world-ha"])
def test_a_soak_passes_the_clean_system(tmp_path, world):
    result = soak(tmp_path, world)
    assert result["verdict"] == "pass", result["checks"]
