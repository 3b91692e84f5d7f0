from collections import Counter

import pytest

from camrig import UsageError, load
from camrig.bench import scenario_file
from camrig.bench.soak.draw import calm, calm_ends
from camrig.emulator.layout import lay_out
from camrig.emulator.targets import Targets
from tests.rigs import cameras, scenario, write

ZONES = {
    "yard": {"cameras": {"gate": cameras(20)}},
    "office": {
        "hosts": {"nvr": {"run": {"rec": {"command": "x", "restart": "always"}, "db": "x"}}}
    },
}


def drawn(seconds=1200, **rest):
    return scenario(ZONES, **rest).soaked(seconds)


def test_the_seed_alone_decides_the_schedule():
    assert drawn(seed=5).faults == drawn(seed=5).faults != drawn(seed=6).faults


def test_a_longer_soak_begins_as_a_shorter_one():
    short = drawn(100).faults
    assert drawn(1000).faults[: len(short)] == short


def test_the_defaults_overlap_faults_and_kill_only_what_restarts():
    faults = drawn().faults
    kinds = {"reboot", "stall", "unplug", "partition", "zone-outage", "kill", "pause"}
    assert {fault.fault for fault in faults} == kinds
    assert {fault.label for fault in faults if fault.fault == "kill"} == {"kill nvr/rec"}
    in_force = [sum(f.at <= g.at < f.at + (f.for_ or 0) - 0.02 for f in faults) for g in faults]
    assert max(in_force) == 3


@pytest.mark.parametrize("seed", range(5))
def test_nothing_happens_in_a_calm(seed):
    soak = drawn(seed=seed, checks=[{"check": "cameras-watched", "within": "20s"}])
    assert calm(soak) == 25
    for end in calm_ends(soak):
        for fault in soak.faults:
            assert fault.at >= end or fault.at + (fault.for_ or 0) <= end - 25 + 0.02


def test_weights_ranges_and_picks_are_followed():
    menu = [
        {"fault": "unplug", "target": "gate-*", "pick": [2, 3], "for": ["1s", "2s"], "weight": 4},
        {"fault": "unplug", "target": "gate-*", "share": "50%", "for": "1s"},
    ]
    faults = drawn(6000, chaos={"faults": menu, "overlap": 99}).faults
    sizes = Counter(len(fault.target) for fault in faults)
    assert set(sizes) == {2, 3, 10}
    assert 3 < (sizes[2] + sizes[3]) / sizes[10] < 5
    assert all(1 <= fault.for_ <= 2 and fault.share == 1 for fault in faults)


def test_a_saved_soak_loads_with_the_same_requests(tmp_path):
    menu = [{"fault": "kill", "target": "nvr", "pick": 1, "signal": "TERM"}]
    menu += [{"fault": "partition", "target": "*", "pick": [1, 2], "one-way": False}]
    soak = drawn(chaos={"faults": menu})
    scenario_file.save(soak, tmp_path)
    (tmp_path / "events.jsonl").touch()
    again, targets = scenario_file.load_saved(tmp_path), Targets.of(lay_out(soak))
    assert again.is_soak
    assert again.chaos == soak.chaos
    assert again.schedule(targets) == soak.schedule(targets)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"fault": "stal", "target": "gate-1"}, 'did you mean "stall"'),
        ({"fault": "stall", "target": "gate-99"}, "matches no"),
        ({"fault": "stall", "target": "gate-1", "at": "1s"}, "drop `at`"),
        ({"fault": "stall", "target": "gate-1", "for": ["5s", "1s"]}, "swap them"),
        ({"fault": "corrupt-pipe", "target": "nvr/db", "for": "5s"}, "drop `for`"),
    ],
)
def test_a_wrong_menu_is_refused(tmp_path, entry, message):
    with pytest.raises(UsageError, match=f"scenario.yaml:1: (?s:.*){message}"):
        load(write(tmp_path, ZONES, chaos={"faults": [entry]}))


def test_a_soak_too_short_for_any_fault_is_refused():
    with pytest.raises(UsageError, match="no fault fits"):
        drawn(2)


def test_a_soak_cuts_no_fault_short():
    for seed in range(20):
        assert all(f.at + (f.for_ or 0) <= 70 for f in drawn(70, seed=seed).faults)
