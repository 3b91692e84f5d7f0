import math
from random import Random

import pytest

from camrig.bench.checks.resources import Resources
from camrig.emulator import events as e
from tests.bench.records import Story
from tests.rigs import camrig, checks, site, write

MB = 10**6


def judged(directory, memory, seconds=70, restarts=(), every=1, **options):
    story = Story(directory)
    for second in range(0, seconds, every):
        if second in restarts:
            story.add(second - 0.5, e.ProcessStarted("nvr/rec", 9))
        story.add(second, e.Usage("nvr/rec", 0, int(memory(second)), 5, 1, 0))
    story.finish(seconds, seconds)
    return story.judged_by(Resources(target="nvr/rec", **options)).verdict


@pytest.mark.parametrize(
    ("memory", "verdict"),
    [
        (lambda t: 50 * MB + t * MB, "fail"),
        (lambda t: 50 * MB + t * MB + 200 * MB * (t % 7 == 0), "fail"),
        (lambda t: 50 * MB + t * 1000, "pass"),
        (lambda t: 50 * MB + t % 5 * 100 * MB, "pass"),
        (lambda t: 500 * MB * (1 - 0.9**t), "pass"),
        (lambda t: 50 * MB + 100 * MB * (t > 40), "pass"),
        (lambda t: 50 * MB + t * 1000 + 100 * MB * (t > 50), "pass"),
        (lambda t: 200 * MB + t * 1000 - (t % 15 == 0) * max(120 - 2 * t, 0) * MB, "pass"),
    ],
    ids=["leak", "bursty leak", "in slack", "saw-tooth", "cache", "step", "late step", "dips"],
)
def test_only_lasting_growth_fails(tmp_path, memory, verdict):
    assert judged(tmp_path, memory) == verdict


HOURS = {  # megabytes, by the hour
    "slow leak": (lambda h: 8 * h, "fail"),
    "leak after a large start-up": (lambda h: 400 * (h > 0.1) + 15 * h, "fail"),
    "leak that a late fault begins": (lambda h: 100 * max(h - 2.5, 0), "fail"),
    "leak that rests": (lambda h: 50 * (min(h, 1) + max(h - 2, 0)), "fail"),
    "leak at each fault": (lambda h: 10 * int(3 * h), "fail"),
    "steady": (lambda h: 0, "pass"),
    "drift and a late library": (lambda h: 3 * h + 120 * (h > 2.9), "pass"),
    "two late helpers": (lambda h: 120 * (h > 3.2) + 120 * (h > 3.6), "pass"),
    "cache that is full in two hours": (lambda h: 200 * min(h, 2), "pass"),
    "heap that settles": (lambda h: 20 * math.log(h * 3600 + 1), "pass"),
    "slow saw-tooth": (lambda h: 200 * (h % 1.35), "pass"),
}


@pytest.mark.parametrize("name", HOURS)
def test_four_hours(tmp_path, name):
    (shape, verdict), random = HOURS[name], Random(0)

    def memory(second):
        return (100 + shape(second / 3600) + 3 * random.random()) * MB

    assert judged(tmp_path, memory, seconds=4 * 3600, every=40) == verdict


@pytest.mark.parametrize(("base", "verdict"), [("300MB", "pass"), ("40MB", "fail")])
def test_growth_below_the_base_is_not_judged(tmp_path, base, verdict):
    assert judged(tmp_path, lambda t: 35 * MB + 3 * t * MB, base_memory=base) == verdict


def test_growth_on_an_overloaded_machine_may_be_a_slow_start(tmp_path):
    story = Story(tmp_path).lag(0, 70, source="machine")
    for second in range(70):
        story.add(second, e.Usage("nvr/rec", 0, second * MB, 5, 1, 0))
    assert story.finish(70, 70).judged_by(Resources(target="nvr/rec")).verdict == "inconclusive"


def test_a_restart_does_not_hide_a_leak(tmp_path):
    assert judged(tmp_path, lambda t: t % 40 * 3 * MB, restarts=[40]) == "fail"


def test_a_short_life_proves_nothing(tmp_path):
    assert judged(tmp_path, lambda t: t * 50 * MB, seconds=15) == "inconclusive"


def test_real_leaks_are_found(tmp_path):
    (tmp_path / "leak.py").write_text(
        "import os, subprocess, threading, time\n"
        "kept = []\n"
        "for _ in range(100):\n"
        "    kept += [b'x' * 2_000_000, os.pipe(), subprocess.Popen('true')]\n"
        "    threading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
        "    time.sleep(0.4)\n"
    )
    run = {"leaky": 'python3 "$CAMRIG_SCENARIO_DIR/leak.py"', "steady": "sleep 99"}
    path = write(
        tmp_path, site(run), duration="22s", checks=[{"check": "resources", "warm-up": "0s"}]
    )
    assert camrig("run", path, "--out", tmp_path / "run").returncode == 1
    evidence = checks(tmp_path / "run")["resources"]["evidence"]
    kinds = ("memory", "descriptors", "threads", "zombies")
    assert [line.split()[:2] for line in evidence] == [["box/leaky:", kind] for kind in kinds]


def test_clients_that_arrive_before_time_zero_are_no_leak(tmp_path):
    story = Story(tmp_path).add(-200, e.ProcessStarted("nvr/rec", 9))
    for second in range(-200, 30):
        story.add(second, e.Usage("nvr/rec", 0, MB, 200 + min(second, 0), 1, 0))
    assert story.finish().judged_by(Resources(target="nvr/rec")).verdict == "pass"
