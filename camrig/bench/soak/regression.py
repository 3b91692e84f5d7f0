"""Writes a shrunk schedule as a scenario and a test."""

import json
from pathlib import Path

from camrig.bench import scenario_file
from camrig.bench.soak.trials import Shrunk

_TEST = """\
import pytest


@pytest.mark.camrig("shrunk.yaml")
def test_the_shrunk_schedule(rig):
    rig.play({only})
"""


def write(shrunk: Shrunk, directory: Path) -> None:
    data = scenario_file.terse(shrunk.scenario)
    if floor := data.pop("chaos", {}).get("min-free"):
        data["chaos"] = {"min-free": floor}
    scenario_file.write(data, directory / "shrunk.yaml")
    # The other checks may have too little to judge in so short a run.
    only = f"only={json.dumps(shrunk.checks)}" if shrunk.checks else ""
    (directory / "test_shrunk.py").write_text(_TEST.format(only=only))
    # Only what happened, without the topology and its passwords: this one can be shown to anybody.
    schedule = {key: data.get(key, []) for key in ("format", "seed", "duration", "faults")}
    counts = {"failures": shrunk.failures, "runs": shrunk.runs}
    scenario_file.write(schedule | counts, directory / "schedule.yaml")
