from random import Random

import pytest

from camrig.bench.faults import Fault
from camrig.bench.soak.aim import as_it_struck, with_share_drawn
from camrig.emulator.effects import Drop
from camrig.emulator.layout import lay_out
from camrig.emulator.targets import Targets
from tests.rigs import cameras, scenario

POWER = {"off": "true", "on": "true"}
ZONES = {
    "yard": {
        "cameras": {"gate": cameras(6)},
        "devices": {"box": {"netns": "/none", "power": POWER}},
    },
    "office": {"hosts": {"nvr": {"run": {"rec": "x", "db": "x", "web": "x"}}}},
    "depot": {"cameras": {"dock": cameras(3)}},
}
TARGETS = Targets.of(lay_out(scenario(ZONES)))


@pytest.mark.parametrize(
    "written",
    [
        {"fault": "unplug", "target": "*"},
        {"fault": "flap", "target": "yard"},
        {"fault": "reboot", "target": ["box", "gate-*"]},
        {"fault": "power-cut", "target": ["yard", "nvr"]},
        {"fault": "pause", "target": "nvr"},
        {"fault": "impair", "target": "*", "delay": "5ms"},
        {"fault": "impair", "target": "office", "delay": "5ms", "direction": "in"},
        {"fault": "impair", "target": ["yard", "office", "depot", "nvr"], "loss": "5%"},
    ],
    ids=str,
)
def test_a_shrink_aims_a_share_where_the_run_did(written):
    fault = Fault.pick(written | {"share": "50%"})
    for seed in range(8):
        parts = as_it_struck(fault, TARGETS, Random(seed))
        assert {part.share for part in parts} == {1}
        again = {effect for part in parts for effect in part.effects(TARGETS, Random(99))}
        assert again == set(fault.effects(TARGETS, Random(seed)))


def test_a_share_of_links_stays_one_in_a_soak():
    fault = Fault.pick({"fault": "impair", "target": "office", "delay": "5ms", "share": "50%"})
    assert with_share_drawn(fault, TARGETS, Random(0)) == fault


@pytest.mark.parametrize("menu", [[], [{"fault": "zone-outage", "target": "*", "pick": 1}]])
def test_a_soak_cuts_off_no_device_that_was_not_named(menu):
    faults = scenario(ZONES, chaos={"faults": menu}).soaked(3000).faults
    assert {f.label for f in faults if f.fault == "zone-outage"} == {
        "zone-outage office",
        "zone-outage depot",
    }
    for fault in faults:
        for effect in fault.effects(TARGETS, Random(0)):
            assert getattr(effect, "node", None) != "box"
            if isinstance(effect, Drop):  # it stays on the side of the rest
                assert "yard" not in fault.target
