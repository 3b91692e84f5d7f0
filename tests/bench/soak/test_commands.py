"""Soaks, replays and shrinking, of real programs with planted bugs."""

import json
import subprocess
import sys

import pytest

from camrig import load
from tests.rigs import IDLE, camrig, checks, site, write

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


def test_a_soak_stops_below_its_floor_of_free_space(tmp_path):
    chaos = QUICK | {"min-free": "900000TB"}
    path = write(tmp_path, site({"idle": IDLE}), chaos=chaos, checks=[{"check": "running"}])
    assert camrig("soak", path, "--duration", "1h", "--out", tmp_path / "run").returncode == 3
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
        checks=[{"check": "log", "target": "box/fragile", "lacks": "BUG"}],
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
