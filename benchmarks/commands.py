"""What a user waits for: each command, the Python API and the pytest plugin, small and large."""

import os
import sys
import time
from statistics import median

from benchmarks.bring_up import cameras_in_three_zones
from benchmarks.report import figure
from benchmarks.scale import a_process_each, spread
from benchmarks.support import CAMRIG, in_scratch, rig_of, run_parts, settle, timed, write_scenario
from tests.manual import ROOT
from tests.test_install import wheel

TEN = {"zones": {"yard": {"cameras": {"gate": {"count": 10}}, "hosts": {"server": {}}}}}
TEST = "import pytest\n@pytest.mark.camrig('ten.yaml')\ndef test_it(rig):\n    assert rig.name\n"


def usual(*command, repeats=5, **options):
    return median(timed(*command, **options) for _ in range(repeats))


def command(words, directory, repeats=5, at_most=None):
    took = usual(CAMRIG, *words.split(), repeats=repeats, cwd=directory)
    figure(f"  camrig {words}", took * 1000, "ms", at_most=at_most)


def without_a_rig(directory):
    print("With no rig")
    command("--help", directory, at_most=150)
    for words in ("system --help", "list faults", "schema", "doctor", "exam --list"):
        command(words, directory, repeats=3)
    for words in ("init new", "doctor --measure"):
        command(words, directory, repeats=1)


def on_a_rig(count, directory):
    print(f"With {count} cameras")
    checks = {"duration": "2s", "checks": [{"check": "command", "host": "server", "run": "true"}]}
    scenario = cameras_in_three_zones(count) | checks
    scenario["zones"]["boston"]["hosts"]["server"] = {"run": {"hello": "echo hello"}}
    write_scenario(directory / "rig.yaml", scenario)
    command("validate rig.yaml", directory, repeats=3)
    timed(CAMRIG, "up", "rig.yaml", cwd=directory)
    try:
        for words in ("status", "exec server -- true"):
            command(words, directory, at_most=150)
        for words in ("cameras", "logs server/hello", "fault unplug *-camera-*", "heal"):
            command(words, directory, repeats=1)
    finally:
        timed(CAMRIG, "down")
    settle()
    for words in ("run rig.yaml", "replay runs/latest", "check runs/latest", "report runs/latest"):
        command(words, directory, repeats=1)
    settle()


def ten_cameras(directory):
    def through_the_api():
        began = time.monotonic()
        with rig_of(TEN):
            pass
        return time.monotonic() - began

    path = write_scenario(directory / "ten.yaml", TEN)
    cold = os.environ | {"XDG_CACHE_HOME": str(directory / "cache")}
    first, *rest = (
        timed(CAMRIG, "up", path, cwd=directory, env=cold) + timed(CAMRIG, "down") for _ in range(6)
    )
    figure("Ten cameras, camrig up and camrig down", median(rest), "s", at_most=1)
    figure("  the first time, with no footage cached, adds", first - median(rest), "s", at_most=10)
    figure("Ten cameras, `with Rig(...)`", median(through_the_api() for _ in range(5)), "s")


def first_run(directory):
    """The README's scenario, which has more kinds of footage than any other."""
    cold = os.environ | {"XDG_CACHE_HOME": str(directory / "cache")}
    times = []
    for _ in range(2):
        settle()
        times.append(timed(CAMRIG, "up", "swank", cwd=directory, env=cold))
        timed(CAMRIG, "down")
    figure("camrig up swank", times[1], "s")
    figure("  the first time adds", times[0] - times[1], "s", at_most=10)


def plugin(directory):
    """An environment with pytest alone, beside one with camrig's wheel and its dependencies."""
    pytests = []
    for name, wanted in ("bare", "pytest"), ("ours", f"camrig[pytest] @ {wheel(directory)}"):
        timed(sys.executable, "-m", "venv", venv := directory / name)
        timed(venv / "bin/pip", "install", "--constraint", ROOT / "requirements.lock", wanted)
        pytests.append([venv / "bin/pytest", "-q", "-p", "no:cacheprovider"])
    (tests := directory / "tests").mkdir()
    write_scenario(tests / "ten.yaml", TEN)
    (tests / "test_plain.py").write_text("def test_it():\n    assert True\n")
    (tests / "test_rig.py").write_text(TEST)
    os.sync()
    pairs = [[timed(*each, "test_plain.py", cwd=tests) for each in pytests] for _ in range(21)]
    added = median(ours - bare for bare, ours in pairs)
    figure("Installing camrig adds to an unrelated pytest run", added * 1000, "ms", at_most=30)
    with_rig = usual(*pytests[1], "test_rig.py", cwd=tests) - median(ours for _, ours in pairs)
    figure("  and a first test's rig of ten cameras", with_rig, "s", at_most=1)


def on_rigs(directory):
    for count in (3, 1000):
        on_a_rig(count, directory)
    large = {
        "4000 cameras": (cameras_in_three_zones(4000), "server"),
        "30 zones": (spread(990, 30), "server-0"),
        "1000 processes": (a_process_each(1000), "server-0"),
    }
    for name, (scenario, host) in large.items():
        print(f"With {name}")
        timed(CAMRIG, "up", write_scenario(directory / "large.yaml", scenario), cwd=directory)
        try:
            for words in ("status", f"exec {host} -- true"):
                command(words, directory, at_most=150)
        finally:
            timed(CAMRIG, "down")
        settle()


def main():
    parts = [without_a_rig, on_rigs, ten_cameras, first_run, plugin]
    run_parts(parts, sys.argv[1:], in_scratch)


if __name__ == "__main__":
    main()
