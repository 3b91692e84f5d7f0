"""What a user waits for: each command, the Python API and the pytest plugin, small and large."""

import os
import sys
import time
from statistics import median

from benchmarks.bring_up import cameras_in_three_zones
from benchmarks.report import figure
from benchmarks.support import CAMRIG, rig_of, scratch, settle, timed, write_scenario

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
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
    for words in ("system --help", "list faults", "schema", "doctor"):
        command(words, directory, repeats=3)
    command("init new", directory, repeats=1)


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
    for words in ("run rig.yaml", "check runs/latest", "report runs/latest"):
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
    (directory / "test_plain.py").write_text("def test_it():\n    assert True\n")
    (directory / "test_rig.py").write_text(TEST)
    alone = {"cwd": directory, "env": os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
    plugged = [*PYTEST, "-p", "camrig.bench.pytest_plugin"]
    pairs = [
        (timed(*PYTEST, "test_plain.py", **alone), timed(*plugged, "test_plain.py", **alone))
        for _ in range(9)
    ]
    added = median(ours - bare for bare, ours in pairs)
    figure("The plugin adds to an unrelated pytest run", added * 1000, "ms", at_most=30)
    with_rig = usual(*plugged, "test_rig.py", **alone) - median(ours for _, ours in pairs)
    figure("  and a first test's rig of ten cameras", with_rig, "s", at_most=1)
    figure("Ten cameras, `with Rig(...)`", median(through_the_api() for _ in range(5)), "s")


def main():
    with scratch() as directory:
        without_a_rig(directory)
        for count in (3, 1000):
            on_a_rig(count, directory)
        ten_cameras(directory)


if __name__ == "__main__":
    main()
